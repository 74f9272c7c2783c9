"""The pod template that app-template makes for one of its controllers."""

from __future__ import annotations

from collections.abc import Iterator

from analyzer.formats.kubernetes.trees import entries, get, is_true, items, string
from analyzer.formats.kubernetes.unread_charts.app_names import CLAIM, App, enabled
from analyzer.formats.kubernetes.unread_charts.building import Fields, image_of, picked, texts, variables
from analyzer.formats.kubernetes.unread_charts.values import is_empty, is_off, is_unknown, merged
from analyzer.model.tree import Mapping, Scalar, Tree, built

_SOURCES = {"secret": "secrets", "configMap": "configMaps"}  # each with the section in which the chart makes such


def pod_template(app: App, identifier: str, controller: Mapping) -> Fields:
    defaults, own = get(app.values, "defaultPodOptions"), get(controller, "pod")
    options = _with_defaults(defaults, own, merge=string(app.values, "defaultPodOptionsStrategy") == "merge")
    is_propagated = is_true(app.values, "global", "propagateGlobalMetadataToPods")
    shared = get(app.values, "global") if is_propagated else None
    metadata = {key: texts(shared, key) | texts(defaults, key) | texts(own, key) for key in ("labels", "annotations")}
    metadata["labels"] = app.selector(identifier) | metadata["labels"]
    spec = {
        "automountServiceAccountToken": app.version.automount,
        **{key: value for key, value in options.items() if key not in metadata},
        "serviceAccountName": app.account_of(controller),
        "volumes": [_volume(app, name, item) for name, item in app.section("persistence").items()],
    }
    for stage in ("containers", "initContainers"):
        spec[stage] = [_container(app, identifier, stage, name) for name in enabled(controller, stage)]
    return {"metadata": metadata, "spec": spec}


def claim_templates(controller: Tree) -> dict[str, Tree]:
    listed = items(controller, "statefulset", "volumeClaimTemplates")
    return {string(item, "name"): item for item in listed if not is_off(item, "enabled")}


def _with_defaults(defaults: Tree | None, own: Tree | None, merge: bool) -> dict[str, Tree]:
    """Options that replace the defaults one by one or, with `merge`, are merged into them."""
    layers = [merged([own], defaults)] if merge and isinstance(defaults, Mapping) else [defaults, own]
    given = (entry for layer in layers for entry in entries(layer).items())
    return {key: value for key, value in given if is_off(value) or not is_empty(value)}


def _container(app: App, controller_id: str, stage: str, name: str) -> Mapping:
    controller = app.section("controllers")[controller_id]
    own = enabled(controller, stage)[name]
    has_defaults = stage == "containers" or not is_off(controller, "applyDefaultContainerOptionsToInitContainers")
    defaults = get(controller, "defaultContainerOptions") if has_defaults else None
    merge = string(controller, "defaultContainerOptionsStrategy") == "merge"
    given = built({**_with_defaults(defaults, own, merge=merge)}, own.span)
    env, sources = get(given, "env"), get(given, "envFrom")
    fields = picked(given, "securityContext", "resources", "ports", "restartPolicy") | {
        "name": string(given, "nameOverride") or name,
        "image": image_of(merged([get(defaults, "image"), get(own, "image")], Mapping({}, {}, own.span))),
        "env": env if is_unknown(env) else variables(env),
        "envFrom": sources if is_unknown(sources) else [_source(app, item) for item in items(sources)],
        "volumeMounts": list(_mounts(app, controller_id, name)),
    }
    for key in ("command", "args"):
        words = get(given, key)
        fields[key] = [words] if isinstance(words, Scalar) else words
    return built(fields, own.span)


def _source(app: App, item: Tree) -> Mapping:
    """An item of `envFrom`. A bare name is an identifier if the chart makes such an object."""
    fields = picked(item, "prefix")
    for kind, section in _SOURCES.items():
        if bare := get(item, kind):
            is_own = string(bare) in app.section(section)
            fields[f"{kind}Ref"] = {"name": app.name(section, string(bare)) if is_own else bare}
        elif reference := get(item, f"{kind}Ref"):
            fields[f"{kind}Ref"] = {"name": app.referred_to(section, reference)}
    return built(fields, item.span)


def _mounts(app: App, controller_id: str, container: str) -> Iterator[Mapping]:
    for name, item in app.section("persistence").items():
        yield from _mounts_of(name, item, items(item, "advancedMounts", controller_id, container))
    for name, claim in claim_templates(app.section("controllers")[controller_id]).items():
        yield from _mounts_of(name, claim, items(claim, "advancedMounts", container))


def _mounts_of(name: str, item: Tree, advanced: list[Tree]) -> Iterator[Mapping]:
    """A volume that lists no mounts is mounted in every container, and so may one whose mounts are not known be."""
    lists = [get(item, key) for key in ("globalMounts", "advancedMounts")]
    usual: Fields = {"name": name, "mountPath": get(item, "hostPath") or f"/{name}"}
    if all(map(is_empty, lists)) or any(map(is_unknown, lists)):
        yield built(usual, item.span)
    for mount in (*items(item, "globalMounts"), *advanced):
        place: Fields = {"mountPath": get(mount, "path") or usual["mountPath"]}
        yield built(usual | place | picked(mount, "subPath", "subPathExpr", "readOnly"), mount.span)


def _volume(app: App, name: str, item: Mapping) -> Mapping:
    kind = string(item, "type") or CLAIM
    sources: dict[str, Fields] = {
        CLAIM: {"claimName": get(item, "existingClaim") or app.name(CLAIM, name)},
        "secret": {"secretName": app.referred_to("secrets", item), **picked(item, "items")},
        "configMap": {"name": app.referred_to("configMaps", item), **picked(item, "items")},
        "hostPath": {"path": get(item, "hostPath")},
        "nfs": picked(item, "server", "path"),
    }
    source = entries(item, "volumeSpec") if kind == "custom" else {kind: sources.get(kind, {})}
    return built({**source, "name": name}, item.span)
