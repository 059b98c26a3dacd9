"""Server-sent events. Frames are made here, on the server's thread, from whatever moment a run
last left; so training neither draws nor waits, and several tabs cost no more than one."""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator

from msgspec import Raw
from msgspec.json import encode

from fitline.studio.scene import Scene, readout, scene_key
from fitline.studio.views import state_stamp, state_view
from fitline.studio.workspace import Workspace

_FRAME_SECONDS = 1 / 30
# At full speed, drawing competes with training for the processor. So frames are fewer, and the
# loss and the third chart, which by then change slowly, are drawn less often than the fit.
_HURRIED_SECONDS = (1 / 22, 1 / 2, 1)


class Feed:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.is_closed = workspace, False
        self._instance = secrets.token_hex(4)  # tells a page that the studio was started anew
        self._version, self._state = 0, b""
        self._state_stamp: object = None
        self._scene: Scene | None = None
        self._datasets: dict[tuple[str, str], bytes] = {}  # by chart and name
        self._readout: object = None
        self._painted: dict[str, tuple[object, float]] = {}  # what each chart shows, since when

    def state(self) -> bytes:
        if (stamp := state_stamp(self.workspace)) != self._state_stamp:
            self._state_stamp, self._version = stamp, self._version + 1
            versions = {"instance": self._instance, "version": self._version}
            self._state = encode(state_view(self.workspace) | versions)
        return self._state

    def scene(self) -> Scene | None:
        run, key = self.workspace.selected, scene_key(self.workspace)
        if key != (self._scene.key if self._scene else None):
            self._scene = Scene(self.workspace, run, key) if run and run.stage and key else None
            self._datasets, self._painted = {}, {}
        return self._scene

    async def events(self) -> AsyncIterator[bytes]:
        """One page's stream: each new state, and the datasets that this page does not yet have."""
        state = b""
        key: str | None = ""
        shown: object = None
        sent: dict[tuple[str, str], bytes] = {}
        yield b"retry: 1000\n\n"
        while not self.is_closed:
            if (latest := self.state()) is not state:
                yield _event("state", state := latest)
            try:
                scene = self._paint()
            except Exception:  # a chart that fails must not take the controls with it
                if key is not None:
                    logging.getLogger(__name__).exception("A frame could not be drawn")
                scene = key = None
            if scene and (scene.key != key or self._readout is not shown):
                known = sent if scene.key == key else {}
                key, shown, sent = scene.key, self._readout, dict(self._datasets)
                data: dict[str, dict[str, Raw]] = {}
                for (chart, name), rows in sent.items():
                    if known.get((chart, name)) != rows:
                        data.setdefault(chart, {})[name] = Raw(rows)
                yield _event("frame", encode({"scene": key, "data": data, "readout": shown}))
            gap = self._gaps()[0]
            await asyncio.sleep(gap - time.monotonic() % gap)

    def _gaps(self) -> tuple[float, ...]:
        """The seconds from one drawing of each chart to the next."""
        run = self.workspace.selected
        is_hurried = run and run.pace.speed == "full" and run.status == "training"
        return _HURRIED_SECONDS if is_hurried else (_FRAME_SECONDS,) * 3

    def _paint(self) -> Scene | None:
        """Bring the datasets up to date, however many pages ask."""
        scene, run = self.scene(), self.workspace.selected
        if scene is None or run is None or run.stage_id != scene.stage_id:
            return None
        moment, now = run.moment, time.monotonic()
        if moment is None:
            return None
        stamp = (self._version, run.id, moment)
        painters = scene.painters(run, moment).items()
        for (chart, paint), gap in zip(painters, self._gaps(), strict=True):
            shown, since = self._painted.get(chart, (None, 0.0))
            if stamp != shown and now // gap != since // gap:
                self._painted[chart] = stamp, now
                self._datasets |= {(chart, name): encode(rows) for name, rows in paint().items()}
                self._readout = readout(run, moment)
        return scene


def _event(name: str, data: bytes) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (name.encode(), data)
