"""Knowledge bases and search indexes, and the data that a query of one returns."""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase

from msgspec import field

from analyzer.catalog import Catalog
from analyzer.catalog.rows import Row, Table
from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.edges import Access, Cause, Edge, Mechanism
from analyzer.model.facts import terraform as tf
from analyzer.model.graph import GraphBuilder
from analyzer.model.nodes import BUCKET, DATA_STORE, Kind, Node
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Tree
from analyzer.platforms.aws.iam import grants
from analyzer.platforms.aws.iam.answers import Answer
from analyzer.platforms.aws.iam.build import Iam
from analyzer.platforms.aws.iam.requests import Tags, Target
from analyzer.platforms.aws.resource_index import ResourceIndex
from analyzer.platforms.aws.tools import AGENT
from analyzer.platforms.cloud import arguments
from analyzer.platforms.cloud.assets import Asset
from analyzer.platforms.cloud.lookup import Match

_KNOWLEDGE_BASE = "aws_bedrockagent_knowledge_base"
_COLLECTION = "aws_opensearchserverless_collection"


class SearchIndexRow(Row, frozen=True):
    """A kind of index, and the resources that fill one. rules/catalog/aws_retrieval.yaml explains the fields."""

    type: str
    sources: str
    by: str
    origins: tuple[str, ...] = field(name="from")
    kept_in: tuple[str, ...] = ()


class RetrievalTable(Table, frozen=True):
    file = "aws_retrieval"

    indexes: tuple[SearchIndexRow, ...]
    collection_permissions: dict[str, frozenset[str]]


def connect(resource_index: ResourceIndex, iam: Iam, graph: GraphBuilder, catalog: Catalog) -> None:
    table = catalog.read(RetrievalTable)
    for row in table.indexes:
        for index in resource_index.of_type(row.type):
            _connect_index(resource_index, graph, index, row)
    for agent in resource_index.of_type(AGENT):
        for link in resource_index.naming(agent.resource, f"{AGENT}_knowledge_base_association", "agent_id"):
            if tf.literal(link.resource.get("knowledge_base_state")) != "DISABLED":
                _connect_agent(resource_index, graph, agent, link)
    for collection in resource_index.of_type(_COLLECTION):
        for edge in _collection_users(iam, collection, table.collection_permissions):
            graph.connect(edge)


def _connect_index(resource_index: ResourceIndex, graph: GraphBuilder, index: Asset, row: SearchIndexRow) -> None:
    """Leads from an index to what it is made from. If that is not known, the index counts as a store of its own."""
    sources = [
        source
        for link in resource_index.naming(index.resource, row.sources, row.by)
        for value, span in arguments.placed_items(link.resource.arguments, row.origins)
        for source in _origins(resource_index, graph, link, value, span)
    ]
    if not sources:
        index.node.traits |= {DATA_STORE}
    kept_in = [
        match
        for value in arguments.items(index.resource.arguments, row.kept_in)
        for match in resource_index.named(index.root, value)
    ]
    for origin, span, assumption in sources:
        filled = Edge(
            source=index.node,
            requires=Access.READ,
            target=origin,
            grants=Access.READ,
            via=Mechanism.SUPPLY,
            why=f"which is filled from {origin}",
            span=span,
            assumes=assumption,
        )
        graph.connect(filled)
        for store, assumed in kept_in:
            why = f"in which {index.node} keeps what it takes from {origin}"
            kept = replace(filled, source=store.node, why=why, assumes=all_of(assumption, assumed))
            graph.connect(kept)
            if store.type.ports:  # a login to a database is a write, and lets it be queried too
                graph.connect(replace(kept, requires=Access.WRITE))


def _origins(
    resource_index: ResourceIndex, graph: GraphBuilder, link: Match, value: Tree, span: Span
) -> Iterator[tuple[Node, Span, Assumption | None]]:
    declared = resource_index.named(link.root, value, "aws_s3_bucket")
    yield from ((bucket.node, span, all_of(link.assumption, assumption)) for bucket, assumption in declared)
    if not declared and (written := tf.literal(value)):
        names, deployment = tuple(dict.fromkeys((written.rpartition(":")[2], written))), link.root.deployment
        known = (node for node in graph.nodes if node.kind is Kind.STORE and names[0] in node.names)
        bucket = next((node for node in known if node.deployment in (deployment, None)), None)
        bucket = bucket or graph.add(
            Node(f"aws:{written}", Kind.STORE, names, "bucket", span, deployment, traits=frozenset({BUCKET}))
        )
        yield bucket, span, link.assumption


def _connect_agent(resource_index: ResourceIndex, graph: GraphBuilder, agent: Asset, link: Match) -> None:
    for value, span in arguments.placed_items(link.resource.arguments, ["knowledge_base_id"]):
        for base, assumption in resource_index.named(link.root, value, _KNOWLEDGE_BASE):
            advice = "give the agent a knowledge base that is made only from data that it may see"
            graph.connect(
                Edge(
                    source=agent.node,
                    requires=Access.CONTROL,
                    target=base.node,
                    grants=Access.READ,
                    via=Mechanism.TOOL,
                    why=f"queries {base.node}",
                    span=span,
                    cause=Cause(f"retrieval:{base.node.id}", str(base.node), span, advice),
                    assumes=all_of(link.assumption, assumption),
                )
            )


def _collection_users(iam: Iam, collection: Asset, permissions: dict[str, frozenset[str]]) -> Iterator[Edge]:
    """Edges to an OpenSearch Serverless collection, which takes both a grant in IAM and a data access policy."""
    account = iam.directory.account_of(collection.root, collection.resource)
    target = Target(collection.full_name, account.id, tags=Tags.of(collection.resource))
    closed = None if _is_public(collection) else assume(f"it has a route to an endpoint of {collection.node}")
    for policy in collection.root.managed("aws_opensearchserverless_access_policy"):
        why = f"which may {{action}} on {collection.node}, and is named in `{policy.address}`"
        for statement in arguments.items(policy.arguments, ["policy:"]):
            accesses = _accesses(statement, collection, permissions)
            if not accesses:
                continue
            for value in arguments.items(statement, ["Principal"]):
                for caller, assumption in iam.directory.declared(collection.root, value, "role"):
                    decision = iam.evaluator.decide_any(caller, ["aoss:APIAccessAll"], target)
                    decision = decision.provided(Answer.given(all_of(assumption, closed)))
                    for access in accesses:
                        yield from grants.edges(caller, decision, collection.node, access, why)


def _accesses(statement: Tree, collection: Asset, permissions: dict[str, frozenset[str]]) -> list[Access]:
    """What a statement of a data access policy gives on the indexes of a collection."""
    given = {
        tf.literal(permission) or "aoss:*"
        for rule in _rules_on(statement, collection, "index")
        for permission in arguments.items(rule, ["Permission"])
    }
    return [Access[name.upper()] for name, enough in permissions.items() if given & enough]


def _rules_on(statement: Tree, collection: Asset, sort: str) -> Iterator[Tree]:
    """The rules whose resources, written `SORT/COLLECTION` or `SORT/COLLECTION/INDEX`, may be in the collection."""
    name = tf.text(collection.resource.get("name"))
    for rule in arguments.items(statement, ["Rules"]):
        for text in filter(None, map(tf.text, arguments.items(rule, ["Resource"]))):
            kind, _, rest = str(text).partition("/")
            unsettled = "${" in kind or name is None
            if unsettled or (kind == sort and fnmatchcase(str(name), rest.partition("/")[0])):
                yield rule
                break


def _is_public(collection: Asset) -> bool:
    return any(
        tf.literal(tf.get(statement, "AllowFromPublic")) == "true"
        and any(_rules_on(statement, collection, "collection"))
        for policy in collection.root.managed("aws_opensearchserverless_security_policy")
        for statement in arguments.items(policy.arguments, ["policy:"])
    )
