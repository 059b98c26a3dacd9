"""What a path stands for, and what kind of table each file holds."""

import glob
import gzip
import shutil
import sys
import zlib
from pathlib import Path
from typing import BinaryIO

from fitline.errors import FitlineError, quoted, suggestion
from fitline.tables.formats.delimited import DelimitedTable
from fitline.tables.formats.folders import FolderTable
from fitline.tables.formats.parquet import ParquetFile, ParquetTable
from fitline.tables.formats.text_pieces import unreadable
from fitline.tables.formats.workbooks import WorkbookTable
from fitline.tables.options import refuse_options
from fitline.tables.scratch import Scratch
from fitline.tables.settling import SettlingTable
from fitline.tables.table import ReadOptions

_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".parquet", ".pq", ".xlsx", ".xlsm", ".xls"}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PACKED = (b"\x1f\x8b", b"BZh9", b"\xfd7zX", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!")


def open_path(written: str, options: ReadOptions, name: str | None = None) -> SettlingTable:
    scratch = Scratch()
    try:
        if written == "-":
            return _open_file(_copy(sys.stdin.buffer, scratch), "standard input", options, scratch)
        path = Path(written).expanduser()
        if path.exists() and not path.is_dir():
            return _open_file(path.absolute(), name or path.name, options, scratch)
        files = _files_in(path) if path.is_dir() and written else _files_matching(written)
        names = _short_names(files)
        tables = (
            _open_file(file.absolute(), short, options, scratch, _is_partitioned(file, path))
            for file, short in zip(files, names, strict=True)
        )
        return FolderTable(written, tables, scratch)
    except BaseException as error:
        scratch.close()
        if isinstance(error, OSError):
            raise unreadable(error.filename or written, error) from None
        raise


def _open_file(
    path: Path, name: str, options: ReadOptions, scratch: Scratch, partitioned: bool = False
) -> SettlingTable:
    """A file's first bytes say what it is, whatever its name."""
    if not path.is_file():  # a pipe can be read only once
        with path.open("rb") as stream:
            path = _copy(stream, scratch)
    if _first_bytes(path).startswith(b"\x1f\x8b"):
        path = _unzipped(path, name, scratch)
    magic = _first_bytes(path)
    if magic.startswith(_PACKED):
        raise FitlineError(f"{name} is compressed in a way that fitline does not read. Unpack it.")
    if magic == b"PAR1":
        refuse_options(options, f"{name}, a Parquet file", "sheet", "encoding", "delimiter")
        return ParquetTable(ParquetFile(path, name, partitioned), options, scratch)
    if magic in _WORKBOOKS:
        refuse_options(options, f"{name}, a workbook", "encoding", "delimiter")
        return WorkbookTable(path, name, options)
    refuse_options(options, f"{name}, which is not a workbook", "sheet")
    return DelimitedTable(path, name, options, scratch)


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(4)


def _copy(stream: BinaryIO, scratch: Scratch) -> Path:
    with scratch.new_file() as copy:
        shutil.copyfileobj(stream, copy, 1 << 20)
    return Path(copy.name)


def _unzipped(path: Path, name: str, scratch: Scratch) -> Path:
    with gzip.open(path) as stream, scratch.new_file() as copy:
        try:
            shutil.copyfileobj(stream, copy, 1 << 20)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise FitlineError(
                f"The gzip file {name} is damaged or cut short. Get it again."
            ) from None
    return Path(copy.name)


def _is_table(path: Path) -> bool:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return suffix in _SUFFIXES and path.is_file()


def _is_hidden(part: str) -> bool:
    return part.startswith((".", "_", "~$"))  # also Spark's markers and Excel's locks


def _files_in(folder: Path) -> list[Path]:
    """The tables in a folder, and in the folders of a partitioned data set within it."""
    files = []
    for path in sorted(folder.iterdir()):
        if path.is_dir() and "=" in path.name:
            files += [file for file in sorted(path.rglob("*")) if _is_table(file)]
        elif _is_table(path):
            files.append(path)
    files = [file for file in files if not any(map(_is_hidden, file.relative_to(folder).parts))]
    # Beside other tables, a .txt file is a description of them.
    files = [file for file in files if file.suffix.lower() != ".txt"] or files
    if not files:
        raise FitlineError(
            f"The folder {folder} holds no CSV, Excel or Parquet file. "
            "Name a file, or a pattern such as 'data/**/*.csv'."
        )
    return files


def _is_partitioned(file: Path, folder: Path) -> bool:
    return file.parent != folder and "=" in file.parent.name


def _files_matching(pattern: str) -> list[Path]:
    path = Path(pattern).expanduser()
    matches = map(Path, sorted(glob.glob(str(path), recursive=True)))  # noqa: PTH207
    if files := [match for match in matches if match.is_file()]:
        return files
    if any(sign in pattern for sign in "*?["):
        raise FitlineError(f"No file matches {quoted(pattern, 200)}. Check the pattern.")
    nearby = [p.name for p in path.parent.iterdir() if _is_table(p)] if path.parent.is_dir() else []
    remedy = suggestion(path.name, sorted(nearby)) if nearby else "Check the path."
    raise FitlineError(f"There is no file {quoted(pattern, 200)}. {remedy}")


def _short_names(files: list[Path]) -> list[str]:
    names = [file.name for file in files]
    return names if len(set(names)) == len(names) else [str(file) for file in files]
