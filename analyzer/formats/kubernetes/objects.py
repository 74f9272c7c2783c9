"""Finds the objects in documents, and gives each an apiVersion, a kind and a name that are strings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from analyzer.formats.kubernetes.kinds import Kinds
from analyzer.formats.kubernetes.trees import child, get, items, put, remove, scalar, shallow, string
from analyzer.model.diagnostics import Code, Diagnostics
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree, describe
from analyzer.model.values import SymbolicString
from analyzer.syntax import limits

LOCAL_CONFIG = "config.kubernetes.io/local-config"


class Identity(NamedTuple):
    """What tells an object from all others. `namespace` is empty where the object gives none."""

    group: str
    kind: str
    namespace: str
    name: str


def identity(tree: Tree) -> Identity:
    group = string(tree, "apiVersion").rpartition("/")[0]
    return Identity(
        group, string(tree, "kind"), string(tree, "metadata", "namespace"), string(tree, "metadata", "name")
    )


def has_own_name(tree: Tree) -> bool:
    """Whether the name is not one that `find` made up. Two objects with such a name are never the same object."""
    return string(tree, "metadata", "name") != _made_up_name(string(tree, "metadata", "generateName"))


def is_local_config(tree: Tree) -> bool:
    """Whether an object only configures a tool. Kustomize and kpt leave it out of what they deploy."""
    return string(tree, "metadata", "annotations", LOCAL_CONFIG) not in ("", "false")


def _made_up_name(prefix: str) -> str:
    return prefix.rstrip("-.") or "unnamed"


def find(documents: Iterable[Tree], kinds: Kinds, diagnostics: Diagnostics) -> list[Mapping]:
    """The objects, out of their lists. Documents that are something else are passed over."""
    found = (_checked(tree, kinds, diagnostics) for document in documents for tree in _unwrapped(document, diagnostics))
    return [tree for tree in found if tree is not None]


def _unwrapped(document: Tree, diagnostics: Diagnostics) -> Iterator[Mapping]:
    if isinstance(document, Sequence):
        for item in document.items:
            if string(item, "apiVersion"):
                yield from _unwrapped(item, diagnostics)
    elif isinstance(document, Mapping):
        if string(document, "kind").endswith("List") and "items" in document.entries:
            for item in _list_items(document, diagnostics):
                yield from _unwrapped(item, diagnostics)
        else:
            yield document


def _list_items(wrapper: Mapping, diagnostics: Diagnostics) -> Iterator[Mapping]:
    listed = get(wrapper, "items")
    found = items(listed)
    if listed is not None and not isinstance(listed, Sequence):
        diagnostics.error(f"`items` must be a list, but is {describe(listed)}", wrapper.keys["items"])
        found = [listed] if isinstance(listed, Mapping) else []
    item_kind = string(wrapper, "kind").removesuffix("List")
    for item in found:
        if not isinstance(item, Mapping):
            diagnostics.error(f"each of `items` must be an object, but this is {describe(item)}", item.span)
            continue
        # The API server leaves the type off the items of a typed list.
        typed = shallow(item)
        for key, value in (("kind", item_kind), ("apiVersion", string(wrapper, "apiVersion"))):
            if item_kind and get(item, key) is None:
                put(typed, key, scalar(value, item.span))
        yield typed


def _checked(document: Mapping, kinds: Kinds, diagnostics: Diagnostics) -> Mapping | None:
    if not _is_object(document, kinds):
        return None
    tree = shallow(document)
    kind = _repair(tree, "kind", "kind", diagnostics)
    if not kind:
        if get(document, "kind") is None:
            diagnostics.error("this object has no `kind`, so it is not read", tree.span)
        return None
    if len(string(tree, "metadata", "name")) > limits.NAME_CHARACTERS:
        diagnostics.error(f"the name of this object has more than {limits.NAME_CHARACTERS:,} characters", tree.span)
        return None
    version = _repair(tree, "apiVersion", "apiVersion", diagnostics)
    if get(document, "apiVersion") is None:
        diagnostics.error(f"this {kind} has no `apiVersion`", tree.span)
    group = version.rpartition("/")[0]
    if meant := kinds.misspelled(group, kind):
        diagnostics.error(f"`{kind}` is not a kind of Kubernetes; it is read as `{meant}`", tree.keys["kind"])
        put(tree, "kind", scalar(kind := meant, tree.keys["kind"]))
    # A policy keeps the version that it has, for whether a cluster would accept it decides whether it seals.
    if kind != "NetworkPolicy":
        _move_to_own_group(tree, kind, kinds, diagnostics)
    _check_metadata(tree, kind, diagnostics)
    return tree


def _move_to_own_group(tree: Mapping, kind: str, kinds: Kinds, diagnostics: Diagnostics) -> None:
    group = identity(tree).group
    if kinds.built_in.get(kind) and string(tree, "apiVersion") == "v1":
        message = f"a {kind} has an `apiVersion` in `{kinds.built_in[kind]}`, so a cluster would refuse this one"
        diagnostics.blind_spot(Code.INVALID_INPUT, message, tree.keys["apiVersion"])
    if kind in kinds.built_in and group != kinds.built_in[kind] and (not group or group in kinds.retired_groups):
        put(
            tree, "apiVersion", scalar(f"{kinds.built_in[kind]}/v1".lstrip("/"), tree.keys.get("apiVersion", tree.span))
        )


def _is_object(document: Mapping, kinds: Kinds) -> bool:
    """Whether a document is meant as a Kubernetes object, even if it is a faulty one."""
    version, kind = string(document, "apiVersion"), string(document, "kind")
    group = version.rpartition("/")[0]
    if kinds.foreign_groups.match(group or version):
        return False
    if kind in kinds.built_in:
        return _is_built_in_object(document, group, kind, kinds)
    if "/" in version or version == "v1":
        return "metadata" in document.entries or (kind in kinds.running and "spec" in document.entries)
    return document.entries.keys() >= {"apiVersion", "kind", "metadata", "spec"}


def _is_built_in_object(document: Mapping, group: str, kind: str, kinds: Kinds) -> bool:
    if "apiVersion" not in document.entries:
        return bool(string(document, "metadata", "name"))
    return "metadata" in document.entries or not group or kinds.is_built_in(group, kind)


def _check_metadata(tree: Mapping, kind: str, diagnostics: Diagnostics) -> None:
    given = get(tree, "metadata")
    at = tree.keys.get("metadata", tree.span)
    reported = given is not None and not isinstance(given, Mapping)
    if given is not None and reported:
        diagnostics.error(f"`metadata` must be a mapping, but is {describe(given)}", at)
        given = next(iter(items(given)), None)
    if isinstance(given, Mapping):
        put(tree, "metadata", shallow(given), at)
    metadata = child(tree, "metadata", at)
    reported = reported or (get(metadata, "name") is not None and not isinstance(get(metadata, "name"), Scalar))
    _repair(metadata, "namespace", "metadata.namespace", diagnostics)
    if _repair(metadata, "name", "metadata.name", diagnostics):
        return
    prefix = _repair(metadata, "generateName", "metadata.generateName", diagnostics)
    if not prefix and not reported:
        diagnostics.error(f"this {kind} has no `metadata.name`", at)
    put(metadata, "name", scalar(_made_up_name(prefix), metadata.keys.get("generateName", at)))


def _repair(parent: Mapping, key: str, path: str, diagnostics: Diagnostics) -> str:
    """Report a field that is no string, and keep what it evidently means."""
    value = get(parent, key)
    if value is not None and not (isinstance(value, Scalar) and isinstance(value.value, str | SymbolicString)):
        at = parent.keys[key]
        diagnostics.error(f"`{path}` must be a string, but is {describe(value)}", at)
        remove(parent, key)
        if meant := string(value) or string(next(iter(items(value)), None)):
            put(parent, key, scalar(meant, at))
    return string(parent, key)
