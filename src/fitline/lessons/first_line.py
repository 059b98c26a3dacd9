"""One dense unit learns y = 2x - 1 from four points."""

import numpy as np

from fitline import SGD, Dense, Sequential
from fitline.lessons.findings import Finding, Log

X = np.array([[1.0], [2.0], [3.0], [4.0]])
y = np.array([1.0, 3.0, 5.0, 7.0])
EPOCHS, BATCH_SIZE = 200, 4


def network() -> Sequential:
    net = Sequential([Dense(1)], inputs=1)
    net.parameters = [[[0.0]], [0.0]]
    return net


def train(net: Sequential, log: Log) -> None:
    net.fit(
        X,
        y,
        loss="mse",
        optimizer=SGD(lr=0.1),
        batch_size=BATCH_SIZE,
        epochs=EPOCHS,
        on_batch=log.step,
        on_epoch=lambda epoch: log.epoch(epoch.loss),
    )


def findings(net: Sequential, losses: list[float]) -> list[Finding]:
    return [Finding("prediction at x = 5", net.predict([5.0]).item(), 8.997584, 1e-6)]
