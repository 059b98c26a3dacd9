"""Dates and times in their usual spellings. A time with an offset becomes UTC."""

import re
from collections.abc import Collection
from typing import NamedTuple

import polars as pl

from fitline.errors import FitlineError, quoted
from fitline.tables.meaning.cells import Misfit, distinct, is_missing
from fitline.tables.table import Reading

MOMENT = pl.Datetime("us")
SERIAL = "serial"
MONTH = "month"  # 202401 or 2024.01
_YEAR_AND_MONTH = r"^((?:19|20)[0-9]{2})(?:\.?(0[1-9]|1[0-2])|\.1)$"
EITHER = "either"  # each date so far is like 01/01/2024
_SERIAL_DAYS = (10_000, 80_000)  # 1927 to 2119, so that a bare year is not taken for one
_DAYS_BEFORE_1970 = 25_569

_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:tember|t)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_DAY = "mon|tue|wed|thu|fri|sat|sun"
_WEEKDAY = rf"(?:(?P<A>{_DAY}|[a-z]{{3,6}}day),? )?"
_TIME = (
    r"(?:(?:T|,? +)(?P<H>\d\d?):(?P<M>\d\d)(?::(?P<S>\d\d)(?P<f>\.\d+)?)?"
    r"(?: ?(?P<p>[ap]m))?(?: ?(?P<z>Z|[-+]\d\d(?::?\d\d)?)| UTC| GMT)?)?"
)
_YEAR = r"(?P<Y>[12]\d{3})"
_ANY_YEAR = rf"(?:{_YEAR}|(?P<y>\d\d))"
# Each named group is the strptime field of that letter; `one` and `two` are a day and a month.
_SHAPES = (
    rf"{_YEAR}([-/.])(?P<m>\d\d?)\2(?P<d>\d\d?)",
    rf"(?P<one>\d\d?)([-/])(?P<two>\d\d?)\2{_ANY_YEAR}",
    rf"(?P<one>\d\d?)\. ?(?P<two>\d\d?)\. ?{_YEAR}",
    r"(?P<one>\d\d)\.(?P<two>\d\d)\.(?P<y>\d\d)",
    rf"{_WEEKDAY}(?P<d>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<B>{_MONTH})\.?,?[-/ ]?{_ANY_YEAR}",
    rf"{_WEEKDAY}(?P<B>{_MONTH})\.?[- ](?P<d>\d\d?)(?:st|nd|rd|th)?,?[- ]{_YEAR}",
    rf"{_YEAR}[-/ ](?P<B>{_MONTH})[-/ ](?P<d>\d\d?)",
    rf"{_YEAR}[年년] ?(?P<m>\d\d?)[月월] ?(?:(?P<d>\d\d?)[日号일]?)?",
    r"(?P<Y>(?:19|20)\d\d)[-/](?P<m>\d\d)",
    r"(?P<m>\d\d)/(?P<Y>(?:19|20)\d\d)",
    rf"(?P<B>{_MONTH})[- ]{_YEAR}",
    r"(?P<Y>(?:19|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)",
)
_MAY_BE_DATE = re.compile(rf"(?i)(?=\d|{_MONTH}|{_DAY})(?=.*\d\d).{{6,50}}").fullmatch
FORMAT_EXAMPLES = "Write '%Y-%m-%d' for 2024-01-31, or '%d/%m/%Y' for 31/01/2024."
_FIELDS = {"f": "%.f", "z": "%#z"}


class Date(NamedTuple):
    formats: dict[str, str]  # for each order of day and month that makes sense; "" if it is plain
    is_ambiguous: bool

    @property
    def only_order(self) -> str:
        return next(iter(self.formats)) if len(self.formats) == 1 else ""

    def format(self, order: str) -> str | None:
        if order == EITHER and len(self.formats) == 2:
            return self.formats["dmy"]
        return self.formats.get(order) or self.formats.get("")


def spelled_date(cell: str) -> Date | None:
    if not _MAY_BE_DATE(cell):
        return None
    matches = (re.fullmatch(shape + _TIME, cell, re.IGNORECASE | re.ASCII) for shape in _SHAPES)
    match = next(filter(None, matches), None)
    if match is None:
        return None
    fields = {name: text for name, text in match.groupdict().items() if text}
    if "one" not in fields:
        is_real = _is_day(int(fields.get("d", 1)), int(fields.get("m", 1)))
        return Date({"": _format(match, {})}, False) if is_real else None
    one, two = int(fields["one"]), int(fields["two"])
    formats = {}
    if _is_day(one, two):
        formats["dmy"] = _format(match, {"one": "%d", "two": "%m"})
    if _is_day(two, one):
        formats["mdy"] = _format(match, {"one": "%m", "two": "%d"})
    return Date(formats, len(formats) == 2 and one != two) if formats else None


def _is_day(day: int, month: int) -> bool:
    return 1 <= day <= 31 and 1 <= month <= 12


def _format(match: re.Match[str], roles: dict[str, str]) -> str:
    roles = _FIELDS | roles | ({"H": "%I"} if match["p"] else {})
    if match.groupdict().get("B", "").lower() == "sept":
        roles["B"] = "%b" + match["B"][-1]
    parts, end = [], 0
    for name, text in match.groupdict().items():
        if text:
            parts += [match.string[end : match.start(name)], roles.get(name, f"%{name}")]
            end = match.end(name)
    return "".join(parts) + match.string[end:]


def is_serial(cell: str) -> bool:
    return (
        bool(re.fullmatch(r"\d{5}(\.\d+)?", cell))
        and _SERIAL_DAYS[0] <= float(cell) <= _SERIAL_DAYS[1]
    )


def are_months(cells: Collection[str], were_floats: bool) -> bool:
    """A float drops the zero of 2024.10. Typed as 2024.1, it could as well be January."""
    if not cells or not all(re.match(_YEAR_AND_MONTH, cell) for cell in cells):
        return False
    is_padded = were_floats or any(".0" in cell for cell in cells)
    return is_padded or not any(cell.endswith(".1") for cell in cells)


def parsed(cells: pl.Series, form: str) -> pl.Series:
    """The cells that are written in this format, and null for the others."""
    if "%m" in form and not re.search("%[-_0]?[dej]", form):  # polars seldom supplies the day
        cells, form = cells + " 1", form + " %d"
    try:
        moments = cells.str.to_datetime(form, time_unit="us", strict=False)
    except pl.exceptions.PolarsError:
        raise FitlineError(
            f"--date-format {quoted(form)} is not a format of dates. {FORMAT_EXAMPLES}"
        ) from None
    moments = as_moments(moments)
    too_early = moments.dt.year() < 1000  # %Y takes a year of two digits at its word
    return moments.set(too_early, None) if too_early.any() else moments


def as_moments(dates: pl.Series) -> pl.Series:
    if getattr(dates.dtype, "time_zone", None):
        dates = dates.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return dates.cast(MOMENT)


def to_dates(cells: pl.Series, reading: Reading) -> pl.Series:
    """Reads all the cells that are written like the first unread one, until none is left."""
    cells = cells.str.strip_chars()
    if reading.date_order == SERIAL:
        moments = _from_serials(cells)
    elif reading.date_order == MONTH:
        months = cells.set(~cells.str.contains(_YEAR_AND_MONTH), None)
        digits = months.str.replace(".", "", literal=True).str.pad_end(6, "0")
        moments = parsed(digits + "01", "%Y%m%d")
    elif reading.date_format:
        moments = parsed(cells, reading.date_format)
    else:
        moments = pl.Series(cells.name, dtype=MOMENT).extend_constant(None, len(cells))
    tried: set[str | None] = {None}
    while moments.null_count() > cells.null_count():
        unread = cells.filter(moments.is_null()).drop_nulls()
        first = unread[0]
        if is_missing(first):
            cells = cells.set(cells == first, None)
            continue
        date = spelled_date(first)
        form = date.format(reading.date_order) if date else None
        if form is None or form in tried:
            raise Misfit(distinct(unread))
        tried.add(form)
        found = parsed(cells, form)
        if reading.date_order == EITHER and date and len(date.formats) == 2:
            found = found.set(found.dt.day() != found.dt.month(), None)
        moments = moments.fill_null(found)
    return moments


def _from_serials(cells: pl.Series) -> pl.Series:
    days = cells.cast(pl.Float64, strict=False)
    days = days.set(~days.is_between(*_SERIAL_DAYS), None)
    milliseconds = ((days - _DAYS_BEFORE_1970) * 86_400_000).round().cast(pl.Int64)
    return (milliseconds * 1000).cast(MOMENT)


def date_text(moments: pl.Series) -> pl.Series:
    return moments.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
