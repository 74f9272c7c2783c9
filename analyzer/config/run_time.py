"""Reads the `run_time_sandboxes` of sandpath.yaml."""

from __future__ import annotations

from analyzer.config import fields
from analyzer.model.facts.run_time import DescribedContainer, DescribedPod, Description
from analyzer.model.nodes import Zone
from analyzer.model.options import Declaration
from analyzer.model.tree import Mapping, Tree

KEY = "run_time_sandboxes"
_POD_KEYS = ("name", "namespace", "labels", "account", "runtime")
_CONTAINER_KEYS = ("name", "network", "runtime")


def parse(tree: Tree | None) -> tuple[Description, ...]:
    described: dict[str, Description] = {}
    for item in fields.items(tree):
        description = _description(item)
        if described.setdefault(description.name, description) is not description:
            fields.fail(item.span, f"another run-time sandbox is already named `{description.name}`")
    return tuple(described.values())


def declaration(description: Description) -> Declaration:
    """Puts the workload that is made from a description into the sandbox zone."""
    name = description.name
    selector = f"Pod/{description.namespace}/{name}" if isinstance(description, DescribedPod) else name
    return Declaration(Zone.SANDBOX, selector, description.span)


def _description(tree: Tree) -> Description:
    given = fields.entries(tree, "a run-time sandbox", {*_POD_KEYS, *_CONTAINER_KEYS})

    def text(key: str) -> str:
        return fields.string(given[key], f"`{key}`") if key in given else ""

    if "name" not in given:
        fields.fail(tree.span, "a run-time sandbox needs a `name`")
    if ("namespace" in given) == ("network" in given):
        fields.fail(tree.span, "a run-time sandbox needs either `namespace`, for pods, or `network`, for Docker")
    if "network" in given:
        fields.entries(tree, "a run-time sandbox with `network`", _CONTAINER_KEYS)
        return DescribedContainer(text("name"), tree.span, network=text("network"), runtime=text("runtime"))
    return DescribedPod(
        name=text("name"),
        span=tree.span,
        namespace=text("namespace"),
        labels=_labels(given.get("labels")),
        account=text("account"),
        runtime=text("runtime"),
    )


def _labels(tree: Tree | None) -> dict[str, str]:
    given = fields.entries(tree, "`labels`", tree.keys if isinstance(tree, Mapping) else ())
    return {key: fields.string(value, f"the label `{key}`") for key, value in given.items()}
