"""Full-batch descent fits a house's price to its area."""

import numpy as np

from fitline import MSE, SGD, Dense, Sequential
from fitline.lessons.findings import Finding, Log

_generator = np.random.RandomState(20)
X = _generator.randn(100, 1) + 5
y = (2.8 * X - _generator.randn(100, 1))[:, 0]
EPOCHS, BATCH_SIZE = 40, len(X)


def network() -> Sequential:
    net = Sequential([Dense(1)], inputs=1)
    net.parameters = [[[-0.45731519]], [-0.26609421]]
    return net


def train(net: Sequential, log: Log) -> None:
    net.fit(
        X,
        y,
        loss="mse",
        optimizer=SGD(lr=0.003),
        batch_size=BATCH_SIZE,
        epochs=EPOCHS,
        on_batch=log.step,
        on_epoch=lambda epoch: log.epoch(epoch.loss),
    )


def findings(net: Sequential, losses: list[float]) -> list[Finding]:
    expected = {1: 279.0893, 2: 197.5123, 3: 139.8678, 11: 9.653783, 40: 1.022851}
    return [
        *(
            Finding(f"loss in epoch {epoch}", losses[epoch - 1], loss, 1e-5 * loss)
            for epoch, loss in expected.items()
        ),
        Finding("RMSE", MSE()(net.predict(X), y) ** 0.5, 1.011301, 1e-5),
    ]
