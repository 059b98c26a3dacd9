"""The training loop written out: a batch, its gradients, a step."""

import numpy as np

from fitline import MSE, SGD, Dense, Sequential, batches
from fitline.lessons.findings import Finding, Log

_generator = np.random.default_rng(0)
X = _generator.standard_normal((1000, 2))
y = X @ [2.0, -3.4] + 4.2 + _generator.normal(0, 0.01, 1000)
EPOCHS, BATCH_SIZE = 3, 10


def network() -> Sequential:
    net = Sequential([Dense(1)], inputs=2)
    net.parameters = [np.random.default_rng(1).normal(0, 0.01, (1, 2)), [0.0]]
    return net


def train(net: Sequential, log: Log) -> None:
    optimizer = SGD(lr=0.015)  # the same steps as a rate of 0.03 on half the squared error
    for epoch in range(EPOCHS):
        for inputs, targets in batches(X, y, BATCH_SIZE, seed=epoch):
            loss, gradients = net.gradients(inputs, targets, loss="mse")
            optimizer.step(net.parameters, gradients)
            log.step(loss / 2)
        if log.epoch(MSE()(net.predict(X), y) / 2):
            break


def findings(net: Sequential, losses: list[float]) -> list[Finding]:
    w, b = net.parameters
    return [
        Finding("w1", w.item(0), 2.0, 0.01),
        Finding("w2", w.item(1), -3.4, 0.01),
        Finding("b", b.item(), 4.2, 0.01),
        Finding("half MSE", losses[-1], 5e-5, 1e-5),  # half the variance of the noise
    ]
