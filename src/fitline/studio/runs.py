"""A run: one fit on a thread of its own, which leaves its latest moment for whoever looks."""

import logging
import math
import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from fitline.api import Model
from fitline.block import Floats
from fitline.charts.stage import Stage
from fitline.descent.progress import DivergedError
from fitline.errors import FitlineError
from fitline.fitting.assembly import Fitted, assemble
from fitline.fitting.pipeline import fit_study, studying
from fitline.fitting.study import Estimate, Study, Watcher
from fitline.linear import Linear
from fitline.results.result import Method, Predictor
from fitline.studio.gallery import stage_of
from fitline.studio.pace import Abandoned, Pace
from fitline.studio.record import Moment, Point, Record
from fitline.studio.settings import Settings
from fitline.studio.sources import Source

if TYPE_CHECKING:
    from fitline import lessons
    from fitline.fitting.estimators.descent import Live

_MOST_PATH_TERMS = 200
_ids = count(1)


class Run:
    """Its name and colour outlive a reset, and its id does not."""

    def __init__(
        self, source: Source, settings: Settings, name: str, colour: int | None, pace: Pace
    ) -> None:
        self.id, self.name, self.colour = next(_ids), name, colour
        self.source, self.settings, self.pace = source, settings, pace
        self.kind = "descent" if settings.options.descent else "exact"
        self.stage: Stage | None = None
        self.stage_id = self.id  # handed on by a reset, which leaves the charts as they are
        self.moment: Moment | None = None
        self.record = Record(has_path=False)
        self.most_epochs: int | None = None  # if it is known beforehand
        self.steps_per_epoch = 1
        self.fitted: Fitted | None = None
        self.error: FitlineError | None = None
        self.prepared, self.ended = threading.Event(), threading.Event()
        self.has_sought_reference = False
        self._allowed = math.inf

    @property
    def model(self) -> Model | None:
        return Model(self.fitted) if self.fitted else None

    def finished(self) -> Fitted:
        if self.fitted is None:
            raise FitlineError(f"{self.name} has no model. Let it finish, or choose another run.")
        return self.fitted

    @property
    def label(self) -> str:
        return self.settings.label

    @property
    def command(self) -> str:
        return self.settings.command(self.source.file.name)

    @property
    def status(self) -> str:
        if self.ended.is_set():
            if self.error:
                return "diverged" if isinstance(self.error, DivergedError) else "failed"
            return "finished" if self.model and not self.pace.stopping else "stopped"
        if self.pace.is_held:
            return "paused"
        return "training" if self.moment and self.moment.steps else "preparing"

    def start(self, on_end: Callable[["Run"], None]) -> None:
        threading.Thread(target=self._work, args=[on_end], name="fitline-run", daemon=True).start()

    def stop(self) -> None:
        """Keep the model as it stands, if there is one to keep."""
        if self.ended.is_set():
            return
        if self.moment and self.moment.steps:
            self.pace.press("stop")
        else:
            self.pace.abandon()

    def _work(self, on_end: Callable[["Run"], None]) -> None:
        try:
            with suppress(Abandoned):
                self.fitted = self._fit()
        except FitlineError as error:
            self.error = error.with_traceback(None)  # which would hold on to every row
            self.error.__context__ = None
        except MemoryError:
            self.error = FitlineError("There is not enough memory. Use fewer columns or layers.")
        except Exception as error:  # the studio outlives a fault of ours
            logging.getLogger(__name__).exception("A run failed")
            self.error = FitlineError(f"fitline failed with {error!r}. Its terminal has details.")
        self._settle()
        self.ended.set()
        self.prepared.set()
        on_end(self)

    def _settle(self) -> None:
        """End on the model that is kept, and let go of the training rows."""
        if self.moment:
            last = self.model.result.predictor if self.model else self.moment.predictor()
            self.moment = self.moment._replace(predictor=lambda: last)

    def _fit(self) -> Fitted:
        options = self.settings.options
        watcher = Watcher(lambda *_: self.pace.check(), self._on_snapshot, self._steps)
        with (
            self.source.file.open(self.source.reading) as table,
            studying(table, self.settings.target, options, watcher) as study,
        ):
            if self.kind != "exact":
                self.stage = self._stage_for(study)
            self.prepared.set()
            return self._fit_study(study)

    def _stage_for(self, study: Study) -> Stage:
        """An unscaled line starts from zero, which may be far from the points."""
        descent, layout = study.options.descent, study.blueprint.layout
        if not descent or descent.scale or descent.hidden or study.blueprint.target.classes:
            return stage_of(study)
        zero = Linear.of(layout, np.zeros(layout.size), study.train.frequencies)
        return stage_of(study).starting_at(zero)

    def _fit_study(self, study: Study) -> Fitted:
        return fit_study(study)

    def _steps(self) -> int | None:
        return None if self._allowed == math.inf else int(self._allowed)

    def _on_snapshot(self, study: Study, live: "Live") -> bool:
        shot = live.snapshot
        if not self.moment or shot.steps <= self.moment.steps:  # a diverging start is tried again
            descent = study.options.descent
            assert descent is not None
            is_line = not descent.hidden and study.blueprint.layout.size <= _MOST_PATH_TERMS
            self.record = Record(has_path=is_line)
            self.most_epochs, self.steps_per_epoch = descent.epochs, live.steps_per_epoch
        if shot.ends_epoch:
            self.record.epochs.add(Point(shot.epoch, shot.loss, shot.validation_loss))
        moment = Moment(shot.steps, shot.epoch, shot.ends_epoch, shot.loss, lambda: live.predictor)
        self._reach(moment, shot.batch_losses)
        return self.pace.stopping

    def _reach(self, moment: Moment, batch_losses: Floats) -> None:
        self.record.add(moment, batch_losses)
        self.moment = moment
        if not (moment.ends_epoch and moment.epoch == self.most_epochs):
            self._allowed = self.pace.wait(moment.steps, moment.ends_epoch)


class _Stopped(Exception):
    pass


class LessonRun(Run):
    """The lesson's own script trains. Its line is then scored like any other model."""

    outcome: "lessons.Outcome | None" = None

    @property
    def lesson(self) -> "lessons.Lesson":
        assert self.source.lesson is not None
        return self.source.lesson

    @property
    def label(self) -> str:
        return self.lesson.training

    @property
    def command(self) -> str:
        return f"fitline lesson {self.lesson.name}"

    def _stage_for(self, study: Study) -> Stage:
        return stage_of(study).starting_at(_line(self.lesson.start)())

    def _fit_study(self, study: Study) -> Fitted:
        lesson, history = self.lesson, []
        # Every run is drawn in MSE, so that they can be compared.
        unit = 2 if lesson.halves_loss else 1

        def on_epoch(point: "lessons.Point") -> None:
            assert point.loss is not None
            self.record.epochs.add(Point(point.epoch, unit * point.loss))
            history.append(
                {"epoch": point.epoch, "loss": unit * point.loss, "validation_loss": None}
            )

        def on_step(point: "lessons.Point") -> None:
            steps = self.moment.steps + 1 if self.moment else 0
            losses = [] if point.loss is None else [unit * point.loss]
            ends_epoch = steps > 0 and steps % self.steps_per_epoch == 0
            moment = Moment(steps, point.epoch, ends_epoch, next(iter(losses), None), _line(point))
            self._reach(moment, np.array(losses))
            if self.pace.stopping:
                raise _Stopped

        self.record = Record(has_path=True)
        self.most_epochs, self.steps_per_epoch = lesson.epochs, lesson.steps_per_epoch
        with suppress(_Stopped):
            on_step(lesson.start)
            self.outcome = lesson.run(on_epoch, on_step)
        assert self.moment is not None
        method = Method("mse", optimizer="sgd")
        return assemble(study, Estimate(self.moment.predictor(), method, history=history))


def _line(point: "lessons.Point") -> Callable[[], Predictor]:
    return lambda: Stage.line(point.w, point.b)
