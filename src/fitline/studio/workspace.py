"""All that the studio knows: the open table and its runs. Every tab sees this one state."""

import threading
from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct

from fitline.errors import FitlineError, quoted, suggestion
from fitline.studio import limits
from fitline.studio.pace import SPEEDS, Pace
from fitline.studio.runs import LessonRun, Run
from fitline.studio.settings import Settings
from fitline.studio.sources import File, Source

BUTTONS = ("play", "pause", "step", "epoch", "stop", "reset", "remove")
# Up to this many rows a run is over before it can be seen, and an exact fit costs next to nothing.
_SMALL_ROWS = 50_000
_COLOURS = range(limits.RUNS)


class LiveView(Struct, frozen=True):
    by: Literal["epoch", "batch"] = "epoch"
    log: bool = True
    # To draw the line along: by default the most telling, and if empty, none.
    column: str | None = None


class Workspace:
    """One run trains at a time: starting another stops it."""

    def __init__(self) -> None:
        self.source: Source | None = None
        self.runs: list[Run] = []  # replaced, never changed, so that it can be read unlocked
        self.selected: Run | None = None
        self.speed = "ease"
        self.view = LiveView()
        self._lock = threading.RLock()
        self._count = 0
        self.unseen: Run | None = None
        self._references: list[Run] = []
        self._working: set[Run] = set()

    @property
    def table(self) -> Source:
        if self.source is None:
            raise FitlineError("No table is open yet. Open one, or choose a lesson.")
        return self.source

    def open(self, source: Source) -> None:
        with self._lock:
            for run in list(self._working):
                run.pace.abandon()
            self.runs, self.selected, self._references, self._count = [], None, [], 0
            self.source, self.unseen, self.view = source, None, LiveView()
            self.speed = "ease" if source.profile.rows <= _SMALL_ROWS else "full"

    def open_lesson(self, name: str) -> None:
        """It plays once a page has its charts, so that nobody misses the start."""
        from fitline import lessons

        lesson = lessons.find(name)
        with self._lock:
            if not (self.source and self.source.lesson is lesson):
                self.open(Source.read(File.of_lesson(lesson), {}, lesson))
            for earlier in [run for run in self.runs if isinstance(run, LessonRun)]:
                self._remove(earlier)
            self.view = LiveView("epoch" if lesson.epochs > 10 else "batch")
            batch_size = -(-self.table.profile.rows // lesson.steps_per_epoch)
            keywords = {"epochs": lesson.epochs, "batch_size": batch_size, "no_scale": True}
            settings = Settings(lesson.target, {"optimizer": "sgd", **keywords})
            self.unseen = self._add(LessonRun, settings, "Lesson", paused=True)

    def reread(self, reading: Mapping[str, Any]) -> None:
        self.open(Source.read(self.table.file, reading, self.table.lesson))

    def seen(self) -> None:
        with self._lock:
            if (run := self.unseen) and run in self.runs:
                self.press(run.id, "play")

    def start(self, settings: Settings) -> Run:
        with self._lock:
            self._count += 1
            return self._add(Run, settings, f"Run {self._count}")

    def find(self, run_id: int) -> Run:
        for run in self.runs:
            if run.id == run_id:
                return run
        raise FitlineError("That run is gone, perhaps removed in another tab. Choose another.")

    def successor(self, run: Run) -> Run | None:
        """The run itself, or the one that a reset put in its place."""
        with self._lock:
            return next((each for each in self.runs if each.settings is run.settings), None)

    def set_speed(self, speed: str) -> None:
        if speed not in SPEEDS:
            raise FitlineError(f"There is no speed {quoted(speed)}. {suggestion(speed, SPEEDS)}")
        self.speed = speed
        for run in self.runs:
            run.pace.set_speed(speed)

    def press(self, run_id: int, button: str) -> None:
        if button not in BUTTONS:
            raise FitlineError(
                f"There is no button {quoted(button)}. {suggestion(button, BUTTONS)}"
            )
        with self._lock:
            run, self.unseen = self.find(run_id), None
            if button == "remove":
                self._remove(run)
            elif button == "stop":
                run.stop()
            elif button == "reset" or (button == "play" and run.ended.is_set()):
                self._restart(run, paused=button == "reset")
            elif not run.ended.is_set():
                run.pace.press(button)

    def reference(self, run: Run) -> Run | None:
        """The exact fit of the same problem, once it has a model."""
        found = self._exact_twin(run)
        return found if found and found.model else None

    def close(self) -> None:
        """Runs remove their temporary files as they unwind, so give them a moment."""
        for run in list(self._working):
            run.pace.abandon()
            run.ended.wait(2)

    def _add(self, kind: type[Run], settings: Settings, name: str, paused: bool = False) -> Run:
        self._stop_others()
        while len(self.runs) >= limits.RUNS:
            self._remove(self.runs[0])
        taken = {run.colour for run in self.runs}
        colour = next(c for c in _COLOURS if c not in taken) if settings.options.descent else None
        run = kind(self.table, settings, name, colour, Pace(self.speed, paused))
        self.runs, self.selected = [*self.runs, run], run
        self._launch(run)
        if self.table.profile.rows <= _SMALL_ROWS:
            self._find_reference(run)
        return run

    def _restart(self, old: Run, paused: bool) -> None:
        run = type(old)(old.source, old.settings, old.name, old.colour, Pace(self.speed, paused))
        run.stage, run.stage_id = old.stage, old.stage_id
        old.pace.abandon()
        self._stop_others()
        self.runs, self.selected = [run if each is old else each for each in self.runs], run
        self._launch(run)

    def _stop_others(self) -> None:
        for run in self.runs:
            if run not in self._references:
                run.stop()

    def _launch(self, run: Run) -> None:
        self._working.add(run)
        run.start(self._on_end)

    def _on_end(self, run: Run) -> None:
        with self._lock:
            self._working.discard(run)
            if run in self._references and run.error:  # nobody asked for it, so it goes quietly
                self._remove(run)
            elif run in self.runs and run.model:
                self._find_reference(run)

    def _remove(self, run: Run) -> None:
        run.pace.abandon()
        self.runs = [each for each in self.runs if each is not run]
        self._references = [each for each in self._references if each is not run]
        if self.selected is run:
            self.selected = self.runs[-1] if self.runs else None

    def _exact_twin(self, run: Run) -> Run | None:
        wanted = run.settings.exact()
        for other in self.runs:
            if other.kind == "exact" and other.settings.exact() == wanted:
                penalty = other.model.result.method.penalty if other.model else None
                if other.settings == wanted or penalty == wanted.keywords["penalty"]:
                    return other
        return None

    def _find_reference(self, run: Run) -> None:
        if run.kind == "exact" or run.has_sought_reference or self._exact_twin(run):
            return
        run.has_sought_reference = True
        try:
            exact = Run(run.source, run.settings.exact(), "Reference", None, Pace("full"))
        except FitlineError:
            return  # penalized Huber and MAE fits have no exact form
        if len(self.runs) >= limits.RUNS:
            self._remove(next(each for each in self.runs if each is not run))
        self.runs = [*self.runs, exact]
        self._references.append(exact)
        self._launch(exact)
