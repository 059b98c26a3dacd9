"""Server-sent events. Frames are made here, on the server's thread, from whatever moment a run
last left; so training neither draws nor waits, and several tabs cost no more than one."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator

from msgspec import Raw
from msgspec.json import encode

from fitline.studio.scene import Scene, readout, scene_key
from fitline.studio.views import state_stamp, state_view
from fitline.studio.workspace import Workspace

_FRAME_SECONDS = 1 / 30


class Feed:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.is_closed = workspace, False
        self._instance = secrets.token_hex(4)  # tells a page that the studio was started anew
        self._version, self._state = 0, b""
        self._state_stamp: object = None
        self._scene: Scene | None = None
        self._datasets: dict[tuple[str, str], bytes] = {}  # by chart and name
        self._readout: object = None
        self._frame_stamp: object = None
        self._frame_time = 0.0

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
            self._datasets, self._frame_stamp = {}, None
        return self._scene

    async def events(self) -> AsyncIterator[bytes]:
        """One page's stream: each new state, and the datasets that this page does not yet have."""
        state, key = b"", ""
        shown: object = None
        sent: dict[tuple[str, str], bytes] = {}
        yield b"retry: 1000\n\n"
        while not self.is_closed:
            if (latest := self.state()) is not state:
                yield _event("state", state := latest)
            scene = self._paint()
            if scene and (scene.key != key or self._readout is not shown):
                known = sent if scene.key == key else {}
                key, shown, sent = scene.key, self._readout, dict(self._datasets)
                data: dict[str, dict[str, Raw]] = {}
                for (chart, name), rows in sent.items():
                    if known.get((chart, name)) != rows:
                        data.setdefault(chart, {})[name] = Raw(rows)
                yield _event("frame", encode({"scene": key, "data": data, "readout": shown}))
            await asyncio.sleep(_FRAME_SECONDS - time.monotonic() % _FRAME_SECONDS)

    def _paint(self) -> Scene | None:
        """Bring the datasets up to date, once a frame at most."""
        scene, run = self.scene(), self.workspace.selected
        if scene is None or run is None or run.stage_id != scene.stage_id:
            return None
        moment, now = run.moment, time.monotonic()
        stamp = (self._version, run.id, moment)
        if stamp != self._frame_stamp and now - self._frame_time > _FRAME_SECONDS / 2:
            self._frame_stamp, self._frame_time = stamp, now
            self._readout = readout(run, moment)
            for chart, paint in scene.painters(run, moment).items() if moment else ():
                self._datasets |= {(chart, name): encode(rows) for name, rows in paint().items()}
        return scene if self._readout else None


def _event(name: str, data: bytes) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (name.encode(), data)
