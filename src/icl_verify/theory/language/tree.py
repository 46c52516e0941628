"""A formula as it was typed. Nothing in it has been worked out, so it has lost no domain."""

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Number:
    digits: str


@dataclass(frozen=True)
class Name:
    word: str


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple["Node", ...]


@dataclass(frozen=True)
class Power:
    base: "Node"
    exponent: "Node"


@dataclass(frozen=True)
class Product:
    factors: tuple[tuple[int, "Node"], ...]  # each with its power, 1 or -1


@dataclass(frozen=True)
class Sum:
    terms: tuple[tuple[int, "Node"], ...]  # each with its sign


Node = Number | Name | Call | Power | Product | Sum


@dataclass(frozen=True)
class Comparison:
    lhs: Node
    relation: str  # in ASCII
    rhs: Node


@dataclass(frozen=True)
class Definition:
    name: str
    parameters: tuple[str, ...]
    body: Node


@dataclass(frozen=True)
class Typed:
    names: tuple[str, ...]
    kind: str


def parts(node: Node) -> Iterator[Node]:
    """The node, and all that is in it."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        match node:
            case Call(arguments=inner):
                waiting += inner
            case Power(base, exponent):
                waiting += base, exponent
            case Product(pairs) | Sum(pairs):
                waiting += (inner for _, inner in pairs)
