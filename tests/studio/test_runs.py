"""Playing, pausing, comparing and using runs, through the addresses that the page calls."""

import io
import json
import shlex

import numpy as np
import polars as pl
import pytest

import fitline
from fitline.lessons import LESSONS
from fitline.studio import limits
from fitline.studio.pace import Pace
from fitline.studio.record import Moment, Record


def frame_of(text):
    return pl.read_csv(io.StringIO(text))


def first_frame(studio):
    """What a tab that opens now is sent."""
    connection = studio.connect()
    connection.request("GET", "/api/events")
    lines = iter(connection.getresponse())
    next(line for line in lines if line == b"event: frame\n")
    frame = json.loads(next(lines).removeprefix(b"data: "))
    connection.close()
    return frame


def paused_at_the_start(studio, **values):
    run = studio.press(studio.start(**values), "reset")
    studio.reach(run, "paused")
    return run, studio.workspace.find(run)


def test_watching_does_not_change_the_result(studio, flats):
    studio.upload(flats)
    run, inner = paused_at_the_start(studio, hidden="4", epochs="30", batch_size="16")
    assert inner.moment.steps == 0
    for _ in range(3):
        studio.press(run, "step")
    studio.until(lambda: inner.moment.steps >= 3 and inner.status == "paused")
    assert inner.moment.steps == 3
    studio.press(run, "epoch")
    studio.until(lambda: inner.moment.ends_epoch and inner.status == "paused")
    assert inner.moment.steps == inner.steps_per_epoch
    studio.ask("speed", {"name": "500"})
    studio.press(run, "play")
    studio.reach(run, "finished")
    alone = fitline.fit(frame_of(flats), "价格", hidden="4", epochs=30, batch_size=16)
    assert inner.model.history == alone.history


def test_slowing_down_owes_nothing_for_the_batches_already_taken():
    assert Pace("2").wait(steps=10**9, ends_epoch=False) == 1


def test_stopping_keeps_the_model_and_a_new_run_stops_the_last(studio, flats):
    studio.upload(flats)
    run, inner = paused_at_the_start(studio, optimizer="sgd")
    studio.press(run, "epoch")
    studio.until(lambda: inner.moment.ends_epoch)
    studio.fit()
    assert studio.reach(run, "stopped")["epochs"] == "1"
    assert "stopped early" in studio.ask(f"runs/{run}/results")["command_hint"]


@pytest.mark.parametrize("loss", ["mse", "mae", "huber"])
def test_runs_are_compared_with_the_exact_answer_of_their_loss(studio, flats, loss):
    studio.upload(flats)
    for optimizer in ("sgd", "adam"):
        studio.fit(["面积"], optimizer=optimizer, loss=loss)
    studio.until(lambda: studio.workspace.reference(studio.workspace.selected))
    assert [run["name"] for run in studio.ask("state")["runs"]] == ["Run 1", "Reference", "Run 2"]
    data = first_frame(studio)["data"]
    (level,) = data["loss"]["exact"]
    assert [end["y"] for end in data["loss"]["ends"]] == pytest.approx([level["y"]] * 2, rel=0.05)
    slope = fitline.fit(frame_of(flats), "价格", features="面积", loss=loss).terms["estimate"][1]
    assert [end["x"] for end in data["surface"]["ends"]] == pytest.approx([slope] * 2, rel=0.03)


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_reaches_its_expected_result(studio, name):
    run = studio.ask("lesson", {"name": name})["selected"]
    studio.ask("speed", {"name": "full"})
    assert studio.reach(run, "paused")  # until a page has drawn it
    studio.ask("seen", {})
    studio.reach(run, "finished")
    results = studio.ask(f"runs/{run}/results")
    assert {row[-1] for row in results["tables"][0]["rows"]} == {"yes"}
    assert results["command"] == f"fitline lesson {name}"
    assert studio.ask(f"runs/{run}/charts")
    if name == "first-line":
        assert studio.ask(f"runs/{run}/predict", {"values": {"x": "5"}})["value"] == "8.9976"


def test_only_so_many_runs_are_kept(studio, flats):
    studio.upload(flats)
    runs = [studio.fit(seed=str(seed)) for seed in range(limits.RUNS + 2)]
    assert [run["id"] for run in studio.ask("state")["runs"]] == runs[2:]


def test_columns_show_how_they_were_read_and_a_bad_one_spoils_no_other(studio):
    def row(i):
        stray = "oops" if i == 1500 else i % 9
        return f'{i},"${1000 + 7 * i:,}",2020-01-{i % 28 + 1:02},{stray},,{i % 4 or ""}'

    rows = map(row, range(1, 2001))
    table = studio.upload("\n".join(["id,rent,day,stray,empty,y", *rows]))
    found = [(c["kind"], c["summary"], c["blanks"]) for c in table["columns"]]
    assert found[1:4] == [
        ("number", "1007 to 15,000 $", 0),
        ("date", "2020-01-01 to 2020-01-28", 0),
        ("unreadable", "", 0),
    ]
    assert found[5] == ("number", "1 to 3", 500)
    assert "'oops' in line 1,501" in table["notes"][0].replace("1501", "1,501")
    assert table["form"]["features"] == ["rent", "day", "y"]
    results = studio.ask(f"runs/{studio.fit()}/results")
    assert results["command"] == "fitline fit table.csv --target y --features rent,day"


def test_a_table_can_be_read_again_another_way(studio):
    assert studio.upload('x,y\n"1,200",1\n"2,500",3\n')["columns"][0]["summary"] == "1200 to 2500"
    studio.ask("reading", {"decimal": ","})
    assert studio.ask("table")["columns"][0]["summary"] == "1.2 to 2.5"


def test_the_command_keeps_awkward_names_whole(studio):
    rows = "".join(f"{i % 3},{i % 5},{i % 7},{i % 11},{i % 13}\n" for i in range(30))
    studio.upload('"a,b",it\'s,c,d,-y\n' + rows, "-my table.csv")
    command = studio.ask(f"runs/{studio.fit(['a,b', 'c'])}/results")["command"]
    words = ["./-my table.csv", "--target=-y", "--features", "a,b", "--features", "c"]
    assert shlex.split(command)[2:] == words


def test_classes_get_probabilities_and_half_a_number_gets_a_hint(studio):
    studio.upload("x,g\n" + "".join(f"{i % 10},{'ab'[i % 10 + i % 7 > 7]}\n" for i in range(70)))
    run = studio.fit()
    answer = studio.ask(f"runs/{run}/predict", {"values": {"x": "9"}})
    assert (answer["value"], answer["interval"]) == ("b", None)
    assert sum(chance["share"] for chance in answer["chances"]) == pytest.approx(1)
    assert "'1e'" in studio.ask(f"runs/{run}/predict", {"values": {"x": "1e"}})["problem"]
    assert "new.csv lacks" in studio.refusal(f"runs/{run}/predictions?name=new.csv", b"z,w\n1,2\n")


def test_a_long_run_is_remembered_as_few_means():
    losses, record, start = np.random.default_rng(0).random(1_000_000), Record(has_path=False), 0
    for piece in np.array_split(losses, 777):
        record.add(Moment(start := start + len(piece), 1, False, 0, None), piece)
    steps, means, _ = zip(*record.batches.points(), strict=True)
    assert len(steps) < 500 and steps[:3] == (1, 2, 3)
    assert means == pytest.approx([part.mean() for part in np.split(losses, steps)[:-1]])
