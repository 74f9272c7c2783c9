"""Describes the module calls whose files are not here, by their arguments and the resources that they are wired to."""

from __future__ import annotations

from analyzer.model.diagnostics import Diagnostics
from analyzer.model.facts.terraform import Reference, Root, origins
from analyzer.model.tree import Tree
from analyzer.model.unread import Unread, flattened


def describe(root: Root, diagnostics: Diagnostics) -> None:
    if not root.missing_modules:
        return
    uses = {resource.address: _addresses(resource.arguments) for resource in root.resources if not resource.is_data}
    for call in root.missing_modules:
        # A rule or a policy that uses the call's outputs stands between it and a group or a role.
        users = {address for address, used in uses.items() if call.address in used}
        near = users.union(_addresses(call.arguments), *(uses[user] for user in users)) & uses.keys()
        unread = Unread(
            names=(call.address.partition("[")[0], *call.source.split("/")),
            given=f"{call.source}\n{flattened(call.arguments)}",
            neighbours=frozenset(near | {address for address, used in uses.items() if used & near}),
        )
        diagnostics.describe(call.span, unread)


def _addresses(value: Tree) -> set[str]:
    return {origin.address for origin in origins(value) if isinstance(origin, Reference)}
