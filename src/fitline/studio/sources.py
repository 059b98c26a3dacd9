"""The table that the studio has open: a file that it was given, an upload, or a lesson's rows."""

import math
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from fitline.fitting.options import read_options
from fitline.studio.columns import Profile, profile
from fitline.tables import Table, open_table
from fitline.tables.scratch import Scratch

if TYPE_CHECKING:
    from fitline.lessons import Lesson

_ids = count(1)


@dataclass(frozen=True)
class File:
    name: str  # as a command would spell it
    path: str
    folder: Scratch | None = None  # holds our copy, for as long as this is kept
    most_cells: float = math.inf

    @staticmethod
    def blank(name: str, most_cells: float = math.inf) -> "File":
        """A private place to copy a file to. Its path owes nothing to the name."""
        folder = Scratch()
        with folder.new_file() as empty:
            return File(name, empty.name, folder, most_cells)

    @staticmethod
    def given(data: str) -> "File":
        """The DATA of a command. A pipe is copied, since every run reads the table afresh."""
        if data != "-" and not Path(data).is_fifo():
            return File(data, data)
        file = File.blank(data)
        pipe = sys.stdin.buffer if data == "-" else Path(data).open("rb")  # noqa: SIM115
        with pipe, Path(file.path).open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
        return file

    @staticmethod
    def of_lesson(lesson: "Lesson") -> "File":
        file, (x, y) = File.blank(f"{lesson.name}.csv"), lesson.rows
        columns = dict(zip((*lesson.features, lesson.target), (*x.T, y), strict=True))
        pl.DataFrame(columns).write_csv(file.path)
        return file

    def open(self, reading: Mapping[str, Any]) -> Table:
        name = "standard input" if self.name == "-" else self.name if self.folder else None
        return open_table(self.path, read_options(reading), name=name)


@dataclass(frozen=True, eq=False)
class Source:
    file: File
    reading: Mapping[str, Any]
    profile: Profile
    lesson: "Lesson | None" = None
    id: int = field(default_factory=lambda: next(_ids))

    @staticmethod
    def read(file: File, reading: Mapping[str, Any], lesson: "Lesson | None" = None) -> "Source":
        with file.open(reading) as table:
            return Source(file, reading, profile(table, file.most_cells), lesson)
