"""What the compute of Google Cloud and Azure runs and is handed, and the credentials that their stores accept."""

from __future__ import annotations

import re
from collections.abc import Iterator

from analyzer.catalog import Catalog, patterns
from analyzer.model.assumptions import all_of, assume
from analyzer.model.diagnostics import Diagnostics
from analyzer.model.edges import Access, Cause, Edge, Mechanism
from analyzer.model.facts import terraform as tf
from analyzer.model.graph import GraphBuilder
from analyzer.model.inventory import ConfigValue, Inventory, ValueKind
from analyzer.model.nodes import GUARDED_METADATA, Kind
from analyzer.model.ports import Ports
from analyzer.model.structs import replace
from analyzer.model.tree import Tree
from analyzer.model.values import Piece, SymbolicString, Tristate
from analyzer.platforms.cloud import arguments, environment, mounts, retrieval, secrets, store_keys, stores
from analyzer.platforms.cloud.assets import Asset, Assets
from analyzer.platforms.cloud.environment import Handed
from analyzer.platforms.cloud.types import OwnSecrets, SecretBlock
from analyzer.platforms.cloud.workload_specs import Describer, hostname

_HOST = re.compile(r"[\w.-]+")
_VAULT_REFERENCE = re.compile(r"@Microsoft\.KeyVault\((?:.*?(?:SecretName=|/secrets/)([\w-]+))?", re.IGNORECASE)


def connect(assets: Assets, inventory: Inventory, catalog: Catalog, diagnostics: Diagnostics) -> None:
    graph = inventory.graph
    compute = [asset for asset in assets.all if asset.type.kind in (Kind.WORKLOAD, Kind.HOST)]
    handed = {asset: list(_handed(assets, asset)) for asset in compute}
    secrets.connect(assets, handed, inventory, catalog)
    store_keys.connect(assets, inventory)
    for asset in assets.all:
        _name_parts(assets, asset)
        inventory.settings += _accepted(assets, asset)
        _connect_unlocked(asset, graph)
    stores.connect(assets, graph)
    mounts.connect(assets, graph)
    retrieval.connect(assets, graph)
    _describe(assets, handed, inventory, catalog, diagnostics)


def connect_metadata(asset: Asset, graph: GraphBuilder, by_default: bool = False) -> None:
    """Neither cloud lets a network's rules filter it, so all that an owner can change is an identity `by_default`."""
    node, span = asset.node, asset.resource.span
    if node.kind is Kind.WORKLOAD and not by_default:
        node.traits |= {GUARDED_METADATA}
    advice = "give it an identity of its own, with only the roles that it needs"
    cause = Cause("metadata", "its platform's metadata service", span, advice)
    why = "runs where the metadata service answers it"
    edge = Edge(
        source=node,
        requires=Access.CONTROL,
        target=graph.metadata,
        grants=Access.REACH,
        via=Mechanism.NETWORK,
        why=why,
        span=span,
        cause=cause,
    )
    graph.connect(replace(edge, ports=Ports.tcp(80)))


def _describe(
    assets: Assets, handed: dict[Asset, list[Handed]], inventory: Inventory, catalog: Catalog, diagnostics: Diagnostics
) -> None:
    code_endpoints = patterns(catalog.table("sandboxes")["code_endpoints"])
    endpoints = (each for values in handed.values() for each in values if code_endpoints.match(each.name))
    sent_code = {host for each in endpoints for host in _HOST.findall(str(each.value).lower())}
    describer = Describer(assets, catalog, diagnostics)
    for asset, values in handed.items():
        runs_code = hostname(asset) in sent_code
        if asset.type.kind is Kind.WORKLOAD and (program := describer.program(asset, values, (), (), runs_code)):
            inventory.workloads.append(program)


def _name_parts(assets: Assets, asset: Asset) -> None:
    """Containers share their resource's identity and network, so they are one node, which their names select too."""
    node, given = asset.node, asset.resource.arguments
    names = (tf.literal(tf.get(each, "name")) for each in arguments.items(given, asset.type.parts))
    node.names += tuple(f"{asset.resource.address}#{name}" for name in names if name)
    if whole := asset.type.part_of:
        found = assets.named(asset.root, asset.resource.get(whole.path), whole.type)
        node.parent = next((each.node for each, assumption in found if not assumption), node.parent)


def _handed(assets: Assets, asset: Asset) -> Iterator[Handed]:
    for each in environment.handed(assets, asset):
        if each.form is ValueKind.VARIABLE and (reference := _VAULT_REFERENCE.match(str(each.value))):
            named = SymbolicString.of(reference[1], origins=each.value.origins) if reference[1] else each.value
            yield replace(each, value=named, injected=True)
        else:
            yield _addressed(assets, asset, each) if each.form is ValueKind.VARIABLE else each
    given = asset.resource.arguments
    for rule in asset.type.secrets:
        for block in arguments.blocks(given, rule.block):
            yield from _from_block(block, rule, tf.get(block, rule.name) or block)
    for link in asset.type.extensions:
        for extension in assets.naming(asset.resource, link.type, link.path):
            for each in (each for path in link.files for each in environment.files(extension.resource.arguments, path)):
                yield replace(each, assumption=all_of(each.assumption, extension.assumption))
    if asset.type.own_secrets:
        yield from _own_secrets(given, asset.type.own_secrets)


def _own_secrets(given: Tree, rule: OwnSecrets) -> Iterator[Handed]:
    """An app's secrets get to its code only through a variable or a volume. Others may be for its registry."""
    kinds = arguments.items(given, [rule.volumes] if rule.volumes else [])
    volumes = [each for each in kinds if tf.literal(each) == "Secret"]
    for block in arguments.blocks(given, rule.block):
        name = tf.get(block, "name") or block
        for variable in arguments.blocks(given, rule.variables):
            wanted = tf.text(tf.get(variable, rule.by))
            if wanted and (same := wanted.equals(tf.text(name) or SymbolicString())) is not Tristate.NO:
                assumption = None if same is Tristate.YES else assume("the variable names that secret")
                yield from _from_block(block, rule, tf.assuming(tf.get(variable, "name") or variable, assumption))
        for volume in volumes:
            yield from _from_block(block, rule, tf.assuming(name, volume.assumption))


def _from_block(block: Tree, rule: SecretBlock, name: Tree) -> Iterator[Handed]:
    for path, injected in ((rule.value, False), (rule.secret, True)):
        for value in arguments.items(block, [path] if path else []):
            if text := tf.text(value):
                assumption = all_of(value.assumption, name.assumption)
                label = str(tf.text(name) or "secret")
                yield Handed(label, text, ValueKind.VARIABLE, name.span, assumption, injected)


def _addressed(assets: Assets, asset: Asset, handed: Handed) -> Handed:
    """Puts a workload's host name for an address that is yet to be assigned."""
    names: dict[Piece, str] = {
        address.pieces[0]: ("https://" if path.endswith(("uri", "url")) else "") + hostname(other)
        for resource in asset.root.referenced(handed.value)
        for other in assets.of(resource)
        for path in other.type.addresses
        if (address := tf.text(_attribute(other, path))) and len(address.pieces) == 1
    }
    pieces = (names.get(piece, piece) for piece in handed.value.pieces)
    return replace(handed, value=SymbolicString.of(*pieces, origins=handed.value.origins))


def _attribute(asset: Asset, path: str) -> Tree | None:
    first, *rest = path.split(".")
    return tf.get(asset.resource.attribute(first), *rest)


def _accepted(assets: Assets, asset: Asset) -> Iterator[ConfigValue]:
    """The passwords of a store's users."""
    resource = asset.resource
    if logins := asset.type.logins:
        for user in assets.naming(resource, logins.type, logins.path):
            for value, span in arguments.placed_items(user.resource.arguments, logins.passwords):
                if text := tf.text(value):
                    yield ConfigValue(asset.node, "password", text, ValueKind.SECRET, span, assumption=user.assumption)


def _connect_unlocked(asset: Asset, graph: GraphBuilder) -> None:
    is_open = (
        Tristate.NO if asset.type.locked_by is None else ~mounts.is_set(asset.resource.arguments, asset.type.locked_by)
    )
    if is_open is not Tristate.NO:
        node, span = asset.node, asset.resource.span
        assumption = (
            None if is_open is Tristate.YES else assume(f"settings of `{node.name}` that are not known leave it open")
        )
        modes = arguments.items(asset.resource.arguments, asset.type.access_modes)
        access = Access.READ if modes and all(tf.literal(each) == "READ_ONLY" for each in modes) else Access.WRITE
        why = "which asks for no credential"
        graph.connect(
            Edge(
                source=node,
                requires=Access.REACH,
                target=node,
                grants=access,
                via=Mechanism.NETWORK,
                why=why,
                span=span,
                assumes=assumption,
            )
        )
