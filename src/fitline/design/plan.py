"""From the user's choices and a table's header: which columns play which part."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from fitline.design.formula import Formula, read_formula
from fitline.design.terms import Target
from fitline.errors import FitlineError, quoted
from fitline.tables import Kind, match_column


@dataclass(frozen=True)
class ColumnOptions:
    features: tuple[str, ...] | None = None
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    formula: str | None = None
    degree: int = 1
    intercept: bool = True
    weights: str | None = None
    missing: str = "fill"
    cluster: str | None = None
    order_by: str | None = None

    @property
    def chooses_terms(self) -> bool:
        return bool(self.features or self.formula or self.degree > 1 or not self.intercept)


@dataclass(frozen=True)
class Plan:
    options: ColumnOptions  # with each name as the table spells it
    target: Target
    features: tuple[str, ...]
    named: frozenset[str]  # the features that the user asked for by name
    kinds: dict[str, Kind | None]  # every column to read, with the kind that it must have
    formula: Formula | None = None


def make_plan(
    columns: list[str], target: str | None, options: ColumnOptions, target_kind: Kind | None
) -> Plan:
    options = _spelled_as(columns, options)
    target = None if target is None else match_column(target, columns)
    set_aside = {*options.drop, options.weights, options.cluster}
    formula = None
    if options.formula is not None:
        formula = read_formula(options.formula, target, columns, set_aside)
        aim, features, named = formula.target, formula.columns, formula.named
        options = replace(
            options,
            intercept=options.intercept and formula.intercept,
            categorical=(*options.categorical, *formula.categorical),
        )
    elif target is None:
        raise FitlineError("Name the column to predict with --target, or give a --formula.")
    else:
        aim, named = Target(target), options.features or ()
        features = named or tuple(c for c in columns if c != target and c not in set_aside)
    _check_roles(aim.column, features, options)

    wanted = {*features, aim.column, options.weights, options.cluster, options.order_by}
    kinds: dict[str, Kind | None] = {name: None for name in columns if name in wanted}
    kinds[aim.column] = "number" if aim.transform else target_kind
    if kinds[aim.column] == "number" and aim.column in options.categorical:
        raise FitlineError(
            f"--categorical makes classes of the target {quoted(aim.column)}, but "
            f"{'the formula' if aim.transform else '--loss'} needs numbers. Leave one out."
        )
    kinds.update(dict.fromkeys(options.categorical, "category"))
    if options.cluster not in (None, *features, aim.column, options.order_by):
        kinds[str(options.cluster)] = "category"  # a long code would not survive as a float
    if options.weights:
        kinds[options.weights] = "number"
    chosen = set(features)
    in_order = tuple(name for name in columns if name in chosen)
    return Plan(options, aim, in_order, frozenset((*named, *options.categorical)), kinds, formula)


def _spelled_as(columns: list[str], options: ColumnOptions) -> ColumnOptions:
    known = set(columns)

    def one(name: str | None) -> str | None:
        return None if name is None else match_column(name, columns)

    def many(names: Iterable[str]) -> tuple[str, ...]:
        # A list is split at commas only where it is not itself a column's name.
        parts = (p for n in names for p in ([n] if n in known else n.replace("，", ",").split(",")))
        return tuple(dict.fromkeys(p if p in known else match_column(p, columns) for p in parts))

    return replace(
        options,
        features=None if options.features is None else many(options.features),
        drop=many(options.drop),
        categorical=many(options.categorical),
        weights=one(options.weights),
        cluster=one(options.cluster),
        order_by=one(options.order_by),
    )


def _check_roles(target: str, features: tuple[str, ...], options: ColumnOptions) -> None:
    if target in (*features, *options.drop, options.weights):
        raise FitlineError(
            f"{quoted(target)} is the target, so it cannot also be a feature, a weight or dropped. "
            "Name it only once."
        )
    for name in options.drop:
        if name in features:
            raise FitlineError(f"{quoted(name)} is both a feature and dropped. Name it only once.")
    for name in options.categorical:
        if name != target and name not in features:
            raise FitlineError(
                f"--categorical names {quoted(name)}, which is not a feature. "
                "Add it to the features, or leave it out of --categorical."
            )
    if not features and options.formula is None:
        raise FitlineError(
            f"There is no column to predict {quoted(target)} from. "
            "Keep at least one more, and check that the file's delimiter was read right."
        )
