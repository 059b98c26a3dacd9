"""Stochastic descent: one row, one step, down the loss curve to y = 0.2x + 0.1."""

import numpy as np

from fitline import MSE, SGD, Dense, Sequential
from fitline.lessons.findings import Finding, Log

# fmt: off
X = np.array([3.3, 4.4, 5.5, 6.71, 6.93, 4.168, 9.779, 6.182, 7.59, 2.167, 7.042, 10.791, 5.313,
              7.997, 5.654, 9.27, 3.1]).reshape(-1, 1)
# fmt: on
y = 0.2 * X[:, 0] + 0.1
TEST_X = np.array([2.0, 4.0, 6.0, 8.0, 10.0])
TEST_Y = 0.2 * TEST_X + 0.1
EPOCHS, BATCH_SIZE = 1000, 1


def network() -> Sequential:
    net = Sequential([Dense(1)], inputs=1)
    net.parameters = [[[0.0]], [0.0]]
    return net


def train(net: Sequential, log: Log) -> None:
    net.fit(
        X,
        y,
        loss="mse",
        optimizer=SGD(lr=0.01 / 16),
        batch_size=BATCH_SIZE,
        shuffle=False,
        epochs=EPOCHS,
        on_batch=log.step,
        on_epoch=lambda _: log.epoch(MSE()(net.predict(X), y)),
    )


def findings(net: Sequential, losses: list[float]) -> list[Finding]:
    w, b = net.parameters
    return [
        Finding("w", w.item(), 0.200686, 1e-6),
        Finding("b", b.item(), 0.094991, 1e-6),
        # The expected line's own loss on the test rows.
        Finding("test loss", MSE()(net.predict(TEST_X), TEST_Y), 4.56e-6, 1e-8),
    ]
