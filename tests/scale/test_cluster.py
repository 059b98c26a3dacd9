"""What a cluster does with awkward input, and when it fails."""

import gzip
import operator
import os
import socket
import sys
import time
from pathlib import Path

import dask
import polars as pl
import psutil
import pytest
from distributed import Client, LocalCluster

import fitline
from fitline import FitlineError
from fitline.fitting.study import Watcher
from fitline.passes.cluster import connecting, dispatch
from fitline.passes.scheduling import open_runner

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="looks into /proc")


def long_file(folder, last_line):
    lines = "".join(f"{n % 89},{n % 7},{n % 89 + n % 13}\n" for n in range(60_000))
    path = folder / "long.csv"
    path.write_bytes(f"x,g,y\n{lines}".encode() + last_line + b"\n1,2,3" * 30)
    return path


def refusal(*arguments, **options):
    with pytest.raises(FitlineError) as raised:
        fitline.fit(*arguments, **options)
    return str(raised.value)


@pytest.mark.parametrize("line", [b"oops,1,2", b"1,2", b"inf,1,2", b'1,"2,3'])
def test_errors_are_those_of_one_machine(line, tmp_path, client):
    path = long_file(tmp_path, line)
    message = refusal(path, "y", scheduler=client)
    assert message == refusal(path, "y")
    assert "line 60002 of long.csv" in message


@pytest.mark.parametrize(
    ("line", "categorical"),
    [(b"1,007,2", None), (b"\n,,\n4,5,6", None), ("1,Köln-Süd,2".encode("cp1252"), "g")],
    ids=["type", "empty rows", "encoding"],
)
def test_late_surprises_are_met_as_on_one_machine(line, categorical, tmp_path, client):
    path = long_file(tmp_path, line)
    there = fitline.fit(path, "y", categorical=categorical, scheduler=client)
    assert there.to_dict() == fitline.fit(path, "y", categorical=categorical).to_dict()
    assert there.notes


def test_text_is_parsed_once(files, client, tmp_path):
    log = tmp_path / "parsed"

    def spy(is_on):
        from fitline.tables.formats.text_pieces import TextPiece

        if not is_on:
            TextPiece.read = TextPiece.read.original
            return
        original = TextPiece.read

        def read(piece, readings):
            with log.open("a") as stream:
                print(piece.start, file=stream)
            return original(piece, readings)

        read.original, TextPiece.read = original, read

    client.run(spy, True)
    try:
        fitline.fit(files / "whole.csv", "y", loss="huber", features=["a", "c"], scheduler=client)
    finally:
        client.run(spy, False)
    starts = log.read_text().split()
    assert len(starts) == len(set(starts)) > 4


@on_linux
def test_an_interrupted_fit_frees_the_workers(files, client, workers, eventually):
    def spools():
        links = (fd for pid in workers for fd in Path(f"/proc/{pid}/fd").iterdir())
        return sum("(deleted)" in os.path.realpath(link) for link in links)

    def progress(label, done):
        if label != "Reading":
            assert spools()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fitline.fit(files / "whole.csv", "y", scheduler=client, watcher=Watcher(progress))
    eventually(lambda: not spools() and not client.who_has(), 10)


@on_linux
def test_a_path_that_workers_lack_is_named(files, client, monkeypatch):
    monkeypatch.chdir(files)  # the link leads elsewhere in each worker
    message = refusal("/proc/self/cwd/whole.csv", "y", scheduler=client)
    assert "cannot read /proc/self/cwd/whole.csv" in message


def test_other_contents_under_the_same_path_are_refused(frame, tmp_path, client):
    path = tmp_path / "sales.csv"
    frame.write_csv(path)

    def progress(label, done):
        if (label, done) == ("Reading", 1):
            path.write_bytes(path.read_bytes().replace(b"east", b"west"))

    message = refusal(path, "y", scheduler=client, watcher=Watcher(progress))
    assert f"other contents at {path}" in message


def test_a_private_copy_that_workers_lack_is_named(files, tmp_path, client, monkeypatch):
    path = tmp_path / "sales.csv.gz"
    path.write_bytes(gzip.compress((files / "csv" / "3.csv").read_bytes()))
    assert fitline.fit(path, "y", scheduler=client).result.rows["read"] == 1_500
    fingerprint = dispatch.InputFile.fingerprint

    def then_hide(file):
        found = fingerprint(file)
        file.path.unlink()
        return found

    monkeypatch.setattr(dispatch.InputFile, "fingerprint", then_hide)
    assert "cannot read sales.csv.gz, which" in refusal(path, "y", scheduler=client)


def test_python_objects_are_refused(client):
    frame = pl.DataFrame({"x": [1, 2, 4], "y": [1, 2, 3], "o": [object()] * 3})
    assert "Python objects" in refusal(frame, "y", drop="o", scheduler=client)


def test_other_versions_are_refused(frame, client, monkeypatch):
    monkeypatch.setattr(dispatch, "versions", lambda: "fitline 0.0")
    assert "Install the same versions" in refusal(frame, "y", scheduler=client)


def test_a_slow_reader_holds_back_the_workers(client, eventually):
    with open_runner(client) as runner:
        results = runner.map(bytes, [9_000_000] * 50)
        for _ in range(9):
            next(results)
        eventually(lambda: not any(client.processing().values()))
        assert sum(client.nbytes(summary=False).values()) < 8 * 9_000_000
        results.close()
        assert list(runner.map(operator.neg, range(500))) == [-n for n in range(500)]


@pytest.mark.parametrize("options", [{"loss": "mae"}, {"optimizer": "sgd"}, {"hidden": 4}])
def test_models_that_cannot_run_there_are_refused(options, frame):
    assert refusal(frame, "y", scheduler="local", **options).startswith("--scheduler ")


@pytest.mark.parametrize("scheduler", ["", "locale", "tcp://", "127.0.0.1:99999", 8786, True])
def test_what_is_no_address_is_refused(scheduler, frame):
    assert "--scheduler must be local" in refusal(frame, "y", scheduler=scheduler)


def test_without_dask_the_message_says_how_to_get_it(frame, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install 'fitline[dask]'" in refusal(frame, "y", scheduler="local")


@pytest.mark.parametrize("listens", [False, True], ids=["closed", "silent"])
def test_an_unreachable_scheduler_is_named(listens, frame, monkeypatch):
    monkeypatch.setattr(connecting, "CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        if listens:
            reserved.listen()
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        message = refusal(frame, "y", scheduler=address)
    assert message.startswith(f"Cannot reach a Dask scheduler at '{address}'")


def test_a_scheduler_that_is_empty_or_goes_away(frame, monkeypatch):
    monkeypatch.setattr(dispatch, "_POLL_SECONDS", 0.05)
    monkeypatch.setattr(connecting, "CONNECT_SECONDS", 0.5)
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "1s"}),
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as empty,
    ):
        with monkeypatch.context() as patch:
            patch.setattr(dispatch, "NO_WORKER_SECONDS", 0.1)
            assert "has had no workers" in refusal(frame, "y", scheduler=empty)
        with Client(empty, set_as_default=False) as closed:
            pass
        assert "not connected" in refusal(frame, "y", scheduler=closed)
        with open_runner(empty) as runner, pytest.raises(FitlineError, match="went away"):
            empty.loop.add_callback(empty.loop.call_later, 0.2, empty.scheduler.close)
            list(runner.map(time.sleep, [0]))


def test_a_local_cluster_listens_on_loopback_only(client, workers):
    for pid in (os.getpid(), *workers):
        sockets = psutil.Process(pid).net_connections()
        assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
