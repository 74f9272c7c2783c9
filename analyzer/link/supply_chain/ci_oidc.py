"""Sandboxes that can have a CI job run, and so become an identity that trusts more than one branch's jobs."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from analyzer.catalog import image_name, patterns
from analyzer.link.context import Context
from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.diagnostics import Code
from analyzer.model.edges import Access, Cause, Edge, Mechanism, Need
from analyzer.model.inventory import ConfigValue, WorkloadSpec
from analyzer.model.nodes import Node
from analyzer.model.patterns import matches_literal
from analyzer.model.supply import FEDERATED, Federation
from analyzer.model.values import Tristate

_ADVICE = "trust one repository and one protected branch or environment, by the token's exact subject"


class _Standing(NamedTuple):
    """What a sandbox has on one forge. `place` is the repository or organization that it works in, if known."""

    runner: bool
    token: str | None
    place: str | None


def connect(context: Context) -> None:
    inventory, sandboxes, catalog, diagnostics = (
        context.inventory,
        context.sandboxes,
        context.catalog,
        context.diagnostics,
    )
    federations = inventory.supply.federations
    if not federations:
        return
    forges, started = catalog.table("supply")["forges"], set(sandboxes)
    workloads = {each.node: each for each in inventory.workloads}
    settings: defaultdict[Node, list[ConfigValue]] = defaultdict(list)
    for setting in inventory.settings:
        if setting.holder in started and setting.value.pieces:
            settings[setting.holder].append(setting)

    def edges(node: Node, holding: Access) -> Iterator[Edge]:
        for forge in forges if holding is Access.CONTROL and node in started else ():
            standing = _standing(
                forge, workloads.get(node, WorkloadSpec(node)), settings[node], inventory.supply.runners
            )
            for federation in (each for each in federations if each.forge == forge["name"]):
                yield from _becomes(node, standing, federation, inventory.graph.internet)

    inventory.graph.attach(edges)
    unused = {each.identity: each for each in federations if not each.unknown_subject}
    for sandbox in sandboxes:
        for edge in edges(sandbox, Access.CONTROL) if unused else ():
            unused.pop(edge.target, None)
    for each in unused.values() if sandboxes else ():
        message = (
            f"{each.identity} trusts the {each.forge} jobs of more than one branch; no sandbox here is seen to run or "
            "push such jobs, but one that is given a token elsewhere could"
        )
        diagnostics.note(Code.ASSUMED, message, each.span)


def _standing(
    forge: dict[str, Any], program: WorkloadSpec, settings: list[ConfigValue], runners: dict[Node, str]
) -> _Standing:
    tokens, formats, places, images = (patterns(forge[key]) for key in ("tokens", "formats", "places", "runners"))
    address = runners.get(program.node) if forge.get("runner_sets") else None
    said = [address] if address else [str(each.value) for each in settings if places.match(each.name)]
    texts = [str(each.value) for each in settings]
    said += (found[1] for text in texts if (found := re.search(forge["address"], text)))
    place = re.sub(r"^\w+://[^/]*/|(\.git)?/?$", "", said[0]).lower() if said else None
    registers = any(re.search(forge["registers"], text) for text in texts)
    return _Standing(
        address is not None or registers or any(images.match(image_name(str(each))) for each in program.images),
        next((each.name for each in settings if tokens.match(each.name) or formats.match(str(each.value))), None),
        place,
    )


def _becomes(sandbox: Node, standing: _Standing, federation: Federation, internet: Node) -> Iterator[Edge]:
    identity, forge = federation.identity, federation.forge
    cause = Cause(f"oidc:{identity.name}", f"the OIDC trust of {identity}", federation.span, _ADVICE)
    online = (Need(internet, Access.REACH),)

    def edge(does: str, needs: tuple[Need, ...], assumption: Assumption | None = None) -> Edge:
        return Edge(
            source=sandbox,
            requires=Access.CONTROL,
            target=identity,
            grants=Access.CONTROL,
            via=Mechanism.SUPPLY,
            why=f"{does}, whose jobs {identity} trusts",
            span=federation.span,
            cause=cause,
            assumes=all_of(assumption, federation.assumption),
            needs=needs,
            traits=FEDERATED,
        )

    if federation.admits_strangers is Tristate.YES:
        yield edge(f"can make a repository of its own on {forge}", online)
    covered = _covers(federation.repositories.lower(), standing.place)
    assumption = None if covered is Tristate.YES else assume("it works in a repository that is trusted")
    if standing.runner and covered is not Tristate.NO:
        yield edge(f"is a runner for any branch of a {forge} repository", (), assumption)
    elif standing.token:
        # A token often opens more repositories than the one that the sandbox is set to work in.
        yield edge(f"can push with `{standing.token}` to a branch of a {forge} repository", online, assumption)


def _covers(trusted: str, place: str | None) -> Tristate:
    if not place or "${" in place + trusted:
        return Tristate.MAYBE
    if "/" not in place:
        return Tristate.of(matches_literal(trusted.partition("/")[0], place))
    return Tristate.of(matches_literal(trusted, place))
