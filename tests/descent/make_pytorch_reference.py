"""Writes pytorch_reference.json. Run it with PyTorch installed; it does not import fitline."""

import json
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

EPOCHS, BATCH_SIZE, ROWS, INPUTS, HIDDEN = 30, 10, 23, 3, (5, 4)
OPTIMIZERS = [
    ("SGD", {}),
    ("SGD", {"lr": 0.05}),
    ("SGD", {"lr": 0.02, "momentum": 0.9, "weight_decay": 0.01}),
    ("Adam", {}),
    ("Adam", {"lr": 0.02, "betas": (0.8, 0.95), "eps": 1e-4, "weight_decay": 0.01}),
    ("RMSprop", {}),
    ("RMSprop", {"lr": 0.002, "alpha": 0.9, "momentum": 0.5}),
]
LOSSES = {  # name: outputs, function
    "mse": (2, functional.mse_loss),
    "mae": (1, functional.l1_loss),
    "huber": (1, lambda *pair, **options: functional.huber_loss(*pair, delta=0.7, **options)),
    "binary": (1, functional.binary_cross_entropy_with_logits),
    "softmax": (4, functional.cross_entropy),
}
ACTIVATIONS = {
    "relu": torch.relu,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "none": torch.clone,
}

generator = np.random.default_rng(7)
x = generator.normal(size=(ROWS, INPUTS)).round(3)
signal = (x[:, :2] * x[:, 2:] + x[:, :2] + generator.normal(0, 0.3, (ROWS, 2))).round(3)
targets = {
    "mse": signal,
    "mae": signal[:, :1],
    "huber": signal[:, :1],
    "binary": (signal[:, :1] > 0).astype(float),
    "softmax": (signal > 0) @ [1, 2],
}
pool = generator.uniform(-0.8, 0.8, 80).round(3)  # each network takes its start from the front


def run(optimizer_name, options, loss, activation, reduction):
    outputs, loss_function = LOSSES[loss]
    widths = [INPUTS, *(HIDDEN if activation else ()), outputs]
    parameters, used = [], 0
    for columns, rows in pairwise(widths):
        for shape in [(rows, columns), (rows,)]:
            values = pool[used : (used := used + np.prod(shape))].reshape(shape)
            parameters.append(torch.tensor(values, requires_grad=True))

    def forward(values):
        for index in range(0, len(parameters), 2):
            values = ACTIVATIONS[activation](values) if index else values
            values = functional.linear(values, *parameters[index : index + 2])
        return values

    optimizer = getattr(torch.optim, optimizer_name)(parameters, **options)
    inputs, wanted, history = torch.tensor(x), torch.tensor(targets[loss]), []
    for _ in range(EPOCHS):
        total = 0.0
        for xb, yb in zip(inputs.split(BATCH_SIZE), wanted.split(BATCH_SIZE), strict=True):
            optimizer.zero_grad()
            predictions = forward(xb)
            total += loss_function(predictions, yb).item() * len(xb)
            loss_function(predictions, yb, reduction=reduction).backward()
            optimizer.step()
        history.append(total / ROWS)
    return {
        "optimizer": optimizer_name,
        "options": options,
        "loss": loss,
        "activation": activation,
        "reduction": reduction,
        "widths": widths,
        "every_tenth_loss": [round(value, 10) for value in history[9::10]],
        "outputs": forward(inputs[:2]).detach().numpy().round(10).tolist(),
        "first_weights": parameters[0][0].detach().numpy().round(10).tolist(),
    }


runs = [
    run(*optimizer, loss, activation, "mean")
    for optimizer, loss, activation in product(OPTIMIZERS, LOSSES, [None, *ACTIVATIONS])
]
runs += [
    run("SGD", {}, loss, activation, "sum") for loss in LOSSES for activation in (None, "tanh")
]
head = {
    "pytorch": torch.__version__,
    "epochs": EPOCHS,
    "batch_size": BATCH_SIZE,
    "x": x.tolist(),
    "targets": {name: values.tolist() for name, values in targets.items()},
    "pool": pool.tolist(),
}
lines = ",\n".join(map(json.dumps, runs))
text = f'{json.dumps(head)[:-1]}, "runs": [\n{lines}\n]}}\n'
Path(__file__).with_name("pytorch_reference.json").write_text(text)
