"""Gradient descent on a study, for every loss, with or without hidden layers."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from msgspec import structs

from fitline import limits
from fitline.block import Block, Floats
from fitline.descent.automatic.preparing import Blocks, Prepared
from fitline.descent.automatic.schedule import Schedule
from fitline.descent.automatic.settings import Settings
from fitline.descent.layers import Array
from fitline.descent.predictor import Network
from fitline.descent.progress import DivergedError, Snapshot
from fitline.errors import FitlineError, quoted
from fitline.fitting.estimators.aliasing import alias_notes, check_enough_rows
from fitline.fitting.estimators.classes import ridge_for_separation
from fitline.fitting.estimators.descent_report import report
from fitline.fitting.study import Estimate, Study
from fitline.linear import Linear
from fitline.passes.runner import single_threaded_blas
from fitline.results.result import Method, Predictor
from fitline.results.trace import Trace


@dataclass(frozen=True)
class Live:
    """What a watcher is shown while descent runs. The first comes before any step, with no loss."""

    snapshot: Snapshot
    _study: Study
    _schedule: Schedule

    @property
    def epochs(self) -> int:
        """The most that will be run."""
        return self._schedule.epochs

    @property
    def rows(self) -> int:
        """Training rows in an epoch."""
        return self._schedule.rows.count

    @property
    def steps_per_epoch(self) -> int:
        return self._schedule.steps_per_epoch

    @cached_property
    def predictor(self) -> Predictor:
        """The model at this moment. It is worked out only if asked for, on any thread."""
        return _predictor(self._study, self._schedule, self.snapshot.parameters)


def fit_descent(study: Study) -> Estimate:
    """On separated classes descent would only creep towards infinity, so it takes a ridge too."""
    _check_width(study)
    options = study.options
    is_likelihood = options.model.loss == "cross-entropy" and _has_contrasts(study)
    if not (is_likelihood and (separated := ridge_for_separation(study))):
        return _descend(study)
    alpha, reason = separated
    ridge = replace(options.model, penalty="ridge", alpha=alpha)
    estimate = _descend(replace(study, options=replace(options, model=ridge)))
    return replace(estimate, notes=[reason, *estimate.notes])


def _descend(study: Study) -> Estimate:
    settings, layout = _settings(study), study.blueprint.layout
    has_contrasts = _has_contrasts(study)
    left_out = study.constant.copy()
    if has_contrasts:
        check_enough_rows(study)
        left_out[layout.number_span] = study.least_squares.aliased[layout.number_span]
    training = _blocks(study, study.split.train)
    stopping = _blocks(study, (study.split.parts - 1,)) if study.split.stopping else None
    with (
        single_threaded_blas(),
        closing(Prepared(training, stopping, layout, settings, np.flatnonzero(left_out))) as rows,
    ):
        schedule = Schedule(rows, settings)
        _train(study, schedule)

    predictor = _predictor(study, schedule, schedule.best_parameters)
    statistics, notes = report(study, schedule, predictor)
    model = study.options.model
    method = Method(settings.loss, optimizer=settings.optimizer, hidden=settings.hidden)
    if model.is_penalized:
        method = structs.replace(
            method, penalty=model.penalty, alpha=model.alpha, l1_ratio=model.l1_share
        )
    return Estimate(
        predictor,
        method,
        shown=study.least_squares.free if has_contrasts else None,
        estimated=study.least_squares.estimated if has_contrasts else None,
        statistics=statistics,
        history=_history(schedule),
        trace=_trace(study, schedule, predictor),
        notes=[*(alias_notes(study) if has_contrasts else ()), *notes],
    )


def _settings(study: Study) -> Settings:
    options, classes = study.options, len(study.blueprint.target.classes)
    descent, model = options.descent, options.model
    assert descent is not None and model.loss is not None
    return Settings(
        loss=model.loss,
        outputs=classes if classes > 2 else 1,
        optimizer=descent.optimizer,
        rate=descent.lr,
        momentum=descent.momentum,
        epochs=descent.epochs,
        batch_size=descent.batch_size,
        hidden=descent.hidden,
        activation=descent.activation,
        scale=descent.scale,
        alpha=model.alpha or 0.0,
        l1_ratio=model.l1_share,
        seed=options.checking.seed,
    )


def _has_contrasts(study: Study) -> bool:
    """A line with no penalty is reported as the exact fit is: reference levels, aliased terms."""
    return not (study.split.stopping or study.options.model.is_penalized)


def _check_width(study: Study) -> None:
    terms = study.blueprint.layout.size - 1
    if terms > limits.TERMS and study.blueprint.categories:
        widest = max(study.blueprint.categories, key=lambda term: len(term.levels))
        raise FitlineError(
            f"Gradient descent takes up to {limits.TERMS:,} terms, but {quoted(widest.name)} has "
            f"{len(widest.levels):,} levels, for {terms:,} in all. Drop it, or fit exactly."
        )


def _blocks(study: Study, groups: tuple[int, ...]) -> Blocks:
    def blocks() -> Iterator[Block]:
        return study.passes.map(partial(Block.within, groups=groups), "Scaling")

    return blocks


def _train(study: Study, schedule: Schedule) -> None:
    watcher, settings = study.watcher, schedule.settings

    def show(shot: Snapshot) -> None:
        if watcher.on_snapshot and watcher.on_snapshot(study, Live(shot, study, schedule)):
            schedule.stop()

    try:
        show(schedule.opening)
        while not schedule.finished:
            shot = schedule.advance(watcher.steps())
            epochs_done = shot.epoch - 1 + shot.rows / schedule.rows.count
            share = epochs_done / settings.epochs if settings.epochs else None
            watcher.progress(f"Training, {shot}", share)
            show(shot)
    except DivergedError as error:
        rate = f"{schedule.first_rate:g}"
        remedy = (
            f"Lower --lr from {rate}, or leave it out"
            if settings.rate
            else f"Try --lr under {rate}"
        )
        if not settings.scale:
            remedy += ", and leave out --no-scale so that the columns are standardized"
        raise DivergedError(error.symptom, f"{remedy}.") from None


def _history(schedule: Schedule) -> list[dict[str, int | float | None]]:
    losses, checks = schedule.history.loss, schedule.history.validation_loss
    return [
        {"epoch": index + 1, "loss": loss, "validation_loss": checks[index] if checks else None}
        for index, loss in enumerate(losses)
    ]


def _trace(study: Study, schedule: Schedule, fitted: Predictor) -> Trace:
    path = [_predictor(study, schedule, parameters) for parameters in schedule.tracer.path]
    lines = [line for line in (*path, fitted) if path and isinstance(line, Linear)]
    return Trace(*schedule.tracer.runs(), lines)


def _predictor(study: Study, schedule: Schedule, parameters: list[Array]) -> Predictor:
    layout, frequencies = study.blueprint.layout, schedule.rows.scaling.census.frequencies
    first, rest = schedule.rows.in_data_units(parameters)
    if rest:
        return Network(Linear.of(layout, first, frequencies), rest, schedule.settings.activation)
    if _has_contrasts(study):
        _to_contrasts(study, first)
    elif layout.intercept and not study.options.model.l1_share:
        for span in layout.level_spans:  # ridge is least where a category's effects average 0
            first[0] += (mean := first[span][frequencies[span] > 0].mean(axis=0))
            first[span] -= mean
    if first.shape[1] > 1 and not study.options.model.l1_share:
        first -= first.mean(axis=1, keepdims=True)  # this leaves the classes' odds as they are
    return Linear.of(layout, first, frequencies)


def _to_contrasts(study: Study, weights: Floats) -> None:
    """Descent is quicker with an indicator for every level. Rewrite that as the exact fit would."""
    layout, free = study.blueprint.layout, study.least_squares.free
    seen = study.train.frequencies > 0
    # Without an intercept, the category that keeps all its levels stands in for the constant.
    whole = (span for span in layout.level_spans if (free[span] == seen[span]).all())
    constant = slice(1) if layout.intercept else next(whole, None)
    for span in layout.level_spans:
        if span != constant:
            reference = weights[span][seen[span]][0]
            weights[span] -= reference
            weights[constant] += reference
    if study.least_squares.aliased[layout.number_span.stop :].any():
        for position, identity in study.least_squares.identities(layout.size).items():
            weights += np.outer(identity, weights[position])
            weights[position] = 0
