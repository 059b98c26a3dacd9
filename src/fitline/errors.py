"""The one error that users see, and the phrases that messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class FitlineError(ValueError):
    """A mistake in the input or the options. The message gives the cause, then the remedy."""


class TooFewRowsError(FitlineError):
    """There are more terms than rows, and no penalty to choose among the perfect fits."""


def capitalized(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the case of names and initials alone."""
    return text[:1].upper() + text[1:]


def quoted(text: object, longest: int = 60) -> str:
    """A user's name or value as a message shows it."""
    shown = str(text)
    return f"'{shown}'" if len(shown) <= longest else f"'{shown[:longest]}…'"


def listed(names: Iterable[object], most: int = 8) -> str:
    """Quoted names in a sentence: 'a', 'b' and 3 more."""
    every = list(names)
    shown = [quoted(name) for name in every[:most]]
    if len(every) > most:
        shown.append(f"{len(every) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def suggestion(name: object, choices: Iterable[str]) -> str:
    """A sentence that offers the closest choice, or lists them all."""
    known = list(choices)
    folded = {choice.casefold(): choice for choice in known}
    close = get_close_matches(str(name).casefold(), folded, n=1, cutoff=0.5)
    if close:
        return f"Did you mean {quoted(folded[close[0]])}?"
    return f"Choose from {listed(known, 12)}."
