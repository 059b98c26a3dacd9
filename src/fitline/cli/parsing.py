"""From the words of a command line to a call. argparse does it, since it loads in no time."""

import argparse
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

from fitline.errors import FitlineError, capitalized, quoted, suggestion


@dataclass(frozen=True)
class Option:
    """A flag, or a positional argument. A positional one with its value in brackets is optional."""

    name: str
    value: str | None  # how the help names its value; None for a switch
    help: str
    kind: type = str  # `list` lets it be repeated


@dataclass(frozen=True)
class Command:
    """Its function takes each option as a keyword, and that function's docstring is its help."""

    function: Callable[..., None]
    sections: Mapping[str, Sequence[Option]]

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    def run(self, words: list[str]) -> None:
        options = [option for section in self.sections.values() for option in section]
        found, others = self._parser(options).parse_known_intermixed_args(words)
        for word in others:
            if word.startswith("-"):
                flags = (option.name for option in options if option.name.startswith("-"))
                hint = suggestion(flag := word.partition("=")[0], flags)
                raise FitlineError(f"fitline {self.name} has no option {quoted(flag)}. {hint}")
            raise FitlineError(
                f"There is no place for {quoted(word)}. A column's name follows an option, such as "
                "--target. Quote a glob or a name with spaces, and join a list with commas."
            )
        self.function(**vars(found))

    def _parser(self, options: list[Option]) -> argparse.ArgumentParser:
        about, heading, examples = self.description.partition("Examples:")
        places = " ".join(f"{o.value}" for o in options if not o.name.startswith("-"))
        parser = _Parser(
            f"fitline {self.name}",
            usage=f"%(prog)s {places} [options]",
            description=about,
            epilog=heading + examples,
            formatter_class=partial(argparse.RawDescriptionHelpFormatter, max_help_position=26),
            allow_abbrev=False,
            add_help=False,
        )
        parser.add_argument("-h", "--help", action="help", help=argparse.SUPPRESS)
        for title, section in self.sections.items():
            group = parser.add_argument_group(title)
            for option in section:
                group.add_argument(option.name, help=option.help.replace("%", "%%"), **_how(option))
        return parser


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise FitlineError(f"{capitalized(message)}. See {self.prog} --help.")


def _how(option: Option) -> dict[str, Any]:
    if option.value is None:
        return {"action": "store_true"}
    if option.value.startswith("["):
        return {"metavar": option.value[1:-1], "nargs": "?"}
    if option.kind is list:
        return {"metavar": option.value, "action": "append"}
    return {"metavar": option.value, "type": option.kind}
