"""kagent's tool servers, and the tools that each of its agents is given."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from analyzer.model.diagnostics import BlindSpot, Code
from analyzer.model.nodes import Node
from analyzer.model.tools import ToolServer, ToolUse
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.tool_fields import service_names, tool_names, url_host
from analyzer.platforms.kubernetes.workloads import Workload

_KAGENT = "kagent.dev"
_URLS = ("spec.url", "spec.config.streamableHttp.url", "spec.config.sse.url")

_Named = dict[tuple[str, str, str], Node]  # by kind, namespace and name


def describe(objects: Objects, workloads: Sequence[Workload]) -> None:
    """Tells the linker of each server, and of the tools that each agent uses. An agent that another calls is both."""
    tools = objects.inventory.tools
    own = [workload for workload in workloads if workload.kind.group == _KAGENT]
    nodes = {(workload.kind.kind, workload.namespace, workload.name): workload.node for workload in own}
    for workload in own:
        _describe_one(objects, workload, nodes)
    called = {use.server for use in tools.uses}
    for (kind, _, _), node in nodes.items():
        if kind != "MCPServer" and node in called:
            tools.servers.append(ToolServer(node, relays=True))


def _describe_one(objects: Objects, workload: Workload, nodes: _Named) -> None:
    tools = objects.inventory.tools
    if workload.kind.kind == "MCPServer":
        tools.servers.append(ToolServer(workload.node, hostnames=service_names(workload.name, workload.namespace)))
        return
    if not _runs_code(workload.root["spec"]):
        tools.confined.add(workload.node)
    for item in _tools(workload):
        tools.uses += _uses(objects, workload, item, nodes)


def header_secrets(objects: Objects, agent: Workload) -> Iterator[tuple[str, Field]]:
    """The headers that an agent sends to its servers from Secrets, which the controller writes into its pod."""
    if agent.kind.group != _KAGENT:
        return
    for item in _tools(agent):
        remote = objects.find(_KAGENT, "RemoteMCPServer", *_named(agent, item["mcpServer"]))
        headers = item["headersFrom"].items()
        if remote:
            headers += remote.at("spec.headersFrom").items()
        for header in headers:
            if header.at("valueFrom.type").string() == "Secret":
                yield header["name"].string(), header["valueFrom"]


def _tools(agent: Workload) -> list[Field]:
    return agent.root.at("spec.declarative.tools").items() + agent.root.at("spec.tools").items()


def _runs_code(spec: Field) -> bool:
    """Whether an agent can run code of its own choosing. A skill comes with a shell."""
    executes = spec.at("declarative.executeCodeBlocks").truth() is not Tristate.NO
    return executes or spec["byo"].present or spec["skills"].present


def _named(agent: Workload, reference: Field) -> tuple[str, str]:
    written = reference["name"].string() or reference["toolServer"].string() or reference["ref"].string()
    namespace, _, name = written.rpartition("/")
    return reference["namespace"].string(namespace or agent.namespace), name


def _uses(objects: Objects, agent: Workload, item: Field, nodes: _Named) -> Iterator[ToolUse]:
    is_agent = item["agent"].present
    reference = item["agent" if is_agent else "mcpServer"]
    if not reference.present:
        return
    namespace, name = _named(agent, reference)
    usual = ["Agent", "SandboxAgent"] if is_agent else ["MCPServer", "RemoteMCPServer", "ToolServer"]
    kinds = [reference["kind"].string()] if reference["kind"].string() else usual
    server = next(filter(None, (_server(objects, kind, namespace, name, nodes) for kind in kinds)), None)
    if server is None:
        message = f"{agent.node} uses the tools of `{namespace}/{name}`, which is not in these files"
        objects.inventory.blind_spots.append(BlindSpot(agent.node, Code.MISSING_REFERENCE, message, reference.span))
    elif is_agent:
        yield ToolUse(agent.node, server, reference.span)
    else:
        gated = frozenset(reference["requireApproval"].strings())
        yield ToolUse(agent.node, server, reference.span, tool_names(reference["toolNames"]), gated)


def _server(objects: Objects, kind: str, namespace: str, name: str, nodes: _Named) -> Node | str | None:
    if kind == "Service":
        return f"{name}.{namespace}.svc"
    if node := nodes.get((kind, namespace, name)):
        return node
    remote = objects.find(_KAGENT, kind, namespace, name)
    return next(filter(None, (url_host(remote.at(path)) for path in _URLS)), None) if remote else None
