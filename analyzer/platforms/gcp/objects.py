"""The Cloud Storage objects that compute takes its code from. A grant's condition may cover only some objects."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from analyzer.catalog import Catalog
from analyzer.catalog.supply import GcsObject, SupplyTable
from analyzer.model.assumptions import all_of, assume
from analyzer.model.edges import Access, Edge, Mechanism
from analyzer.model.facts import terraform as tf
from analyzer.model.graph import GraphBuilder
from analyzer.model.nodes import SYNTHETIC, Kind, Node
from analyzer.model.supply import supplied
from analyzer.model.values import SymbolicString
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Asset
from analyzer.platforms.cloud.lookup import masked
from analyzer.platforms.gcp.iam.build import GoogleIam
from analyzer.platforms.gcp.resource_index import ResourceIndex

_CREATE, _DELETE = "storage.objects.create", "storage.objects.delete"
_ADDRESS = r"(?:gs://|https://storage\.googleapis\.com/)?([^/]+)/?(.*)"


class _Object(NamedTuple):
    node: Node
    bucket: Asset
    name: SymbolicString


def connect(resource_index: ResourceIndex, iam: GoogleIam, graph: GraphBuilder, catalog: Catalog) -> None:
    objects = []
    for row in catalog.read(SupplyTable).gcs_objects:
        for asset in resource_index.of_type(*row.types):
            for code, edge in _objects(resource_index, asset, row):
                objects.append(code)
                graph.connect(edge)

    def edges(node: Node, held: Access) -> Iterator[Edge]:
        if held is not Access.CONTROL or node.kind is not Kind.IDENTITY:
            return
        for code in objects:
            creating = iam.permits(node, [_CREATE], code.bucket.resource, code.name)
            deleting = iam.permits(node, [_DELETE], code.bucket.resource, code.name)
            # To replace an object takes the right to delete it too.
            assumption = None if deleting else assume("the object is not there yet")
            for permit in creating:
                yield Edge(
                    source=node,
                    requires=held,
                    target=code.node,
                    grants=Access.WRITE,
                    via=Mechanism.IDENTITY,
                    why=f"which may {_CREATE} on {code.node}",
                    span=permit.span,
                    cause=permit.cause,
                    assumes=all_of(permit.assumption, assumption),
                )

    if objects:
        graph.attach(edges)


def _objects(resource_index: ResourceIndex, user: Asset, row: GcsObject) -> Iterator[tuple[_Object, Edge]]:
    given = user.resource.arguments
    if arguments.items(given, row.pinned):
        return
    for value, span in arguments.placed_items(given, row.paths):
        address = tf.text(value) or SymbolicString()
        bucket, name = address.match(_ADDRESS) or (SymbolicString(), SymbolicString())
        name = next(filter(None, map(tf.text, arguments.items(given, row.names))), name)
        for store, assumed in resource_index.named(user.root, bucket, "google_storage_bucket"):
            shown = masked(SymbolicString.of(bucket, "/", name))
            node = Node(f"{user.node.id}/object/{shown}", Kind.STORE, (shown,), "object", traits=frozenset({SYNTHETIC}))
            node.deployment = user.node.deployment
            assumption = all_of(value.assumption, assumed, row.assuming)
            yield _Object(node, store, name), supplied(node, user.node, row.what, span, assumption)
