"""kagent's tool servers, and the tools that each of its agents is given."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from analyzer.model.diagnostics import BlindSpot, Code
from analyzer.model.nodes import Node
from analyzer.model.tools import ToolServer, ToolUse
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes import toolhive
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.tool_fields import service_names, tool_names, url_host
from analyzer.platforms.kubernetes.workloads import Workload

_KAGENT = "kagent.dev"
_URLS = ("spec.url", "spec.config.streamableHttp.url", "spec.config.sse.url")

_Named = dict[tuple[str, str, str], Node]


def describe(objects: Objects, workloads: Sequence[Workload]) -> None:
    tools = objects.inventory.tools
    toolhive.describe(objects, workloads)
    kagent = {
        (each.kind.kind, each.namespace, each.name): each.node for each in workloads if each.kind.group == _KAGENT
    }
    for workload in workloads:
        group, kind = workload.kind.group, workload.kind.kind
        if group == _KAGENT and kind == "MCPServer":
            tools.servers.append(ToolServer(workload.node, hostnames=service_names(workload.name, workload.namespace)))
        elif group == _KAGENT:
            if not _runs_code(workload.root["spec"]):
                tools.confined.add(workload.node)
            for item in _tools(workload):
                tools.uses += _uses(objects, workload, item, kagent)
    called = {use.server for use in tools.uses}
    agents = (node for (kind, _, _), node in kagent.items() if kind != "MCPServer" and node in called)
    tools.servers += [ToolServer(node, relays=True) for node in agents]


def header_secrets(objects: Objects, agent: Workload) -> Iterator[tuple[str, Field]]:
    """The headers that an agent sends to its servers from Secrets, which the controller writes into its pod."""
    for item in _tools(agent) if agent.kind.group == _KAGENT else ():
        remote = objects.find(_KAGENT, "RemoteMCPServer", *_named(agent, item["mcpServer"]))
        for header in item["headersFrom"].items() + (remote.at("spec.headersFrom").items() if remote else []):
            if header.at("valueFrom.type").string() == "Secret":
                yield header["name"].string(), header["valueFrom"]


def _tools(agent: Workload) -> list[Field]:
    return agent.root.at("spec.declarative.tools").items() + agent.root.at("spec.tools").items()


def _runs_code(spec: Field) -> bool:
    """A skill comes with a shell."""
    executes = spec.at("declarative.executeCodeBlocks").truth() is not Tristate.NO
    return executes or spec["byo"].present or spec["skills"].present


def _named(agent: Workload, reference: Field) -> tuple[str, str]:
    written = reference["name"].string() or reference["toolServer"].string() or reference["ref"].string()
    namespace, _, name = written.rpartition("/")
    return reference["namespace"].string(namespace or agent.namespace), name


def _uses(objects: Objects, agent: Workload, item: Field, kagent: _Named) -> Iterator[ToolUse]:
    is_agent = item["agent"].present
    reference = item["agent" if is_agent else "mcpServer"]
    if not reference.present:
        return
    namespace, name = _named(agent, reference)
    usual = ["Agent", "SandboxAgent"] if is_agent else ["MCPServer", "RemoteMCPServer", "ToolServer"]
    kinds = [reference["kind"].string()] if reference["kind"].string() else usual
    server = next(filter(None, (_server(objects, kind, namespace, name, kagent) for kind in kinds)), None)
    if server is None:
        message = f"{agent.node} uses the tools of `{namespace}/{name}`, which is not in these files"
        objects.inventory.blind_spots.append(BlindSpot(agent.node, Code.MISSING_REFERENCE, message, reference.span))
    elif is_agent:
        yield ToolUse(agent.node, server, reference.span)
    else:
        gated = frozenset(reference["requireApproval"].strings())
        yield ToolUse(agent.node, server, reference.span, tool_names(reference["toolNames"]), gated)


def _server(objects: Objects, kind: str, namespace: str, name: str, kagent: _Named) -> Node | str | None:
    if kind == "Service":
        return f"{name}.{namespace}.svc"
    if node := kagent.get((kind, namespace, name)):
        return node
    remote = objects.find(_KAGENT, kind, namespace, name)
    return next(filter(None, (url_host(remote.at(path)) for path in _URLS)), None) if remote else None
