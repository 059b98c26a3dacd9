"""One run's settings: from the form to options, and back to a form, a label and a command."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec import Struct

from fitline.design.plan import make_plan
from fitline.errors import FitlineError, quoted
from fitline.fitting.options import KEYWORDS, Options, flag, parse_options
from fitline.fitting.rules import check_rules
from fitline.studio import limits
from fitline.studio.columns import Profile
from fitline.studio.form import as_text, keywords_in, read_values

_FORM_GROUPS = ("model", "descent", "more")
_LABELS = {
    "lr": "rate {}",
    "batch_size": "batch {}",
    "epochs": "{} epochs",
    "hidden": "layers {}",
    "no_scale": "unscaled",
    "no_intercept": "no intercept",
    **dict.fromkeys(("optimizer", "loss", "penalty", "activation", "formula", "errors"), "{}"),
}


class Form(Struct, frozen=True, forbid_unknown_fields=True):
    target: str
    features: list[str]
    values: dict[str, str] = {}


@dataclass(frozen=True)
class Settings:
    target: str | None
    keywords: Mapping[str, Any]  # of `fitline.fit`: only those that are set

    @cached_property
    def options(self) -> Options:
        options = parse_options(self.keywords)
        check_rules(options)
        return options

    def exact(self) -> "Settings":
        """The same problem, solved exactly."""
        left_out = {*keywords_in("descent"), "cv"}
        kept = {k: value for k, value in self.keywords.items() if k not in left_out}
        return Settings(self.target, {"penalty": "none", **kept})

    @property
    def label(self) -> str:
        shown = keywords_in(*_FORM_GROUPS)
        parts = [
            _LABELS.get(k, k.replace("_", " ") + " {}").format(as_text(self.keywords[k]))
            for k in sorted(self.keywords.keys() & shown, key=_label_order)
            if (k, self.keywords[k]) != ("penalty", "none")
        ]
        return " · ".join(parts if self.options.descent else ["exact", *parts])

    def command(self, data: str) -> str:
        words = ["fitline", "fit", f"./{data}" if data.startswith("-") and data != "-" else data]
        given = {"target": self.target, **self.keywords}
        for keyword in ("target", *KEYWORDS):
            if given.get(keyword) is not None:
                words += _arguments(flag(keyword), given[keyword])
        return shlex.join(words)

    def form(self, profile: Profile) -> Form:
        names = [column.name for column in profile.columns]
        plan = make_plan(names, self.target, self.options.columns, None)
        skipped = {column.name for column in profile.columns if column.unusable} - plan.named
        shown = self.keywords.keys() & keywords_in(*_FORM_GROUPS)
        values = {keyword: as_text(self.keywords[keyword]) for keyword in shown}
        if self.options.descent:
            values["optimizer"] = self.options.descent.optimizer
        return Form(plan.target.column, [n for n in plan.features if n not in skipped], values)


def from_form(form: Form, profile: Profile, reading: Mapping[str, Any]) -> Settings:
    keywords = {**reading, **read_values(form.values, *_FORM_GROUPS)}
    if "formula" in keywords:
        settings = Settings(None, keywords)
    else:
        set_aside = {form.target, keywords.get("weights"), keywords.get("cluster")}
        settings = Settings(form.target, keywords | _column_choice(form, profile, set_aside))
    descent = settings.options.descent
    hidden = descent.hidden if descent else ()
    if len(hidden) > limits.LAYERS or max(hidden, default=0) > limits.WIDTH:
        raise FitlineError(
            f"--hidden may have up to {limits.LAYERS} layers of {limits.WIDTH:,} units in the "
            "studio. Use fewer, or use `fitline fit`."
        )
    return settings


def _column_choice(form: Form, profile: Profile, set_aside: set[Any]) -> dict[str, list[str]]:
    """The ticked features as the shorter of --drop and --features."""
    columns = {column.name: column for column in profile.columns}
    for name in sorted({form.target, *form.features} - columns.keys()):
        raise FitlineError(f"The table has no column {quoted(name)}. Choose another.")
    ticked = set(form.features) - set_aside
    if not ticked:
        raise FitlineError(
            f"There is nothing to predict {quoted(form.target)} from. Tick a feature."
        )
    dropped = [name for name in columns if name not in ticked | set_aside]
    if len(dropped) >= len(ticked) or any(columns[name].unusable for name in ticked):
        return {"features": [name for name in columns if name in ticked]}
    return {"drop": dropped} if dropped else {}


def _label_order(keyword: str) -> tuple[bool, int]:
    return keyword not in keywords_in("descent"), KEYWORDS.index(keyword)


def _arguments(option: str, value: Any) -> Iterator[str]:
    if value is True:
        yield option
        return
    # A name with a comma in it is kept whole only if it has the option to itself.
    apart = isinstance(value, list) and any(sign in str(n) for n in value for sign in ",，")
    for text in value if apart else [as_text(value)]:
        yield from [f"{option}={text}"] if text.startswith("-") else [option, text]
