"""The common forms of a role assignment's condition: the action, the container, and the role that is handed out."""

from __future__ import annotations

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import partial
from itertools import product

from analyzer.model import patterns
from analyzer.model.parts import Parts
from analyzer.model.values import Spelt, SymbolicString, Tristate
from analyzer.platforms.cloud.lookup import shown
from analyzer.platforms.cloud.roles import logic
from analyzer.platforms.cloud.roles.model import Condition, Request, Role

_ACTION = re.compile(r"(Action|SubOperation)Matches\s*\{\s*'([^']*)'\s*\}", re.IGNORECASE)
_COMPARISON = re.compile(r"@\w+\[([^\]]+)\]\s*(?:For\w+:)?(\w+)\s*(.+)", re.DOTALL)
_STRING_TEST = re.compile(r"String(Not)?(Equals|StartsWith|Like)(?:IgnoreCase)?")
_PATH_TEST = re.compile(r"/blobs:path\]\s*(?:For\w+:)?(\w+)\s*(\{[^}]*\}|'[^']*')", re.IGNORECASE)
_CONTAINER = "microsoft.storage/storageaccounts/blobservices/containers"
_ROLE = ":roledefinitionid"
_UNNAMED = SymbolicString.of("\0")
_MOST_NAMES = 64


def read(expression: SymbolicString, role: Callable[[SymbolicString], Role]) -> Condition:
    spelt = Spelt(expression)
    formula = logic.parse(spelt.string)
    lists = re.findall(rf"{_ROLE}\]\s*[\w:]+\s*(\{{[^}}]*\}}|[^\s)]+)", spelt.string, re.IGNORECASE)
    roles = {id: role(spelt.text(id)) for each in lists for id in _values(each)}
    mentioned = [spelt.text(each) for each in re.findall(r"'([^'/]*)'", spelt.string)[:_MOST_NAMES]]

    def holds(request: Request) -> Tristate:
        containers = _containers(request, mentioned)
        return Tristate.any(formula.holds(partial(_judge, spelt, roles, request, each, None)) for each in containers)

    def parts(request: Request) -> Parts:
        verdicts = {}
        for container, path in product(_containers(request, mentioned), _paths(spelt)):
            found = formula.holds(partial(_judge, spelt, roles, request, container, path))
            verdicts[f"{shown(container)}/{shown(path)}".replace("\0", "*")] = found is not Tristate.NO
        return Parts.of(verdicts)

    return Condition(holds, parts, tuple(roles.values()))


def _paths(spelt: Spelt) -> list[SymbolicString]:
    """The paths of blobs that are worth trying: any at all, and one to suit each that the condition names."""
    found = [_UNNAMED]
    for operator, listed in _PATH_TEST.findall(spelt.string):
        rest = "*" if "StartsWith" in operator else ""
        found += (spelt.text((each + rest).replace("*", "\0")) for each in _values(listed))
    return found[:_MOST_NAMES]


def _containers(request: Request, mentioned: list[SymbolicString]) -> list[SymbolicString]:
    """In an account the caller picks any container, but the declared ones are judged by themselves."""
    scope = request.scope
    if scope.kind == _CONTAINER or scope.is_whole_service:
        return [scope.name]
    declared = {each.name for each in scope.inner}
    return [_UNNAMED, *(each for each in mentioned if each not in declared)]


def _judge(
    spelt: Spelt,
    roles: dict[str, Role],
    request: Request,
    container: SymbolicString,
    path: SymbolicString | None,
    test: str,
) -> Tristate:
    if action := _ACTION.fullmatch(test):
        # Reading a blob is no sub-operation; listing them is.
        is_meant = fnmatchcase(request.permission.removeprefix("data:").lower(), action[2].lower())
        return Tristate.of(is_meant and action[1].lower() == "action")
    if not (comparison := _COMPARISON.fullmatch(test)):
        return Tristate.MAYBE
    attribute, operator, values = comparison[1].lower(), comparison[2], _values(comparison[3])
    if attribute.endswith(_ROLE) and operator in ("GuidEquals", "GuidNotEquals"):
        is_listed = request.granting in [roles.get(each) for each in values if each in roles]
        return Tristate.of(is_listed == (operator == "GuidEquals"))
    if attribute.endswith(":principaltype") and "Not" not in operator:
        return Tristate.of("serviceprincipal" in map(str.lower, values)) | (
            Tristate.MAYBE if "Group" in values else Tristate.NO
        )
    account = next((each for each in request.scope.lineage() if each.kind == "microsoft.storage/storageaccounts"), None)
    given = {f"{_CONTAINER}:name": container, "microsoft.storage/storageaccounts:name": account and account.name}
    given[f"{_CONTAINER}/blobs:path"] = path
    if (name := given.get(attribute)) and (string := _STRING_TEST.fullmatch(operator)):
        wanted = (SymbolicString.of(spelt.text(each), "*" if string[2] == "StartsWith" else "") for each in values)
        found = Tristate.any(patterns.matches(each, name.lower(), ignore_case=True) for each in wanted)
        return ~found if string[1] else found
    return Tristate.MAYBE


def _values(listed: str) -> list[str]:
    return [each.strip(" \t\r\n'") for each in listed.strip().strip("{}").split(",")]
