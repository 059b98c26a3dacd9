import http.client
import json
import shutil
import time
from urllib.parse import urlencode, urlsplit

import numpy as np
import pytest

from fitline.studio.server import serving
from fitline.studio.workspace import Workspace

# Only a failing test waits this long. The first training on a machine compiles its loop.
PATIENCE_SECONDS = 180


class Client:
    """A studio of the test's own, and the requests that its page would make."""

    def __init__(self, address, workspace=None):
        self.address, self.workspace = address, workspace

    def connect(self):
        return http.client.HTTPConnection(urlsplit(self.address).netloc, timeout=PATIENCE_SECONDS)

    def send(self, path, body=None, headers=None):
        connection = self.connect()
        try:
            body = json.dumps(body).encode() if isinstance(body, dict) else body
            connection.request("GET" if body is None else "POST", path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def ask(self, path, body=None):
        status, answer = self.send(f"/api/{path}", body)
        assert status == 200, answer
        return json.loads(answer)

    def refusal(self, path, body=None, status=400):
        answer = self.send(f"/api/{path}", body)
        assert answer[0] == status, answer
        return json.loads(answer[1])["error"]

    def upload(self, content, name="table.csv", **reading):
        content = content.encode() if isinstance(content, str) else content
        self.ask(f"table?{urlencode({'name': name, **reading})}", content)
        return self.ask("table")

    def start(self, features=None, **values):
        form = self.ask("table")["form"]
        form |= {"features": features or form["features"], "values": values}
        return self.ask("runs", form)["selected"]

    def press(self, run, button):
        return self.ask("control", {"run": run, "button": button})["selected"]

    def fit(self, features=None, **values):
        self.ask("speed", {"name": "full"})
        return self.reach(self.start(features, **values), "finished")["id"]

    def reach(self, run, status):
        def reached():
            (found,) = (each for each in self.ask("state")["runs"] if each["id"] == run)
            assert found["status"] == status or not found["ended"], found
            return found["status"] == status and found

        return self.until(reached)

    @staticmethod
    def until(condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (found := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.005)
        return found


@pytest.fixture
def client_at():
    return Client


@pytest.fixture
def studio():
    workspace = Workspace()
    workspace.open_lesson("house-prices")
    with serving(workspace, 0) as address:
        yield Client(address, workspace)


@pytest.fixture(scope="session")
def flats():
    """价格 = 20 + 3 × 面积 - 2 × 房龄 + 50 if 区 is 西城, with noise."""
    random = np.random.default_rng(0)
    area, age = random.uniform(30, 150, 200).round(1), random.integers(0, 40, 200)
    district = random.choice(["东城", "西城"], 200)
    price = 20 + 3 * area - 2 * age + 50 * (district == "西城") + random.normal(0, 5, 200)
    rows = zip(area, age, district, price.round(1), strict=True)
    return "面积,房龄,区,价格\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.fixture(scope="module")
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("there is no chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(chromium, studio):
    """A blank tab. The test fails if any of its tabs logs an error or calls another address."""
    context = chromium.new_context(viewport={"width": 1280, "height": 800})
    context.set_default_timeout(PATIENCE_SECONDS * 1000)
    errors, requests = [], []
    context.on("console", lambda message: message.type == "error" and errors.append(message.text))
    context.on("weberror", lambda error: errors.append(str(error.error)))
    context.on("request", lambda request: requests.append(request.url))
    yield context.new_page()
    context.close()
    assert errors == []
    assert [u for u in requests if not u.removeprefix("blob:").startswith(studio.address)] == []
