"""ToolHive's servers, its proxies for remote ones, and the virtual servers that put a group behind one address."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from analyzer.model.assumptions import assume
from analyzer.model.nodes import Node
from analyzer.model.structs import replace
from analyzer.model.tools import ToolServer, ToolUse
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.tool_fields import service_names, tool_names, url_host
from analyzer.platforms.kubernetes.workloads import Workload

_GROUP = "toolhive.stacklok.dev"
_VIRTUAL = "VirtualMCPServer"
_SERVICES = {"MCPServer": "mcp-{}-proxy", "MCPRemoteProxy": "mcp-{}-remote-proxy", _VIRTUAL: "vmcp-{}"}


def describe(objects: Objects, workloads: Sequence[Workload]) -> None:
    """Tells the linker of each ToolHive server, and of the servers that it passes calls on to."""
    tools = objects.inventory.tools
    servers = [workload for workload in workloads if workload.kind.group == _GROUP and workload.kind.kind in _SERVICES]
    for workload in servers:
        tools.servers.append(_server(objects, workload))
        spec = workload.root["spec"]
        if workload.kind.kind == _VIRTUAL:
            tools.uses += _backends(objects, workload, servers)
        elif host := _remote(spec):
            tools.uses.append(ToolUse(workload.node, host, spec.span, _filter(objects, spec, "tools")))


def _server(objects: Objects, workload: Workload) -> ToolServer:
    """The operator puts a proxy in front of the server, which filters its tools and may ask for a token."""
    spec, kind = workload.root["spec"], workload.kind.kind
    auth = spec["incomingAuth"] if kind == _VIRTUAL else spec
    guarded = auth["type"].string("anonymous") != "anonymous" or any(
        auth[key].present for key in ("oidcConfig", "oidcConfigRef", "authzConfig")
    )
    return ToolServer(
        workload.node,
        _filter(objects, spec, "tools"),
        service_names(_SERVICES[kind].format(workload.name), workload.namespace),
        relays=kind != "MCPServer",
        guard=assume(f"`{workload.name}` accepts a token that the sandbox has") if guarded else None,
    )


def _backends(objects: Objects, virtual: Workload, servers: Sequence[Workload]) -> Iterator[ToolUse]:
    """The tools that a virtual server passes on from the members of its group."""
    spec = virtual.root["spec"]
    aggregation = _config(spec, "aggregation")
    composes = any(_config(spec, key).items() for key in ("compositeTools", "compositeToolRefs"))
    rules = {item["workload"].string(): item for item in aggregation["tools"].items()}
    for use in _members(objects, virtual, servers):
        rule = rules.get(use.prefix)
        hidden = Tristate.YES in (aggregation["excludeAllTools"].truth(), rule and rule["excludeAll"].truth())
        listed = _filter(objects, rule, "filter") if rule else None
        if not hidden:
            yield replace(use, tools=listed)
        # A tool that it hides can still be a step of one of its composite tools.
        if composes and (hidden or listed):
            yield replace(use, assumption=assume(f"a composite tool of `{virtual.name}` calls such a tool"))


def _members(objects: Objects, virtual: Workload, servers: Sequence[Workload]) -> Iterator[ToolUse]:
    """A use of all the tools of each server that is in the virtual server's group, or may be."""
    group = _config(virtual.root["spec"], "groupRef")
    for root, server in _candidates(objects, servers):
        own_group, name = root.at("spec.groupRef"), root.resource.name
        if not server or root.resource.namespace != virtual.namespace:
            continue
        if _name(own_group) == _name(group):
            yield ToolUse(virtual.node, server, group.span, prefix=name)
        elif own_group.present and "${" in _name(own_group) + _name(group):
            yield ToolUse(
                virtual.node, server, group.span, assumption=assume(f"`{name}` is in that group"), prefix=name
            )


def _candidates(objects: Objects, servers: Sequence[Workload]) -> Iterator[tuple[Field, Node | str | None]]:
    """Each object that can be in a group, with its node or the host that it stands for."""
    yield from ((server.root, server.node) for server in servers if server.kind.kind != _VIRTUAL)
    yield from ((root, _remote(root["spec"])) for root in objects.of_kind(_GROUP, "MCPServerEntry"))


def _config(spec: Field, key: str) -> Field:
    """A field of a virtual server, which some versions keep under `config`."""
    return spec[key] if spec[key].present else spec["config"][key]


def _name(reference: Field) -> str:
    return (reference["name"] if reference.is_mapping else reference).string()


def _remote(spec: Field) -> str | None:
    return url_host(spec["remoteURL"]) or url_host(spec["remoteUrl"])


def _filter(objects: Objects, holder: Field, key: str) -> tuple[str, ...] | None:
    name = holder.at("toolConfigRef.name").string()
    config = objects.find(_GROUP, "MCPToolConfig", holder.resource.namespace, name)
    return tool_names(config.at("spec.toolsFilter") if config else holder[key])
