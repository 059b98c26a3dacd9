"""The studio's addresses. None of them takes a path: only what was given is ever served."""

import json
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import anyio
from msgspec import Struct
from msgspec.json import encode
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp

from fitline.api import Model
from fitline.errors import FitlineError, counted
from fitline.studio import gallery, results, views
from fitline.studio.feed import Feed
from fitline.studio.form import read_values
from fitline.studio.guard import Guard
from fitline.studio.library import charting_library
from fitline.studio.runs import Run
from fitline.studio.settings import Form, from_form
from fitline.studio.sources import File, Source
from fitline.studio.uploads import TooLargeError, read_file, read_json
from fitline.studio.workspace import LiveView

T = TypeVar("T")
Endpoint = Callable[[Request], Awaitable[Response]]

_STATIC = Path(__file__).with_name("static")
# Stated here, since some systems' own tables call a script plain text.
_TYPES = {
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".html": "text/html",
}
_HEAVY_REQUESTS = 2  # at once; the others queue


class Control(Struct):
    run: int
    button: str = ""


class Choice(Struct):
    name: str


class Question(Struct):
    values: dict[str, str]
    level: float = 0.95


def build_app(feed: Feed) -> ASGIApp:
    api = Api(feed)
    reads: dict[str, Endpoint] = {
        "setup": api.setup,
        "state": api.state,
        "events": api.events,
        "scene": api.scene,
        "table": api.table,
        "table/charts": api.table_charts,
        "table/lesson.csv": api.lesson_rows,
        "runs/{run:int}/results": api.results,
        "runs/{run:int}/charts": api.charts,
        "runs/{run:int}/effect": api.effect,
        "runs/{run:int}/model.json": partial(api.download, "model.json"),
        "runs/{run:int}/report.html": partial(api.download, "report.html"),
    }
    changes: dict[str, Endpoint] = {
        "table": api.upload,
        "reading": api.reread,
        "lesson": api.lesson,
        "runs": api.start,
        "control": api.control,
        "seen": api.seen,
        "select": api.select,
        "speed": api.speed,
        "view": api.view,
        "runs/{run:int}/predict": api.predict,
        "runs/{run:int}/predictions": api.predictions,
    }
    files = [path for path in _STATIC.iterdir() if path.suffix in _TYPES]
    routes = [
        Route("/", partial(_static, _STATIC / "index.html")),
        Route("/vega.js", _vega),
        *(Route(f"/static/{path.name}", partial(_static, path)) for path in files),
        *(Route(f"/api/{path}", end) for path, end in reads.items()),
        *(Route(f"/api/{path}", end, methods=["POST"]) for path, end in changes.items()),
    ]
    refusals: dict[Any, Any] = dict.fromkeys((FitlineError, OSError, ClientDisconnect), _refuse)
    return Guard(Starlette(routes=routes, exception_handlers=refusals))


def _json(value: object, status: int = 200) -> Response:
    body = value if isinstance(value, bytes) else encode(value)
    return Response(body, status, media_type="application/json")


async def _refuse(_: Request, error: Exception) -> Response:
    return _json({"error": str(error)}, 413 if isinstance(error, TooLargeError) else 400)


async def _static(path: Path, _: Request) -> Response:
    return Response(path.read_bytes(), media_type=_TYPES[path.suffix])


def _vega(_: Request) -> Response:
    return Response(charting_library(), media_type=_TYPES[".js"])


def _attachment(file: File, headers: dict[str, str] | None = None) -> Response:
    """The response holds on to the file, and so to its folder, until it is sent."""
    keep = BackgroundTask(lambda: file)
    return FileResponse(file.path, headers=headers, filename=file.name, background=keep)


def _theme(request: Request) -> str:
    return request.query_params.get("theme", "light")


class Api:
    """A request that changes something is answered with the new state."""

    def __init__(self, feed: Feed) -> None:
        self._feed, self._workspace = feed, feed.workspace
        self._limiter = anyio.CapacityLimiter(_HEAVY_REQUESTS)

    async def _aside(self, work: Callable[[], T]) -> T:
        """On another thread, so that frames and Pause are not held up."""
        return await anyio.to_thread.run_sync(work, limiter=self._limiter)

    def _run(self, request: Request) -> Run:
        return self._workspace.find(request.path_params["run"])

    async def setup(self, _: Request) -> Response:
        return _json(views.setup_view())

    async def state(self, _: Request) -> Response:
        return _json(self._feed.state())

    async def events(self, _: Request) -> Response:
        return StreamingResponse(self._feed.events(), media_type="text/event-stream")

    async def scene(self, request: Request) -> Response:
        return _json(views.scene_view(self._feed.scene(), _theme(request)))

    async def table(self, _: Request) -> Response:
        return _json(views.table_view(self._workspace.table))

    async def table_charts(self, request: Request) -> Response:
        source, target = self._workspace.table, request.query_params.get("target", "")
        try:
            charts = await self._aside(partial(gallery.table_charts, source, target))
        except FitlineError as error:  # trying a column as the target is no mistake
            return _json({"problem": str(error)})
        return _json({"charts": [views.chart_view(chart, _theme(request)) for chart in charts]})

    async def lesson_rows(self, _: Request) -> Response:
        if not self._workspace.table.lesson:
            raise FitlineError("No lesson is open. Choose one first.")
        return _attachment(self._workspace.table.file)

    async def upload(self, request: Request) -> Response:
        given = {key: value for key, value in request.query_params.items() if key != "name"}
        file, reading = await read_file(request), read_values(given, "reading")
        await self._aside(lambda: self._workspace.open(Source.read(file, reading)))
        return await self.state(request)

    async def reread(self, request: Request) -> Response:
        reading = read_values(await read_json(request, dict[str, str]), "reading")
        await self._aside(partial(self._workspace.reread, reading))
        return await self.state(request)

    async def lesson(self, request: Request) -> Response:
        self._workspace.open_lesson((await read_json(request, Choice)).name)
        return await self.state(request)

    async def start(self, request: Request) -> Response:
        form, source = await read_json(request, Form), self._workspace.table
        self._workspace.start(from_form(form, source.profile, source.reading))
        return await self.state(request)

    async def control(self, request: Request) -> Response:
        control = await read_json(request, Control)
        self._workspace.press(control.run, control.button)
        return await self.state(request)

    async def seen(self, request: Request) -> Response:
        self._workspace.seen()
        return await self.state(request)

    async def select(self, request: Request) -> Response:
        self._workspace.selected = self._workspace.find((await read_json(request, Control)).run)
        return await self.state(request)

    async def speed(self, request: Request) -> Response:
        self._workspace.set_speed((await read_json(request, Choice)).name)
        return await self.state(request)

    async def view(self, request: Request) -> Response:
        self._workspace.view = await read_json(request, LiveView)
        return await self.state(request)

    async def results(self, request: Request) -> Response:
        return _json(await self._aside(partial(results.results_view, self._run(request))))

    async def charts(self, request: Request) -> Response:
        charts = await self._aside(partial(gallery.model_charts, self._run(request).finished()))
        return _json([views.chart_view(chart, _theme(request)) for chart in charts])

    async def effect(self, request: Request) -> Response:
        model, column = Model(self._run(request).finished()), request.query_params.get("column")
        chart = await self._aside(partial(model.chart, "effect", column or None))
        return _json(views.chart_view(chart, _theme(request)))

    async def download(self, name: str, request: Request) -> Response:
        model, file = Model(self._run(request).finished()), File.blank(name)
        await self._aside(partial(model.save if name == "model.json" else model.report, file.path))
        return _attachment(file)

    async def predict(self, request: Request) -> Response:
        run, asked = self._run(request), await read_json(request, Question)
        try:
            answer = partial(results.prediction_view, run, asked.values, asked.level)
            return _json(await self._aside(answer))
        except FitlineError as error:  # the page asks at every key, so half a number is no mistake
            return _json({"problem": str(error)})

    async def predictions(self, request: Request) -> Response:
        given, out = await read_file(request), File.blank("predictions.csv")
        level = request.query_params.get("level", "0.95")
        write = partial(results.write_predictions, self._run(request), given, out, level)
        rows, notes = await self._aside(write)
        summary = {"message": f"Predicted {counted(rows, 'row')}.", "notes": notes}
        return _attachment(out, {"x-summary": json.dumps(summary)})
