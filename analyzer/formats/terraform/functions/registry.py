"""The table of functions, and what every call shares: checks on arguments, and results for unknown ones."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from msgspec import Struct, field

from analyzer.files.workspace import Workspace
from analyzer.formats.terraform import choices, values
from analyzer.formats.terraform.values import Invalid, Lazy, NotKnown
from analyzer.model.diagnostics import Code
from analyzer.model.facts import terraform as facts
from analyzer.model.spans import Span
from analyzer.model.tree import Sequence, Tree
from analyzer.syntax.hcl.nodes import Node

_F = TypeVar("_F", bound=Callable[..., Any])


class Files(Struct, frozen=True):
    """What the functions that read files need.

    Relative paths start at `folder`, the root module's. `templates` holds those that are parsed, by path.

    `read` gains each file whose text is used. `own` are functions that only this kind of file has.
    """

    workspace: Workspace
    folder: str
    templates: dict[str, Node]
    read: set[str] = field(default_factory=set)
    own: Callable[[FunctionCall, list[Tree]], Tree | None] = lambda _call, _arguments: None


class FunctionCall(Struct, frozen=True):
    """One call of a function, less its arguments.

    `render` evaluates a template with some variables, and reports its places by way of the function given.
    """

    name: str
    span: Span
    files: Files
    render: Callable[[Node, Tree, Callable[[Span], Span]], Tree]


class _Function(Struct, frozen=True):
    run: Callable[..., Any]
    on_trees: bool
    takes_optional: bool = False


FUNCTIONS: dict[str, _Function] = {}
_PARTLY_KNOWN: dict[str, Callable[..., Tree]] = {}


def _to_strings(tree: Tree) -> list[str]:
    items = choices.as_list(tree)
    if values.has_optional(items):
        raise NotKnown
    return [values.to_string(item) for item in items]


_CONVERSIONS: dict[str, Callable[[Tree], object]] = {
    "str": values.to_string,
    "int": values.to_integer,
    "Number": values.to_number,
    "list[str]": _to_strings,
    "Any": values.to_plain,
}


def pure(*names: str) -> Callable[[_F], _F]:
    """Registers a function of plain data. Its annotations say how arguments are converted.

    With an unknown argument the result is unknown. Either way it has the origins of all the arguments.
    """
    return _registrar(names, on_trees=False)


def on_trees(*names: str, takes_optional: bool = False) -> Callable[[_F], _F]:
    """Registers a function of a `FunctionCall` and values. It may raise `NotKnown` for an unknown result.

    One that `takes_optional` arguments is given those that `...` made of elements which may not exist.
    """
    return _registrar(names, on_trees=True, takes_optional=takes_optional)


def partly_known(*names: str) -> Callable[[_F], _F]:
    """Registers what a pure function does with unknown arguments, in the manner of `on_trees`."""

    def register(function: _F) -> _F:
        _PARTLY_KNOWN.update(dict.fromkeys(names, function))
        return function

    return register


def _registrar(names: tuple[str, ...], **options: bool) -> Callable[[_F], _F]:
    def register(function: _F) -> _F:
        FUNCTIONS.update(dict.fromkeys(names, _Function(function, **options)))
        return function

    return register


def call(at: FunctionCall, arguments: list[Tree]) -> Tree:
    """The result of a call, with an assumption if the call may fail."""
    if (result := at.files.own(at, arguments)) is not None:
        return result
    function = FUNCTIONS.get(at.name)
    if function is None:
        return _call_unknown(at, arguments)
    if not function.takes_optional and values.has_optional(arguments):
        return values.derive(at.name, arguments, at.span)
    least, most, _ = _signature(function)
    if not least <= len(arguments) <= most:
        raise Invalid(f"`{at.name}` is given too {'few' if len(arguments) < least else 'many'} arguments")
    try:
        if function.takes_optional:
            return _apply(at, function, arguments)
        return choices.for_each_option(lambda *options: _apply(at, function, list(options)), arguments, at.span)
    except Invalid as error:
        raise error if error.span else Invalid(f"in `{at.name}`, {error.message}") from None


def _call_unknown(at: FunctionCall, arguments: list[Tree]) -> Tree:
    """The function may be newer than this table, so `try` must not take the call for a failure."""
    if not at.name.startswith("provider::"):
        message = f"the function `{at.name}` is not known, so its result is taken as unknown"
        at.files.workspace.diagnostics.blind_spot(Code.UNSUPPORTED, message, at.span)
    return values.derive(at.name, arguments, at.span)


def _apply(at: FunctionCall, function: _Function, arguments: list[Tree]) -> Tree:
    try:
        if function.on_trees:
            result: Tree = function.run(at, *(_whole(argument) for argument in arguments))
            return result
        return _apply_pure(at, function, arguments)
    except NotKnown:
        return values.derive(at.name, arguments, at.span)


def _whole(argument: Tree) -> Tree:
    return facts.assuming(argument.members(), argument.assumption) if isinstance(argument, Lazy) else argument


def _apply_pure(at: FunctionCall, function: _Function, arguments: list[Tree]) -> Tree:
    conversions = _signature(function)[2]
    try:
        plain = [conversions[min(index, len(conversions) - 1)](argument) for index, argument in enumerate(arguments)]
    except NotKnown:
        if at.name in _PARTLY_KNOWN:
            return _PARTLY_KNOWN[at.name](at, *arguments)
        raise
    try:
        result = function.run(*plain)
    except (ValueError, ArithmeticError, LookupError):
        raise Invalid("an argument is not valid") from None
    return values.from_plain(result, at.span, facts.origins(Sequence(arguments, at.span)))


@cache
def _signature(function: _Function) -> tuple[int, float, list[Callable[[Tree], object]]]:
    parameters = list(inspect.signature(function.run).parameters.values())[function.on_trees :]
    repeats = any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters)
    least = sum(parameter.default is parameter.empty for parameter in parameters) - repeats
    conversions = [] if function.on_trees else [_CONVERSIONS[parameter.annotation] for parameter in parameters]
    return least, float("inf") if repeats else len(parameters), conversions
