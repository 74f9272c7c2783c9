"""The syntax tree of HCL."""

from __future__ import annotations

from msgspec import Struct

from analyzer.model.spans import Span
from analyzer.model.structs import repr_without


class Node(Struct, frozen=True, eq=False):
    """An expression."""

    span: Span


class Literal(Node, frozen=True, eq=False):
    value: bool | int | float | str | None

    __repr__ = repr_without("value")


class Name(Node, frozen=True, eq=False):
    name: str


class Parentheses(Node, frozen=True, eq=False):
    inner: Node


class Template(Node, frozen=True, eq=False):
    parts: tuple[Node, ...]


class TemplateIf(Node, frozen=True, eq=False):
    condition: Node
    then: Template
    otherwise: Template


class TemplateFor(Node, frozen=True, eq=False):
    key_name: str | None
    value_name: str
    collection: Node
    body: Template


class Tuple(Node, frozen=True, eq=False):
    items: tuple[Node, ...]


class Object(Node, frozen=True, eq=False):
    """A bare name as a key is a `Literal`."""

    items: tuple[tuple[Node, Node], ...]


class Call(Node, frozen=True, eq=False):
    """`expands` is whether `...` follows the last argument."""

    name: str
    arguments: tuple[Node, ...]
    expands: bool


class Unary(Node, frozen=True, eq=False):
    operator: str
    operand: Node


class Binary(Node, frozen=True, eq=False):
    operator: str
    left: Node
    right: Node


class Conditional(Node, frozen=True, eq=False):
    condition: Node
    then: Node
    otherwise: Node


class For(Node, frozen=True, eq=False):
    """It makes an object if it has a `key`, else a tuple. `groups` is whether `...` follows the value."""

    key_name: str | None
    value_name: str
    collection: Node
    key: Node | None
    value: Node
    condition: Node | None
    groups: bool


class Index(Struct, frozen=True, eq=False):
    """`dotted` marks the old spelling, `.0`."""

    key: Node
    dotted: bool = False


class Splat(Struct, frozen=True, eq=False):
    """`[*]` maps all the steps after it. `.*`, which is `dotted`, maps only the dotted ones that follow it."""

    dotted: bool


Step = str | Index | Splat


class Traversal(Node, frozen=True, eq=False):
    source: Node
    steps: tuple[Step, ...]


class Attribute(Struct, frozen=True, eq=False):
    """`span` is the place of the name."""

    name: str
    value: Node
    span: Span


class Body(Struct, frozen=True, eq=False):
    attributes: dict[str, Attribute]
    blocks: tuple[Block, ...]

    def of_type(self, kind: str) -> list[Block]:
        return [block for block in self.blocks if block.type == kind]

    def value(self, name: str) -> Node | None:
        return self.attributes[name].value if name in self.attributes else None


class Block(Struct, frozen=True, eq=False):
    """`span` is the place of the type and labels."""

    type: str
    labels: tuple[str, ...]
    body: Body
    span: Span
