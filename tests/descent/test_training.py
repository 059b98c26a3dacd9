import os
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import ElasticNet

from fitline import (
    MSE,
    SGD,
    Adam,
    Dense,
    DivergedError,
    FitlineError,
    Penalty,
    RMSprop,
    Rows,
    Sequential,
    batches,
    fit,
)
from fitline.descent.kernel import assistant

RNG = np.random.default_rng(0)
X = RNG.normal(size=(203, 4))
Y = X @ [1.0, -2.0, 0.0, 0.05] + 3 + RNG.normal(0, 0.3, 203)


def line(inputs=4):
    return Sequential([Dense(1)], inputs)


def stack(seed=0):
    return Sequential([Dense(5, "relu"), Dense(3, "tanh"), Dense(1)], inputs=4, seed=seed)


def flat(net):
    return np.concatenate([array.ravel() for array in net.parameters])


def trained(net, *rows, **options):
    net.fit(*(rows or (X, Y)), **{"optimizer": Adam(0.01), "epochs": 3, **options})
    return flat(net)


def test_one_seed_gives_one_result():
    assert_array_equal(trained(stack(1)), trained(stack(1)))
    assert not np.allclose(trained(stack(1)), trained(stack(2)))
    assert not np.allclose(trained(stack(), seed=1), trained(stack(), seed=2))


def test_a_column_of_targets_is_the_same_fit():
    assert_array_equal(trained(stack(), X, Y), trained(stack(), X, Y[:, None]))


def test_layout_and_write_protection_do_not_matter():
    awkward = np.asfortranarray(X)
    awkward.flags.writeable = False
    assert_array_equal(trained(stack(), awkward, Y.tolist()), trained(stack()))


def test_the_hand_written_loop_is_fit():
    net, optimizer, generator = stack(), Adam(0.01), np.random.default_rng(5)
    for _ in range(3):
        for xb, yb in batches(X, Y, 32, seed=generator):
            optimizer.step(net.parameters, net.gradients(xb, yb)[1])
    assert_allclose(flat(net), trained(stack(), seed=5), atol=1e-12)


def test_a_second_fit_carries_on():
    net, optimizer = stack(), Adam(0.01)
    trained(net, optimizer=optimizer, epochs=1)
    assert_array_equal(trained(net, optimizer=optimizer, epochs=2), trained(stack()))


def test_every_order_is_as_likely():
    orders = [tuple(next(batches([0, 1, 2], [0] * 3, 3, seed=seed))[0]) for seed in range(1200)]
    _, counts = np.unique(orders, axis=0, return_counts=True)
    assert len(counts) == 6
    assert counts.min() > 160


@pytest.mark.parametrize("build", [line, stack])
def test_stepping_changes_nothing(build):
    net = build()
    trainer = net.trainer(X, Y, optimizer=Adam(0.01), epochs=3, record_batches=True)
    before = flat(net)
    snapshots = [trainer.advance(1) for _ in range(21)]
    assert trainer.finished
    assert [shot.steps for shot in snapshots] == list(range(1, 22))
    assert [shot.steps for shot in snapshots if shot.ends_epoch] == [7, 14, 21]
    assert before[0] != snapshots[0].parameters[0].flat[0] != flat(net)[0]
    assert_array_equal(flat(net), trained(build()))
    first_epoch = np.average(trainer.history.batch_loss[:7], weights=[32] * 6 + [11])
    assert trainer.history.loss[0] == pytest.approx(first_epoch)


def test_on_batch_is_told_every_loss():
    told = []
    history = line().fit(X, Y, epochs=2, batch_size=50, on_batch=told.append, record_batches=True)
    assert len(told) == 10
    assert told == history.batch_loss


def test_validation_and_stopping():
    net = stack()
    check = X[:50], Y[:50]
    history = net.fit(X, Y, epochs=9, validation=check, on_epoch=lambda shot: shot.epoch == 4)
    assert len(history.loss) == len(history.validation_loss) == 4
    assert history.validation_loss[-1] == pytest.approx(MSE()(net.predict(check[0]), check[1]))
    assert len(net.fit(X, Y, epochs=2, on_epoch=lambda _: 17).loss) == 2


@pytest.mark.parametrize("batch_size", [1, 32, None])
@pytest.mark.parametrize("build", [line, stack])
def test_batches_span_the_chunks_of_a_source(build, batch_size):
    def source(_):
        return (Rows(X[a:b], Y[a:b]) for a, b in [(0, 1), (1, 1), (1, 90), (90, 203), (203, 203)])

    options = {"shuffle": False, "batch_size": batch_size}
    assert_allclose(trained(build(), source, **options), trained(build(), **options), atol=1e-12)


def test_a_huge_batch_is_one_step_over_many_calls():
    x = np.random.default_rng(1).normal(size=(60_000, 4))
    net = Sequential([Dense(100, "tanh"), Dense(100, "tanh"), Dense(1)], 4)
    expected = net.parameters[0] - 0.1 * net.gradients(x, x[:, 0])[1][0]
    snapshots = list(net.trainer(x, x[:, 0], optimizer=SGD(0.1), batch_size=None))
    assert len(snapshots) > 1
    assert snapshots[-1].steps == 1
    assert_allclose(net.parameters[0], expected, atol=1e-12)


def test_the_second_thread_changes_nothing(monkeypatch):
    x = np.random.default_rng(1).normal(size=(30_081, 20))  # the last batch has one row

    def result(cores):
        monkeypatch.setenv("FITLINE_THREADS", str(cores))
        net = Sequential([Dense(64, "relu"), Dense(64, "relu"), Dense(1)], 20)
        return trained(net, x, x[:, 0] ** 2, batch_size=128)

    assert_array_equal(result(1), result(2))


@pytest.mark.parametrize(("assisted_cost", "most"), [(0.5, 0.53), (1.02, 1.04), (5, 1.05)])
def test_the_second_thread_rests_unless_it_pays(monkeypatch, assisted_cost, most):
    """On a pretended clock, by which a call takes 10 ms alone."""
    costs = []
    monkeypatch.setattr(assistant, "time", SimpleNamespace(perf_counter=lambda: sum(costs) / 100))
    monkeypatch.setenv("FITLINE_THREADS", "2")

    def lead(assisted):
        costs.append(assisted_cost if assisted else 1)
        return 1000

    second = assistant.Assistant(np.zeros(1, int), lambda: None)
    for _ in range(500):
        second.work(lead, 1000)
    assert np.mean(costs) < most
    assert assisted_cost in costs[250:]


@pytest.mark.parametrize(
    "optimizer", [SGD(0.1), SGD(0.02, momentum=0.8), Adam(0.01), RMSprop(0.01, eps=0.1)]
)
def test_penalties_reach_the_elastic_net(optimizer):
    scales = np.array([1, 2, 1, 0.5])
    expected = ElasticNet(alpha=0.2, l1_ratio=0.7, tol=1e-12).fit(X / scales, Y)
    penalty = Penalty(2 * 0.2 * 0.7, 2 * 0.2 * 0.3, scales)  # its squared error is halved
    found = trained(line(), optimizer=optimizer, epochs=1500, batch_size=None, penalty=penalty)
    assert_allclose(found, [*expected.coef_ / scales, expected.intercept_], atol=1e-5)
    assert found[2] == 0


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_divergence_is_caught_while_finite_and_undone(dtype):
    years = np.arange(2000.0, 2021)
    net = Sequential([Dense(1)], 1, dtype=dtype)
    before = flat(net)
    with pytest.raises(DivergedError, match=r"diverged.* grew to \d.*Lower the learning rate"):
        net.fit(years, 2 * years - 3990, optimizer=SGD(0.01), epochs=100)
    assert_array_equal(flat(net), before)


def test_slow_divergence_is_caught():
    with pytest.raises(DivergedError):
        line(1).fit([1, 2, 3, 4], [1, 3, 5, 7], optimizer=SGD(0.125), epochs=120)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid", "none"])
@pytest.mark.parametrize("loss", ["mse", "mae", "huber", "cross-entropy"])
def test_a_blank_input_is_named_and_changes_nothing(loss, activation, bad):
    x = X.copy()
    x[202, 3] = bad
    for layers in ([Dense(1, activation)], [Dense(6, activation), Dense(1)]):
        net = Sequential(layers, 4)
        before = flat(net)
        with pytest.raises(FitlineError, match=r"X\[202, 3\] is (NaN|infinite)"):
            net.fit(x, Y > 3, loss=loss, shuffle=False, optimizer="adam")
        assert_array_equal(flat(net), before)


def reuse_an_optimizer():
    optimizer = Adam()
    for net in (line(), stack()):
        net.fit(X, Y, optimizer=optimizer)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: line().fit(X.T, Y), r"shape \(4, 203\), but the network has 4 inputs"),
        (lambda: line().fit(X, Y[:5]), "X has 203 rows but y has 5"),
        (lambda: line().fit(X, X), "has 1 output"),
        (lambda: line().fit(X), "Give X and y"),
        (lambda: Sequential([Dense(2)], 4).fit(X, Y), "has 2 outputs"),
        (lambda: line().fit(X[:0], Y[:0]), "0 rows"),
        (lambda: line().fit(X, np.where(Y > 99, 0, np.nan)), r"y\[0\] is NaN"),
        (lambda: line().fit(X, Y, validation=(X * np.nan, Y)), r"In validation, X\[0, 0\]"),
        (lambda: line().fit(X, Y, weights=-Y), "weights must be 0 or more"),
        (lambda: line().fit(X, Y, loss="cross-entropy"), "targets from 0 to 1"),
        (lambda: Sequential([Dense(2)], 1).fit([1], [2], loss="cross-entropy"), "from 0 to 1"),
        (lambda: line().fit(X, Y, loss="hubber"), "Did you mean 'huber'"),
        (lambda: line().fit(X, Y, batch_size=0), "batch_size must be"),
        (lambda: line().fit(X, Y, optimizer=Adam), "not its class"),
        (lambda: line().predict([1, 2, 3, 4]), r"Give it the shape \(rows, 4\)"),
        (lambda: line(1).predict(["a"]), "real numbers"),
        (lambda: line(1).predict(np.ma.array([1, 2], mask=[0, 1])), r"X\[1\] is NaN"),
        (lambda: setattr(line(), "parameters", [0, 0]), "must have the shapes"),
        (lambda: SGD().step(line().parameters, [1, 1]), "gradients have shapes"),
        (lambda: SGD(-1), "lr must be"),
        (lambda: Dense(3, "rleu"), "Did you mean 'relu'"),
        (lambda: Sequential([Dense(10**6)], 10**6), "the limit is"),
        (lambda: Sequential([Dense(1)], 1, dtype="int8"), "dtype must be"),
        (reuse_an_optimizer, "another network's state"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(FitlineError, match=message):
        mistake()


def test_parameters_can_be_replaced_or_written():
    net = line(1)
    net.parameters[0] = np.array([[2.0]])
    net.parameters[1] += 5 - net.parameters[1]
    assert net.predict([10]) == pytest.approx(25)


def test_summary_counts_parameters():
    assert stack().summary().splitlines()[-1] == "47 parameters, float64"


def test_predicting_does_not_import_numba(tmp_path):
    fit(X, Y, hidden=4, epochs=1).save(tmp_path / "network.json")
    script = """if True:
        import sys, fitline as f
        f.Sequential([f.Dense(1)], 1).predict([1])
        f.load("network.json").predict_table([[1, 2, 3, 4]])
        print(*sys.modules)
    """
    modules = subprocess.check_output(
        [sys.executable, "-c", script], text=True, cwd=tmp_path
    ).split()
    assert "numpy" in modules
    assert "numba" not in modules


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_the_kernel_is_cached_and_answers_ctrl_c():
    trained(line())
    script = """if True:
        import signal, numpy as np, fitline as f
        signal.signal(signal.SIGINT, signal.default_int_handler)
        net = f.Sequential([f.Dense(700, "tanh"), f.Dense(700, "tanh"), f.Dense(1)], 1)
        x = np.zeros(5_000_000)
        trainer = net.trainer(x, x, batch_size=None)
        trainer.advance()
        print(flush=True)
        for snapshot in trainer: pass
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as child:
        try:
            child.stdout.readline()
            time.sleep(0.1)
            child.send_signal(signal.SIGINT)
            errors = child.communicate(timeout=10)[1]  # the one batch would take minutes
        finally:
            child.kill()
    assert "KeyboardInterrupt" in errors
    assert "Compiling" not in errors
