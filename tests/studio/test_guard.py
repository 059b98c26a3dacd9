"""Who may ask, what is served, and how much one request may cost."""

import gzip

import pytest

from fitline.studio import limits


def test_only_its_own_page_is_answered(studio):
    own = studio.address.rstrip("/")
    assert own.startswith("http://127.0.0.1:")
    allowed = [{}, {"Origin": own}, {"Host": "localhost:9", "Origin": "http://localhost:9"}]
    refused = [
        {"Host": "example.test"},
        {"Host": "127.0.0.1.example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
    ]
    for headers in refused:
        assert studio.send("/api/table", headers=headers)[0] == 403
        assert studio.send("/api/speed", {"name": "2"}, headers)[0] == 403
    assert studio.ask("state")["speed"] == "ease"
    for headers in allowed:
        assert studio.send("/api/speed", {"name": "2"}, headers)[0] == 200
    assert studio.send("/", headers={"Sec-Fetch-Site": "cross-site"})[0] == 200  # a link to it


def test_no_request_reaches_a_file_that_was_not_given(studio, tmp_path):
    private = tmp_path / "private.csv"
    private.write_text("x,y\n1,2\n")
    for path in ("/static/../app.py", "/static/%2e%2e/app.py", f"/static/{private}", str(private)):
        assert studio.send(path)[0] == 404
    table = studio.upload("a,b\n1,2\n3,5\n", name=str(private))
    assert (table["name"], table["columns"][0]["name"]) == ("private.csv", "a")
    assert private.read_text() == "x,y\n1,2\n"
    assert "No lesson" in studio.refusal("table/lesson.csv")


def test_uploads_are_limited_however_they_arrive(studio, monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 1000)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 5000)
    monkeypatch.setattr(limits, "REQUEST_BYTES", 100)
    rows, before = b"x,y\n" + b"1,2\n" * 2000, studio.ask("table")
    assert "fitline studio FILE" in studio.refusal("table", rows, 413)
    assert "unpacks" in studio.refusal("table", gzip.compress(rows), 413)
    assert "request" in studio.refusal("speed", {"name": "x" * 200}, 413)
    chunks = b"%x\r\n%s\r\n0\r\n\r\n" % (len(rows), rows)  # with no length declared
    assert studio.send("/api/table", chunks, {"Transfer-Encoding": "chunked"})[0] == 413
    monkeypatch.setattr(limits, "UPLOAD_CELLS", 10)
    assert "over 10 cells" in studio.refusal("table", rows[:100])
    assert studio.ask("table") == before


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"optimizer": "sgd", "epochs": "100001"}, "--epochs may be up to 100,000"),
        ({"hidden": "2000"}, "up to 8 layers of 1,024 units"),
        ({"hidden": "2," * 8 + "2"}, "up to 8 layers of 1,024 units"),
        ({"cv": "50"}, "--cv may be up to 20"),
        ({"scheduler": ""}, "There is no setting 'scheduler'"),
        ({"optimizer": "sgd", "lr": "fast"}, "--lr must be a number"),
        ({"optimizer": "sgd", "lr": "nan"}, "--lr must be a number above 0"),
        ({"lr": "0.1"}, "applies only to gradient descent"),
    ],
)
def test_settings_past_the_limits_start_nothing(studio, values, message):
    form = {"target": "price", "features": ["area"], "values": values}
    assert message in studio.refusal("runs", form)
    assert [run["name"] for run in studio.ask("state")["runs"]] == ["Lesson", "Reference"]


def test_nonsense_is_refused_with_a_message(studio):
    run = studio.ask("state")["selected"]
    assert "no sense" in studio.refusal("runs", b"{")
    assert "no sense" in studio.refusal("view", {"by": "week", "log": True})
    assert "no column 'z'" in studio.refusal("runs", {"target": "z", "features": ["area"]})
    assert "Tick a feature" in studio.refusal("runs", {"target": "price", "features": []})
    assert "no button" in studio.refusal("control", {"run": run, "button": "eject"})
    assert "no lesson" in studio.refusal("lesson", {"name": "algebra"})
    assert "gone" in studio.refusal("runs/0/results")
    assert "no model" in studio.refusal(f"runs/{run}/model.json")
    assert "no theme" in studio.refusal("table/charts?target=price&theme=pink")
    assert "empty.csv" in studio.refusal("table?name=empty.csv", b"")
