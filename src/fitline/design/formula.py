"""What a formula means: R's algebra of terms, over a fixed list of functions."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from fitline import limits
from fitline.design.syntax import Node, parse
from fitline.design.terms import FUNCTIONS, INVERSES, Call, Column, Expression, Target, columns_of
from fitline.errors import FitlineError, listed, quoted, suggestion
from fitline.tables import match_column

_LONGEST_TERM = 200  # operations; the saved model nests once for each


@dataclass(frozen=True)
class Factor:
    """A column, or arithmetic on columns."""

    expression: Expression
    name: str = field(compare=False)

    @property
    def column(self) -> str | None:
        return self.expression.name if isinstance(self.expression, Column) else None


# A main effect has one factor, an interaction has several, and the intercept has none.
Effect = tuple[Factor, ...]
_Effects = dict[frozenset[Factor], Effect]  # a set that keeps its order
_INTERCEPT: frozenset[Factor] = frozenset()


@dataclass(frozen=True)
class Formula:
    target: Target
    effects: tuple[Effect, ...]  # main effects first, as in R
    intercept: bool
    columns: tuple[str, ...]
    named: tuple[str, ...]  # the columns that did not only come in through the dot
    categorical: tuple[str, ...]


def read_formula(
    text: str, target: str | None, columns: list[str], set_aside: Collection[str | None]
) -> Formula:
    """The dot stands for every column but the target and those that are set aside."""
    left, right = parse(text)
    aim = _target(left, target, columns)
    reader = _Reader(columns, [c for c in columns if c != aim.column and c not in set_aside])
    found = reader.effects(right, start={_INTERCEPT: ()})
    effects = tuple(sorted(filter(None, found.values()), key=len))
    if not effects and _INTERCEPT not in found:
        raise FitlineError("The formula has no terms and no intercept. Name a column after the ~.")
    used = dict.fromkeys(c for effect in effects for v in effect for c in columns_of(v.expression))
    if both := reader.as_category & reader.as_typed & used.keys():
        raise FitlineError(
            f"The formula has {listed(sorted(both))} both inside C() and outside it. Choose one."
        )
    named = tuple(c for c in used if c in reader.as_category or c in reader.as_typed)
    categorical = tuple(c for c in used if c in reader.as_category)
    return Formula(aim, effects, _INTERCEPT in found, tuple(used), named, categorical)


def _target(left: Node | None, given: str | None, columns: list[str]) -> Target:
    if left is None:
        if given is None:
            raise FitlineError("The formula has no target. Name it before the ~.")
        return Target(given)
    transform: Any = left.value if left.kind == "call" else None
    inner = left.parts[0] if transform else left
    if inner.kind != "name" or transform not in (None, *INVERSES):
        raise FitlineError(
            f"The target {quoted(left.text)} cannot be turned back into its own units. Name one "
            f"column, alone or inside {', '.join(INVERSES)}. A name with signs needs back quotes."
        )
    target = Target(match_column(inner.value, columns), transform)
    if given not in (None, target.column):
        raise FitlineError(
            f"The formula predicts {quoted(target.column)}, but --target is {quoted(given)}. "
            "Leave --target out."
        )
    return target


class _Reader:
    def __init__(self, columns: list[str], others: list[str]) -> None:
        self.columns, self.known, self.others = columns, set(columns), others
        self.as_category: set[str] = set()
        self.as_typed: set[str] = set()

    def effects(self, node: Node, start: _Effects | None = None) -> _Effects:
        """The effects of a sum. Only the outermost starts with an intercept, or can have one."""
        found = dict(start or {})
        is_sum = node.kind == "chain" and node.signs[0] in "+-"
        pairs = zip(("+", *node.signs), node.parts, strict=True) if is_sum else [("+", node)]
        for sign, part in pairs:
            adds = sign == "+"
            if part.kind == "minus":
                adds, part = not adds, part.parts[0]
            if start and part.kind == "number" and float(part.value) in (0, 1):
                adds, more = adds == bool(float(part.value)), start
            else:
                more = self._product(part)
            if adds:
                found.update((key, effect) for key, effect in more.items() if key not in found)
            for key in () if adds else more:
                found.pop(key, None)
        return found

    def _product(self, node: Node) -> _Effects:
        if node.kind == "dot":
            return _as_effects((Factor(Column(name), name),) for name in self.others)
        if node.kind != "chain" or (node.signs == ("^",) and _is_single(node.parts[0])):
            return _as_effects([(self._factor(node),)])
        if node.signs[0] in "+-":
            return self.effects(node)
        if "/" in node.signs:
            raise FitlineError(f"To divide in a formula, write I({node.text}).")
        found = self.effects(node.parts[0])
        if node.signs == ("^",):
            return _crossed_with_itself(found, node.parts[1])
        for sign, part in zip(node.signs, node.parts[1:], strict=True):
            more = self.effects(part)
            found = {**found, **more, **_cross(found, more)} if sign == "*" else _cross(found, more)
        return found

    def _factor(self, node: Node) -> Factor:
        if node.kind == "call" and node.value == "C":
            if node.parts[0].kind != "name":
                raise FitlineError(f"{quoted(node.text)} must hold one column's name and no more.")
            self.as_category.add(name := self._column(node.parts[0]))
            return Factor(Column(name), name)
        if _operations(node) > _LONGEST_TERM:
            raise FitlineError(f"{quoted(node.text)} has over {_LONGEST_TERM} parts. Shorten it.")
        expression = self._expression(node)
        if not any(columns_of(expression)):
            raise FitlineError(
                f"The formula's term {quoted(node.text)} names no column. Leave it out, or put it "
                "in back quotes if it is a name. For arithmetic, write I(2 * area)."
            )
        # R reads x^2 as x, which nobody means.
        label = f"I({node.text})" if node.kind == "chain" else node.text
        return Factor(expression, expression.name if isinstance(expression, Column) else label)

    def _column(self, node: Node) -> str:
        return node.value if node.value in self.known else match_column(node.value, self.columns)

    def _expression(self, node: Node) -> Expression:
        if node.kind == "name":
            self.as_typed.add(name := self._column(node))
            return Column(name)
        if node.kind == "number" and math.isfinite(float(node.value)):
            return float(node.value)
        if node.kind in ("dot", "number") or ":" in node.signs:
            raise FitlineError(f"{quoted(node.text)} cannot be part of arithmetic. Rewrite it.")
        if node.kind == "call" and node.value not in ("I", *FUNCTIONS):
            hint = suggestion(node.value, ["I", *FUNCTIONS])
            raise FitlineError(
                f"A formula has no function {quoted(node.value)} here. {hint} A column's name "
                "with brackets needs back quotes."
            )
        result, *others = map(self._expression, node.parts)
        if node.kind == "minus":
            return Call("-", (0.0, result))
        if node.kind == "call" and node.value != "I":
            return Call(node.value, (result,))
        for sign, other in zip(node.signs, others, strict=True):
            result = Call(sign, (result, other))
        return result


def _is_single(node: Node) -> bool:
    return node.kind in ("name", "call", "number")


def _operations(node: Node) -> int:
    return 1 + sum(map(_operations, node.parts))


def _as_effects(effects: Iterable[Effect]) -> _Effects:
    found: _Effects = {}
    for effect in effects:
        found.setdefault(frozenset(effect), effect)
        if len(found) > limits.TERMS:
            raise FitlineError(f"The formula has over {limits.TERMS:,} terms. Cross fewer columns.")
    return found


def _cross(left: _Effects, right: _Effects) -> _Effects:
    return _as_effects(tuple(dict.fromkeys(a + b)) for a in left.values() for b in right.values())


def _crossed_with_itself(effects: _Effects, order: Node) -> _Effects:
    """`(a + b + c)^2` is each column and each pair."""
    if order.kind != "number" or float(order.value) not in range(1, limits.DEGREE + 1):
        raise FitlineError(
            f"Terms are crossed to a whole order from 1 to {limits.DEGREE}, not "
            f"{quoted(order.text)}. For the power of a sum, write I((a + b)^2)."
        )
    found = effects
    for _ in range(int(float(order.value)) - 1):
        found = {**found, **_cross(found, effects)}
    return found
