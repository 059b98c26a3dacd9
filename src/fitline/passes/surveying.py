"""The first reading of a table: survey it, and spool it if it is text."""

from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate

import numpy as np

from fitline.design.faults import locating
from fitline.design.survey import RowRule, Survey, is_binary, rising_columns, survey_batch
from fitline.errors import FitlineError
from fitline.notes import Note
from fitline.passes.blocks import Part
from fitline.passes.runner import Progress, Runner
from fitline.passes.spool import Keeper, Source
from fitline.tables import Readings, Table

_FIRST_ROWS = 256
_SHORT_ROWS = 2_000


@dataclass(frozen=True)
class Surveyed:
    survey: Survey
    parts: list[Part]
    trusted: bool  # some numbers went unread, and may yet hold blanks


@dataclass(frozen=True)
class Surveyor:
    table: Table
    runner: Runner
    spool: Keeper
    progress: Progress
    notes: list[Note] = field(default_factory=list)

    def survey(self, readings: Readings, rule: RowRule, *, trusting: bool) -> Surveyed:
        """Read the whole table.

        When trusting, numbers that were never text are taken to be complete if their first rows
        are. That saves a pass, and the moments show soon enough if it was wrong.
        """
        self.spool.close()
        self.notes.clear()
        every, pieces = len(readings), list[Source](self.table.pieces())
        if trusting and pieces and not self.table.is_text:
            readings = _doubtful_columns(pieces[0], readings, rule)
            if not readings:
                return _placed(Survey([len(piece.read({})) for piece in pieces]), pieces, True)
        spool = self.spool if self.table.is_text else None
        results = self.runner.map(partial(_survey, readings, rule, spool), pieces)
        survey, copies = None, []
        for done, (found, copy) in enumerate(locating(self.table, results), start=1):
            survey = survey.merge(found) if survey else found
            copies.append(copy)
            self.progress("Reading", self.table.progress(done))
        if not survey or not survey.read:
            raise FitlineError(
                f"There are no rows in {self.table.name}. Add data below the header."
            )
        if spool and not all(copies):
            self.notes.append(_no_room(sum(copy is None for copy in copies) / len(copies)))
        sources = [copy or piece for copy, piece in zip(copies, pieces, strict=True)]
        return _placed(survey, sources, len(readings) < every)

    def resurvey(self, earlier: Surveyed, readings: Readings, rule: RowRule) -> Surveyed:
        """Survey the same rows under another rule, without parsing them again."""
        sources = [part.source for part in earlier.parts]
        work = partial(_resurvey, readings, rule)
        first, *others = locating(self.table, self.runner.map(work, sources))
        for other in others:
            first.merge(other)
        return _placed(first, sources, False)


def _no_room(share: float) -> Note:
    message = (
        f"There was no temporary space for {max(share, 0.01):.0%} of the parsed rows, so each pass "
        "parsed them again. For a quicker fit, set TMPDIR to a folder with more room."
    )
    return Note("spool", None, message)


def _placed(survey: Survey, sources: list[Source], trusted: bool) -> Surveyed:
    starts = accumulate(survey.heights[:-1], initial=0)
    return Surveyed(survey, [Part(*pair) for pair in zip(sources, starts, strict=True)], trusted)


def _survey(
    readings: Readings, rule: RowRule, spool: Keeper | None, source: Source
) -> tuple[int, tuple[Survey, Source | None]]:
    batch = source.read(readings)
    survey = survey_batch(batch, readings, rule)
    return len(batch), (survey, spool.keep(batch, source) if spool else None)


def _resurvey(readings: Readings, rule: RowRule, source: Source) -> tuple[int, Survey]:
    height, (survey, _) = _survey(readings, rule, None, source)
    return height, survey


def _doubtful_columns(first: Source, readings: Readings, rule: RowRule) -> Readings:
    """The columns that the first rows do not show to be plain, complete numbers."""
    names = [name for name, reading in readings.items() if reading.kind == "number"]
    if not names:
        return readings
    batch = first.read({name: readings[name] for name in names})
    # One at a time each column is a view, where all together would be a copy of a long piece.
    groups = [[name] for name in names] if len(batch) > _SHORT_ROWS else [names]
    head = np.hstack([batch.numbers(group)[:_FIRST_ROWS] for group in groups])
    if not len(head) or not np.isfinite(head).all():
        return readings
    doubtful = {*readings.keys() - set(names), *rising_columns(names, head), *rule.required}
    if rule.weights:
        doubtful.add(rule.weights)
    if doubtful or is_binary(head[:, names.index(rule.target)]):
        doubtful.add(rule.target)
    return {name: reading for name, reading in readings.items() if name in doubtful}
