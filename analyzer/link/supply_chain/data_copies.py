"""Copies among workloads: a store that follows another, and a job that dumps one or copies a bucket."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Any

from analyzer.catalog import image_name, patterns
from analyzer.link.context import Context
from analyzer.link.workloads import Workloads
from analyzer.model.edges import Access, Edge
from analyzer.model.graph import Graph
from analyzer.model.inventory import Inventory, WorkloadSpec
from analyzer.model.nodes import BUCKET, Deployment, Kind, Node
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.supply import copied

_WORD = re.compile(r"\w[\w.-]*")
_VARIABLE = re.compile(r"\$[({]?(\w+)")
_DUMP = frozenset({"dump"})  # the trait of an edge from a job to the store that it dumps

Hosts = dict[str, list[Node]]


def connect(context: Context) -> None:
    inventory, workloads, catalog = context.inventory, context.workloads, context.catalog
    graph, table = inventory.graph, catalog.table("copies")
    primaries = patterns(table["primary_variables"])
    follows, dumps, loads = (_any_of(table[key]) for key in ("follow_commands", "dump_commands", "load_commands"))
    stores: defaultdict[Deployment | None, Hosts] = defaultdict(dict)
    for program in workloads.all:
        for hostname in program.hostnames if program.node in workloads.stores else ():
            stores[workloads.environment(program.node)].setdefault(hostname.lower(), []).append(program.node)
    edges: list[Edge] = []
    images = patterns(table["dump_images"])
    dumpers = {each.node for each in workloads.all if any(images.match(image_name(str(i))) for i in each.images)}
    for setting, target in workloads.calls:
        if setting.holder in dumpers:
            edges += _dumped(setting.holder, target, setting.span)
        if primaries.match(setting.name) and setting.holder in workloads.stores:
            edges += copied(setting.holder, target, "is a replica of", setting.span, setting.assumption, served=True)
    for program in workloads.all:
        if program.command and (hosts := stores.get(workloads.environment(program.node))):
            edges += _by_command(program, workloads, hosts, (follows, dumps, loads))
            edges += _mirrored(program, workloads, hosts, table)
    for edge in (*edges, *_synced(inventory, table["bucket_command"])):
        graph.connect(edge)


def derive_seeds(context: Context, graph: Graph) -> Iterator[Edge]:
    """A store loads the dumps that it finds in its seed folder."""
    workloads, folders = context.workloads, context.catalog.table("copies")["seed_folders"]
    dumps = [each for each in graph.stored_edges() if each.traits >= _DUMP]
    for program in workloads.all if dumps else ():
        node = program.node
        if node in workloads.stores and any(path.startswith(tuple(folders)) for path in program.data_paths):
            mounts = (each for each in graph.edges(node, Access.CONTROL) if each.target.kind is Kind.MOUNT)
            writers = {edge.target: each.span for each in mounts for edge in graph.edges(each.target, Access.READ)}
            for dump in (each for each in dumps if each.source in writers and node not in (each.source, each.target)):
                yield from copied(node, dump.target, "is seeded with a dump of", writers[dump.source], served=True)


def _synced(inventory: Inventory, command: str) -> Iterator[Edge]:
    texts = ((each, str(each.value)) for each in inventory.settings)
    found = [
        (each, source, sink)
        for each, text in texts
        if "s3://" in text or "gs://" in text
        for source, sink in re.findall(command, text)
    ]
    buckets: defaultdict[str, list[Node]] = defaultdict(list)
    for node in (each for each in inventory.graph.nodes if BUCKET in each.traits) if found else ():
        for name in node.names:
            buckets[name].append(node)
    for setting, source, sink in found:
        for origin, copy in product(buckets[source], buckets[sink]) if source != sink else ():
            yield from copied(copy, origin, f"is filled by {setting.holder} from", setting.span, setting.assumption)


def _dumped(job: Node, origin: Node, span: Span) -> Iterator[Edge]:
    """For whoever reads where the job keeps its files."""
    edges = copied(job, origin, "dumps", span)
    return (replace(edge, traits=edge.traits | _DUMP) for edge in edges if edge.requires is Access.READ)


def _any_of(commands: list[str]) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, commands))})(?![\w.-])([^|;\n]*)")


def _command_line(program: WorkloadSpec, variables: dict[str, str]) -> str:
    return _VARIABLE.sub(lambda match: variables.get(match[1], ""), " ".join(map(str, program.command)))


def _named(hosts: Hosts, text: str) -> list[Node]:
    return next((hosts[word] for word in _WORD.findall(text.lower()) if word in hosts), [])


def _mirrored(program: WorkloadSpec, workloads: Workloads, hosts: Hosts, table: dict[str, Any]) -> Iterator[Edge]:
    node = program.node
    if node.span is None or not any("mc" in str(each) for each in program.command):
        return
    variables = {name: str(each) for name, each in workloads.variables(node).items()}
    line = _command_line(program, variables)
    aliases = {name.removeprefix("MC_HOST_"): value for name, value in variables.items()}
    aliases.update(re.findall(table["alias_command"], line))
    for pair in re.findall(table["mirror_command"], line):
        origins, copies = (_named(hosts, aliases.get(each, "").rpartition("@")[2]) for each in pair)
        for origin, copy in product(origins, copies):
            if copy is not origin:
                yield from copied(copy, origin, f"is filled by {node} from", node.span, served=True)


def _by_command(
    program: WorkloadSpec, workloads: Workloads, hosts: Hosts, commands: tuple[re.Pattern[str], ...]
) -> Iterator[Edge]:
    node, variables = program.node, {name: str(each) for name, each in workloads.variables(program.node).items()}
    line = _command_line(program, variables)
    # A client that is given no host takes it from a variable.
    by_default = _named(hosts, " ".join(value for name, value in variables.items() if name.upper().endswith("HOST")))
    followed, dumped, loaded = (
        [store for rest in command.findall(line) for store in _named(hosts, rest) or by_default] for command in commands
    )
    if node.span is None:
        return
    for origin in (each for each in followed if each is not node):
        yield from copied(node, origin, "is a replica of", node.span, served=True)
    for origin in dumped:
        yield from _dumped(node, origin, node.span)
        for copy in (each for each in loaded if each is not origin):
            yield from copied(copy, origin, f"is loaded by {node} from", node.span, served=True)
