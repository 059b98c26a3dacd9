"""Scores a fit on its training rows and on held-out ones, beside a model with no features."""

from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from fitline.block import Block, Floats, Mask
from fitline.design.terms import Target
from fitline.exact.moments import Moments
from fitline.fitting.study import Estimate, Study
from fitline.linear import Linear
from fitline.passes.blocks import add_each
from fitline.passes.split import Trial
from fitline.results.result import Predictor, Scores
from fitline.results.scores import ClassTally, ErrorTally, Tally, auc, merged, tally

Trials = list[tuple[Trial, Predictor]]


@dataclass(frozen=True)
class Outcomes:
    """Outputs beside the target, for some of the sample's rows."""

    outputs: Floats
    actual: Floats
    weights: Floats | None


def held_out_trials(study: Study, estimate: Estimate) -> Trials:
    split = study.split
    if split.test is not None:
        return [(Trial(split.train, split.test), estimate.predictor)]
    return list(zip(split.scored_folds, estimate.fold_predictors, strict=True))


def sample_outcomes(study: Study, estimate: Estimate) -> tuple[Outcomes, Outcomes | None]:
    """For the sample's training rows, and for its held-out rows."""
    blocks, trials = study.sample, held_out_trials(study, estimate)

    def column(name: str) -> Floats:
        return np.concatenate([getattr(block, name) for block in blocks])

    actual = column("target")
    weights = None if blocks[0].weights is None else column("weights")

    def outcomes(outputs: Floats, rows: Mask | slice) -> Outcomes:
        return Outcomes(outputs[rows], actual[rows], None if weights is None else weights[rows])

    fitted, *by_trial = _outputs([estimate.predictor, *(model for _, model in trials)], blocks)
    if blocks[0].groups is None or not trials:
        return outcomes(fitted, slice(None)), None
    groups, held = column("groups"), np.full_like(fitted, np.nan)
    for (trial, _), outputs in zip(trials, by_trial, strict=True):
        np.copyto(held, outputs, where=(groups == trial.held)[:, None])
    is_held = np.isin(groups, [trial.held for trial, _ in trials], kind="table")
    train = outcomes(fitted, groups < len(study.split.train))
    return train, outcomes(held, is_held) if is_held.any() else None


def _outputs(predictors: list[Predictor], blocks: list[Block]) -> list[Floats]:
    """Each predictor's outputs. A network is trained once, so it is the same one in every trial."""
    lines = [predictor for predictor in predictors if isinstance(predictor, Linear)]
    joint = Linear.beside(lines) if lines else predictors[0]
    outputs = np.concatenate([joint.outputs(block) for block in blocks])
    return np.hsplit(outputs, len(lines)) if lines else [outputs] * len(predictors)


def score(
    study: Study, estimate: Estimate, train: Outcomes, held: Outcomes | None
) -> dict[str, Scores | None]:
    target, trials = study.blueprint.target, held_out_trials(study, estimate)
    if isinstance(estimate.predictor, Linear) and not target.classes and not target.transform:
        tallies = _from_moments(study, estimate, trials)
    else:
        work = partial(_tally_block, target, estimate.predictor, study.split.train, trials)
        tallies = study.passes.fold(work, add_each, "Scoring")
    by_group = tallies[1 + len(trials) :]

    def finished(total: Tally, outcomes: Outcomes | None) -> Scores:
        scores = total.scores()
        if outcomes and len(outcomes.actual):
            from_sample = {}
            if len(target.classes) == 2:
                from_sample["auc"] = auc(outcomes.outputs[:, 0], outcomes.actual, outcomes.weights)
            elif not target.classes and scores["mae"] is None:
                errors = np.abs(outcomes.outputs[:, 0] - outcomes.actual)
                from_sample["mae"] = float(np.average(errors, weights=outcomes.weights))
            scores |= from_sample
            if from_sample and study.is_sampled:
                scores["sample_rows"] = len(outcomes.actual)
        return scores

    scores: dict[str, Scores | None] = {"held_out": None, "baseline": None}
    if trials:
        scores["held_out"] = finished(reduce(merged, tallies[1 : 1 + len(trials)]), held)
        scores["baseline"] = _baseline([trial for trial, _ in trials], by_group)
    return {"train": finished(tallies[0], train), **scores}


def _from_moments(study: Study, estimate: Estimate, trials: Trials) -> list[Tally]:
    """Tallies of the training rows, of each trial's held rows, and of each group."""

    def errors(moments: Moments, model: Predictor | None, known: float | None = None) -> Tally:
        if not moments.rows:
            return ErrorTally()
        if known is None:
            known = float(moments.squared_errors(model)[0]) if isinstance(model, Linear) else 0.0
        spread = float(moments.variances[-1]) * moments.weight
        return ErrorTally(moments.weight, float(moments.means[-1]), spread, known, np.nan)

    groups = study.gathered.groups
    return [
        errors(study.train, estimate.predictor, estimate.squared_error),
        *(errors(groups[trial.held], model) for trial, model in trials),
        *(errors(group, None) for group in (groups if trials else [])),
    ]


def _tally_block(
    target: Target, predictor: Predictor, train: tuple[int, ...], trials: Trials, block: Block
) -> list[Tally]:
    """The same tallies as `_from_moments` gives."""
    fitted = predictor.outputs(block)

    def of(outputs: Floats, rows: Mask | slice) -> Tally:
        weights = None if block.weights is None else block.weights[rows]
        return tally(target, outputs[rows], block.target[rows], weights)

    if block.groups is None or not trials:
        return [of(fitted, slice(None))]
    count = 1 + max(max(trial.held, *trial.train) for trial, _ in trials)
    by_group = [of(fitted, block.groups == group) for group in range(count)]
    held = (
        by_group[trial.held]
        if model is predictor
        else of(model.outputs(block), block.groups == trial.held)
        for trial, model in trials
    )
    return [reduce(merged, (by_group[g] for g in train if g < count)), *held, *by_group]


def _baseline(trials: list[Trial], by_group: list[Tally]) -> Scores:
    """Held-out scores of predicting the training rows' mean, or their shares of each class."""

    def guess(trial: Trial) -> Tally:
        known, held = reduce(merged, (by_group[g] for g in trial.train)), by_group[trial.held]
        if isinstance(known, ErrorTally) and isinstance(held, ErrorTally):
            squared = held.spread + held.weight * (held.mean - known.mean) ** 2
            return ErrorTally(held.weight, held.mean, held.spread, squared, np.nan)
        assert isinstance(known, ClassTally) and isinstance(held, ClassTally)
        shares, actual = (
            known.confusion.sum(axis=1) / known.confusion.sum(),
            held.confusion.sum(axis=1),
        )
        confusion = np.outer(actual, np.arange(len(shares)) == np.argmax(shares))
        with np.errstate(divide="ignore"):
            return ClassTally(confusion, -float(actual[actual > 0] @ np.log(shares[actual > 0])))

    scores = reduce(merged, map(guess, trials)).scores()
    return {name: value for name, value in scores.items() if name not in ("mae", "confusion")}
