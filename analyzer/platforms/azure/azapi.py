"""Gives each `azapi_resource` the type that it declares, so that tables can list it like any other resource."""

from __future__ import annotations

from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.structs import replace
from analyzer.platforms.cloud import arguments


def typed(root: Root) -> Root:
    """The root with `microsoft.app/sessionpools` for the type of such a resource, and its `body` as a tree."""
    resources = tuple(map(_typed, root.resources))
    return root if resources == root.resources else replace(root, resources=resources)


def _typed(resource: Resource) -> Resource:
    kind = _declared(resource)
    if not kind:
        return resource
    given = resource.arguments
    if body := given.entries.get("body"):
        given = replace(given, entries=given.entries | {"body": arguments.document(body)})
    return replace(resource, type=kind, arguments=given)


def _declared(resource: Resource) -> str | None:
    if resource.type != "azapi_resource" or resource.is_data:
        return None
    kind = str(tf.text(resource.get("type")) or "").partition("@")[0].lower()
    return kind if "/" in kind and "${" not in kind else None
