"""A formula's text as a tree. Nothing here, or after it, runs any of that text as code."""

import re
from dataclasses import dataclass
from typing import Literal

from fitline.errors import FitlineError, quoted

# A Chinese keyboard types the wide forms.
_NARROW = str.maketrans("～＋－＊／：＾（）", "~+-*/:^()")
_SIGNS = re.escape("~+-*/:^()～＋－＊／：＾（）")
_WORD = rf"[^\s`{_SIGNS}]"
_TOKEN = re.compile(
    rf"\s*(?:`(?P<quoted>[^`]*)`"
    rf"|(?P<number>(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)(?!{_WORD})"
    rf"|(?P<name>{_WORD}+)|(?P<sign>\*\*|\S))"
)
_DEEPEST = 30


@dataclass(frozen=True)
class Node:
    """A chain is a run of one precedence, as in `a + b - c`: `signs` stand between its parts."""

    kind: Literal["name", "number", "dot", "call", "minus", "chain"]
    value: str  # a name, a number or a function
    text: str  # as it was typed, tidied
    parts: tuple["Node", ...] = ()
    signs: tuple[str, ...] = ()


def parse(text: str) -> tuple[Node | None, Node]:
    """The two sides of the tilde."""
    return _Parser(text).sides()


class _Parser:
    def __init__(self, text: str) -> None:
        found = (match for match in _TOKEN.finditer(text.rstrip()))
        self.tokens = [(kind := str(m.lastgroup), m[kind]) for m in found][::-1]
        self.depth = 0

    def sides(self) -> tuple[Node | None, Node]:
        left = None
        if not self.take("~"):
            left = self.sum()
            if not self.take("~"):
                raise self.expected("~, as in 'price ~ area + age',")
        right = self.sum()
        if self.tokens:
            raise self.expected("+ or another operator")
        return left, right

    def take(self, *signs: str) -> str | None:
        if self.tokens and self.tokens[-1][0] == "sign":
            sign = self.tokens[-1][1].translate(_NARROW).replace("**", "^")
            if sign in signs:
                self.tokens.pop()
                return sign
        return None

    def expected(self, what: str) -> FitlineError:
        if not self.tokens:
            return FitlineError(f"The formula needs {what} at its end. Complete it.")
        return FitlineError(
            f"The formula needs {what} before {quoted(self.tokens[-1][1])}. "
            "Put a name with spaces or signs in back quotes, as in `floor area`."
        )

    def sum(self, levels: tuple[str, ...] = ("+-", "*/", ":")) -> Node:
        if not levels:
            return self.signed()
        parts, signs = [self.sum(levels[1:])], []
        while sign := self.take(*levels[0]):
            signs.append(sign)
            parts.append(self.sum(levels[1:]))
        return _chain(parts, signs)

    def signed(self) -> Node:
        self.depth += 1
        if self.depth > _DEEPEST:
            raise FitlineError(f"The formula nests more than {_DEEPEST} deep. Simplify it.")
        if sign := self.take("-", "+"):
            node = self.signed()
            node = Node("minus", "", f"-{node.text}", (node,)) if sign == "-" else node
        else:
            node = self.atom()
            node = _chain([node, self.signed()], ["^"]) if self.take("^") else node
        self.depth -= 1
        return node

    def atom(self) -> Node:
        if self.take("("):
            inner = self.bracketed()
            return Node(inner.kind, inner.value, f"({inner.text})", inner.parts, inner.signs)
        if not self.tokens or self.tokens[-1][0] == "sign":
            raise self.expected("a column's name")
        kind, value = self.tokens.pop()
        if kind == "number":
            return Node("number", value, value)
        if kind == "name" and self.take("("):
            argument = self.bracketed()
            return Node("call", value, f"{value}({argument.text})", (argument,))
        return Node("dot" if (kind, value) == ("name", ".") else "name", value, value)

    def bracketed(self) -> Node:
        inner = self.sum()
        if not self.take(")"):
            raise self.expected("a closing bracket")
        return inner


def _chain(parts: list[Node], signs: list[str]) -> Node:
    if not signs:
        return parts[0]
    spaced = (sign if sign in "^:/" else f" {sign} " for sign in signs)
    text = parts[0].text + "".join(s + p.text for s, p in zip(spaced, parts[1:], strict=True))
    return Node("chain", "", text, tuple(parts), tuple(signs))
