"""Gradient descent beside JAX, PyTorch and scikit-learn, in float32 unless a row says otherwise.

Every runner shuffles each epoch and returns its mean squared error on the first rows, which must
agree. JAX's epoch is one `lax.scan`, compiled before the clock starts, on data already in its
memory. PyTorch and scikit-learn's networks are so slow at small batches that only the rows of the
stated targets run them.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

import fitline
from bench.harness import Contest, Gauge, Measured

SCORED_ROWS = 20_000


@dataclass(frozen=True)
class Task:
    rows: int
    inputs: int
    hidden: tuple[int, ...]
    batch_size: int
    epochs: int
    rate: float
    activation: str = "relu"
    dtype: str = "float32"

    def data(self):
        generator = np.random.default_rng(0)
        x = generator.standard_normal((self.rows, self.inputs), dtype=self.dtype)
        y = x @ generator.standard_normal(self.inputs) / self.inputs**0.5
        if self.hidden:
            y += np.abs(x[:, 0])
        return x, (y + generator.normal(0, 0.5, self.rows)).astype(self.dtype)

    def network(self):
        layers = [fitline.Dense(width, self.activation) for width in self.hidden]
        return fitline.Sequential([*layers, fitline.Dense(1)], self.inputs, dtype=self.dtype)


def timed(train, x, y):
    """`train()` returns a function that predicts. Scoring is left off the clock."""

    def run():
        start = time.perf_counter()
        predict = train()
        seconds = time.perf_counter() - start
        errors = np.ravel(predict(x[:SCORED_ROWS])) - y[:SCORED_ROWS]
        return Measured(np.mean(errors**2), seconds)

    return run


def with_fitline(task, x, y):
    def train():
        net = task.network()
        optimizer = (fitline.Adam if task.hidden else fitline.SGD)(lr=task.rate)
        net.fit(x, y, optimizer=optimizer, epochs=task.epochs, batch_size=task.batch_size)
        return net.predict

    return train


def with_jax(task, x, y):
    import jax
    import optax

    jax.config.update("jax_enable_x64", task.dtype == "float64")
    optimizer = (optax.adam if task.hidden else optax.sgd)(task.rate)
    activation = getattr(jax.nn, task.activation)
    initial = [jax.numpy.asarray(array.T) for array in task.network().parameters]
    x, y = jax.numpy.asarray(x), jax.numpy.asarray(y)

    def forward(parameters, values):
        for weights, biases in zip(parameters[:-2:2], parameters[1:-2:2], strict=True):
            values = activation(values @ weights + biases)
        return (values @ parameters[-2] + parameters[-1])[:, 0]

    @jax.jit
    def epoch(carried, x, y, order):
        def step(carried, picked):
            parameters, state = carried
            loss, gradients = jax.value_and_grad(
                lambda at: ((forward(at, x[picked]) - y[picked]) ** 2).mean()
            )(parameters)
            updates, state = optimizer.update(gradients, state)
            return (optax.apply_updates(parameters, updates), state), loss

        return jax.lax.scan(step, carried, order)

    def train():
        generator = np.random.default_rng(0)
        carried = initial, optimizer.init(initial)
        whole = task.rows - task.rows % task.batch_size
        for _ in range(task.epochs):
            # NumPy shuffles faster than JAX, and does it while the last epoch is still running.
            order = generator.permutation(task.rows)[:whole].astype(np.int32)
            carried, _ = epoch(carried, x, y, order.reshape(-1, task.batch_size))
        return partial(forward, jax.block_until_ready(carried[0]))

    return train


def with_pytorch(task, x, y):
    import torch

    x, y = torch.from_numpy(x), torch.from_numpy(y)

    def forward(parameters, values):
        for index in range(0, len(parameters), 2):
            values = getattr(torch, task.activation)(values) if index else values
            values = torch.nn.functional.linear(values, *parameters[index : index + 2])
        return values[:, 0]

    def train():
        torch.manual_seed(0)
        parameters = [
            torch.tensor(array, requires_grad=True) for array in task.network().parameters
        ]
        kind = partial(torch.optim.Adam, fused=True) if task.hidden else torch.optim.SGD
        optimizer = kind(parameters, lr=task.rate)
        for _ in range(task.epochs):
            for picked in torch.randperm(task.rows).split(task.batch_size):
                optimizer.zero_grad()
                torch.nn.functional.mse_loss(forward(parameters, x[picked]), y[picked]).backward()
                optimizer.step()
        return lambda new: forward(parameters, torch.from_numpy(new)).detach().numpy()

    return train


def with_sklearn(task, x, y):
    from sklearn.linear_model import SGDRegressor
    from sklearn.neural_network import MLPRegressor

    warnings.filterwarnings("ignore", "Stochastic Optimizer")
    shared = {"max_iter": task.epochs, "random_state": 0}
    if task.hidden:
        sizes = {"hidden_layer_sizes": task.hidden, "batch_size": task.batch_size}
        model = MLPRegressor(alpha=0, learning_rate_init=task.rate, **sizes, **shared)
    else:  # its squared error is halved
        steps = {"learning_rate": "constant", "eta0": 2 * task.rate}
        model = SGDRegressor(penalty=None, tol=None, **steps, **shared)
    return lambda: model.fit(x, y).predict


PEERS = {"JAX lax.scan": with_jax, "PyTorch": with_pytorch, "scikit-learn": with_sklearn}


def contest(task, target, *others):
    x, y = task.data()
    peers = {name: timed(PEERS[name](task, x, y), x, y) for name in ("JAX lax.scan", *others)}
    # Each library shuffles in its own way, so the losses agree only as two seeds would.
    return Contest(timed(with_fitline(task, x, y), x, y), peers, target, tolerance=0.05)


def beside_a_busy_core(task):
    """A second thread must not make training slower than it is on one core."""
    x, y = task.data()
    run = timed(with_fitline(task, x, y), x, y)
    cores = sorted(os.sched_getaffinity(0))[:2]

    def seconds(allowed):
        os.sched_setaffinity(0, allowed)
        return run().seconds

    seconds(cores)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
        try:
            os.sched_setaffinity(rival.pid, cores[1:])
            alone, both = np.median(
                [(seconds(cores[:1]), seconds(cores)) for _ in range(7)], axis=0
            )
        finally:
            rival.kill()
    return [
        Gauge("ms on the one free core", alone * 1e3),
        Gauge("ms on that and a busy one", both * 1e3),
        Gauge("ratio", both / alone, at_most=1.1),
    ]


def compiling():
    script = "import fitline; fitline.Sequential([fitline.Dense(1)], 1).fit([1, 2], [1, 2])"

    def seconds(folder):
        start, settings = time.perf_counter(), {**os.environ, "NUMBA_CACHE_DIR": folder}
        subprocess.run(
            [sys.executable, "-c", script], env=settings, check=True, capture_output=True
        )
        return time.perf_counter() - start

    with tempfile.TemporaryDirectory() as folder:
        first, later = seconds(folder), seconds(folder)
    return [Gauge("seconds of the first run", first, at_most=15), Gauge("of a later run", later)]


def automatic(rows, inputs, **options):
    """`fitline.fit` in float64, untuned, beside scikit-learn's own standardizing and stopping."""
    from sklearn.linear_model import SGDRegressor
    from sklearn.neural_network import MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    hidden = options.get("hidden", ())
    x, y = (array.astype(float) for array in Task(rows, inputs, hidden, 0, 0, 0).data())
    x = x * np.logspace(0, 4, inputs) + 2000
    peer = (
        MLPRegressor(hidden_layer_sizes=hidden, early_stopping=True) if hidden else SGDRegressor()
    )
    pipeline = make_pipeline(StandardScaler(), peer.set_params(random_state=0))
    ours = timed(lambda: fitline.fit(x, y, **options).predict, x, y)
    theirs = timed(lambda: pipeline.fit(x, y).predict, x, y)
    return Contest(ours, {"scikit-learn": theirs}, tolerance=0.05, runs=3)


SGD_256 = Task(500_000, 50, (), 256, 3, 0.01)
ADAM_64 = Task(100_000, 20, (64, 64), 128, 4, 0.001)
ADAM_256 = Task(50_000, 50, (256, 256), 256, 3, 0.0003)
ROWS = {
    "sgd-batch-1": partial(contest, Task(200_000, 20, (), 1, 2, 0.0002), 2, "scikit-learn"),
    "sgd-batch-256": partial(contest, SGD_256, 2, "PyTorch"),
    "adam-32-16": partial(contest, Task(50_000, 10, (32, 16), 32, 4, 0.001), 2, *list(PEERS)[1:]),
    "adam-64-64": partial(contest, ADAM_64, 2, *list(PEERS)[1:]),
    "adam-256-256": partial(contest, ADAM_256, 1.2, *list(PEERS)[1:]),
    "other-sgd-narrow": partial(contest, Task(1_000_000, 3, (), 32, 2, 0.005), 2),
    "other-sgd-wide": partial(contest, Task(50_000, 700, (), 64, 4, 0.002), 2),
    "other-adam-batch-4": partial(contest, Task(20_000, 8, (20,), 4, 4, 0.001), 2),
    "other-adam-tanh": partial(contest, Task(60_000, 13, (50, 30, 10), 100, 6, 0.002, "tanh"), 2),
    "other-adam-100": partial(contest, Task(100_000, 30, (100,), 200, 4, 0.001), 2),
    "other-adam-512-128": partial(contest, Task(30_000, 100, (512, 128), 512, 3, 0.0003), 1.2),
    "float64-sgd-batch-256": partial(contest, replace(SGD_256, dtype="float64"), None),
    "float64-adam-64-64": partial(contest, replace(ADAM_64, dtype="float64"), None),
    "automatic-line": partial(automatic, 500_000, 20, optimizer="adam"),
    "automatic-network": partial(automatic, 50_000, 10, hidden=(64, 32)),
    "busy-64-64": partial(beside_a_busy_core, ADAM_64),
    "busy-256-256": partial(beside_a_busy_core, ADAM_256),
    "compiling": compiling,
}
