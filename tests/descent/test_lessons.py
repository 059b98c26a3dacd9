import subprocess
import sys

import pytest

from fitline import FitlineError, lessons
from fitline.cli.commands import dispatch


def values(name):
    outcome = lessons.find(name).run()
    assert all(finding.agrees for finding in outcome.findings)
    return outcome, {finding.label: finding.value for finding in outcome.findings}


def test_first_line():
    outcome, found = values("first-line")
    assert found["prediction at x = 5"] == pytest.approx(8.997584, abs=1e-6)
    assert outcome.path[:2] == [
        lessons.Point(0, None, (0,), 0),
        lessons.Point(1, 21, pytest.approx((2.5,)), pytest.approx(0.8)),
    ]


def test_one_at_a_time():
    outcome, found = values("one-at-a-time")
    assert (found["w"], found["b"]) == pytest.approx((0.200686, 0.094991), abs=1e-6)
    assert [point.epoch for point in outcome.log] == [1, *range(50, 1001, 50)]


def test_from_scratch():
    _, found = values("from-scratch")
    assert (found["w1"], found["w2"], found["b"]) == pytest.approx((2, -3.4, 4.2), abs=0.01)
    assert found["half MSE"] == pytest.approx(5e-5, rel=0.1)


def test_house_prices():
    outcome, found = values("house-prices")
    picked = [outcome.losses[index] for index in (0, 1, 2, 10, 39)]
    assert picked == pytest.approx([279.0893, 197.5123, 139.8678, 9.653783, 1.022851], rel=1e-5)
    assert found["RMSE"] == pytest.approx(1.011301, abs=1e-6)


@pytest.mark.parametrize("name", lessons.LESSONS)
def test_a_stopped_lesson_claims_no_result(name):
    outcome = lessons.find(name).run(on_epoch=lambda point: point.epoch == 2)
    assert len(outcome.losses) == 2
    assert outcome.findings == []


@pytest.mark.parametrize("lesson", lessons.LESSONS.values(), ids=lessons.LESSONS)
def test_every_step_can_be_watched(lesson):
    steps = []
    outcome = lesson.run(on_epoch=lambda point: point.epoch == 2, on_step=steps.append)
    assert [step.epoch for step in steps] == sorted([1, 2] * lesson.steps_per_epoch)
    assert steps[0].w != lesson.start.w
    assert (steps[-1].w, steps[-1].b) == (outcome.path[-1].w, outcome.path[-1].b)


def test_an_unknown_lesson_gets_a_suggestion():
    with pytest.raises(FitlineError, match="Did you mean 'first-line'"):
        lessons.find("firstline")


def test_the_command_lists_runs_and_shows():
    def output(*words):
        command = [sys.executable, "-m", "fitline", "lesson", *words]
        return subprocess.check_output(command, text=True)

    listing = output()
    assert all(name in listing for name in lessons.LESSONS)
    assert output("first-line").split()[-3:] == ["8.997584", "8.997584", "yes"]
    assert "optimizer.step(net.parameters, gradients)" in output("from-scratch", "--source")


def test_a_lesson_writes_its_charts(tmp_path):
    picture, page = tmp_path / "lesson.svg", tmp_path / "lesson.html"
    dispatch(["lesson", "house-prices", f"--plot={picture}", f"--report={page}"])
    assert "price against area" in picture.read_text(encoding="utf-8")
    html = page.read_text(encoding="utf-8")
    assert html.count("<svg") == 3
    assert all(text in html for text in ("1.011301", "def train(net"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--plot a.png", "--plot needs a lesson's name"),
        ("first-line --source --report a.html", "--report cannot apply"),
        ("first-line --plot a.gif", "End the name with .png or .svg"),
    ],
)
def test_options_that_cannot_apply_are_refused(options, message):
    with pytest.raises(FitlineError, match=message):
        dispatch(["lesson", *options.split()])
