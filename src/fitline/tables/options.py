"""Checking the reading options, once."""

from dataclasses import replace

from fitline.errors import FitlineError, quoted
from fitline.tables.formats.decoding import checked_encoding
from fitline.tables.table import ReadOptions

_SIGNS = {"\\t": "\t", "tab": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_SIGNS |= {"point": ".", "dot": "."}


def checked_options(options: ReadOptions) -> ReadOptions:
    delimiter, decimal = (
        None if sign is None else _SIGNS.get(str(sign).lower(), str(sign))
        for sign in (options.delimiter, options.decimal)
    )
    if delimiter is not None and not (
        len(delimiter) == 1 and delimiter.isascii() and delimiter not in '"\r\n'
    ):
        raise FitlineError(
            f"--delimiter {quoted(delimiter)} cannot separate cells. "
            "Give one ASCII character, such as ';', or the word tab."
        )
    if decimal not in (None, ".", ","):
        raise FitlineError(f"--decimal {quoted(decimal)} is not a decimal mark. Give '.' or ','.")
    if options.encoding is not None:
        checked_encoding(options.encoding)
    sheet = None if options.sheet is None else str(options.sheet)
    return replace(options, sheet=sheet, delimiter=delimiter, decimal=decimal)


def refuse_options(options: ReadOptions, source: str, *names: str) -> None:
    for name in names:
        if getattr(options, name) is not None:
            raise FitlineError(f"--{name} does not apply to {source}. Leave it out.")
