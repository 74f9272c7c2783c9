"""The signs in what sends a workload its work: a CI service, a runner's manager or a developer's workspace."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from analyzer.catalog import Catalog
from analyzer.model.diagnostics import Diagnostics
from analyzer.model.evidence import Indicator
from analyzer.model.facts import Facts
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.inventory import Inventory, ValueKind
from analyzer.model.nodes import Node
from analyzer.model.structs import replace
from analyzer.platforms.cloud import arguments, environment, references
from analyzer.platforms.cloud.assets import Asset, Assets
from analyzer.platforms.cloud.signs import CloudSigns, Feeder


def add_signs(facts: Facts, inventory: Inventory, catalog: Catalog, diagnostics: Diagnostics) -> None:
    """Runs after every platform, since Terraform hands tokens to containers and pods as it does to machines."""
    if not facts.of(Root):
        return
    signs = catalog.view(CloudSigns)
    seen: defaultdict[Node, list[Indicator]] = defaultdict(list)
    for setting in inventory.settings:
        seen[setting.holder] += signs.in_origins(setting.value)
    for assets in facts.of(Assets):
        for asset in assets.all:
            seen[asset.node] += _queues(assets, asset, signs)
            for worker in _workers(assets, asset, signs):
                seen[worker.node].append(Indicator("ci-worker", asset.node.name))
    for index, workload in enumerate(inventory.workloads):
        if found := seen.get(workload.node):
            inventory.workloads[index] = replace(workload, indicators=(*workload.indicators, *found))


def _queues(assets: Assets, asset: Asset, signs: CloudSigns) -> Iterator[Indicator]:
    """The signs in the scalers that start a workload, and in the resources that name it as the place for their work."""
    if not signs.ci_scalers.isdisjoint(map(str, environment.texts(asset, asset.type.triggers))):
        yield Indicator("ci-queue")
    for row in signs.table.feeders:
        feeders = assets.naming(asset.resource, row.type, row.path)
        if any(_sends(feeder.resource, row) for feeder in feeders):
            yield Indicator(row.sign)


def _sends(feeder: Resource, row: Feeder) -> bool:
    if row.events is None:
        return True
    return row.events.match_any(str(tf.text(event)) for event in arguments.items(feeder.arguments, [row.events_at]))


def _workers(assets: Assets, manager: Asset, signs: CloudSigns) -> list[Asset]:
    """The templates that the start-up script of a CI runner names, from which it starts machines for its jobs."""
    if not manager.type.machine:
        return []
    rule = signs.table.workers
    scripts = [given.value for given in environment.handed(assets, manager) if given.kind is ValueKind.FILE]
    named = references.behind(manager.root, scripts, rule.groups)
    templates = [resource for resource in named if resource.type in rule.templates and resource is not manager.resource]
    if not templates or signs.set_up_by(map(str, scripts)) != rule.of:
        return []
    return [worker for template in templates for worker in assets.of(template)]
