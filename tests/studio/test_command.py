"""`fitline studio` and `fitline fit --watch`, as processes."""

import json
import os
import re
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from fitline import cli

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it stops a process by a signal")


@contextmanager
def running(folder, *words, piped=""):
    (folder / "tmp").mkdir()
    environment = {**os.environ, "BROWSER": "true", "TMPDIR": str(folder / "tmp")}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-m", "fitline", *words]
    with subprocess.Popen(command, cwd=folder, env=environment, encoding="utf-8", **pipes) as child:
        try:
            child.stdin.write(piped)
            child.stdin.close()
            yield child
        finally:
            child.kill()


def address_in(line):
    return re.search(r"http://127\.0\.0\.1:\d+/", line)[0]


def test_the_studio_serves_a_piped_table_and_leaves_nothing_behind(tmp_path, flats, client_at):
    with running(tmp_path, "studio", "-", "--port", "0", "--no-browser", piped=flats) as child:
        studio = client_at(address_in(child.stdout.readline()))
        studio.fit()
        events = studio.connect()  # a page that is still open must not hold the command up
        events.request("GET", "/api/events")
        assert events.getresponse().status == 200
        child.terminate()
        assert (child.wait(), child.stderr.read()) == (0, "")
        events.close()
    assert list((tmp_path / "tmp").iterdir()) == []


def test_watch_prints_and_saves_as_usual_then_keeps_the_page_up(tmp_path, flats, client_at):
    (tmp_path / "flats.csv").write_text(flats, "utf-8")
    words = ["flats.csv", "--target", "价格", "--optimizer", "sgd", "--seed", "0"]
    with running(tmp_path, "fit", *words, "--watch", "--json", "--out", "m.json") as child:
        studio = client_at(address_in(child.stderr.readline()))
        assert "until Ctrl-C" in child.stderr.readline()
        state = studio.ask("state")
        assert (state["speed"], state["runs"][0]["status"]) == ("full", "finished")
        served = studio.send(f"/api/runs/{state['selected']}/model.json")[1]
        assert served == (tmp_path / "m.json").read_bytes()
        child.terminate()
        assert json.loads(child.stdout.read())["terms"][1]["estimate"] == pytest.approx(3, abs=0.05)
        assert child.wait() == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fit t.csv --target y --watch", "--watch applies only to gradient descent"),
        ("fit t.csv --target z --optimizer sgd --watch", "no column 'z'"),
        ("studio absent.csv", "no file 'absent.csv'"),
        ("studio --sheet 2", "need a table"),
        ("studio --port 70000", "--port must be"),
        ("studio t.csv --port {taken}", "Cannot listen on port"),
    ],
)
def test_a_mistake_is_refused_before_any_page_opens(tmp_path, monkeypatch, capfd, words, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("x,y\n1,2\n2,5\n3,6\n")
    with socket.create_server(("127.0.0.1", 0)) as ours:
        assert cli.run(words.format(taken=ours.getsockname()[1]).split()) == 2
    assert message in capfd.readouterr().err
