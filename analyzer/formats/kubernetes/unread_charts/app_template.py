"""A summary of bjw-s's app-template, a chart whose values spell out its objects in a shorthand."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from analyzer.catalog.charts import AppTemplate, AppTemplateVersion
from analyzer.formats.kubernetes.trees import get, is_true, items, string
from analyzer.formats.kubernetes.unread_charts.app_names import ACCOUNTS, CLAIM, App, enabled
from analyzer.formats.kubernetes.unread_charts.app_pods import claim_templates, pod_template
from analyzer.formats.kubernetes.unread_charts.building import (
    RBAC,
    Fields,
    StandIns,
    manifest,
    picked,
    texts,
    workload_metadata,
)
from analyzer.formats.kubernetes.unread_charts.release import UnreadRelease
from analyzer.formats.kubernetes.unread_charts.values import are_all_known, is_empty, is_unknown
from analyzer.model.tree import Mapping, Tree, built
from analyzer.model.values import Symbol, SymbolicString

_MAJOR = re.compile(r"[v^~= ]*([0-9]{1,4})(?![0-9])")
_VOLUME_TYPES = ("", CLAIM, "secret", "configMap", "hostPath", "nfs", "emptyDir", "ephemeral", "image", "custom")


def summary(release: UnreadRelease, values: Mapping, chart: AppTemplate) -> StandIns | None:
    """The release's objects, or None if its version or its values are not those of the chart that is summarised."""
    version, controllers = _version(release, chart), enabled(values, "controllers")
    if version is None or not controllers or not all(_is_plain(item, chart) for item in controllers.values()):
        return None
    app = App(release, values, version)
    objects = [_workload(app, identifier, chart) for identifier in controllers]
    objects += (*_listed_objects(app), *_static_tokens(app))
    return StandIns(tuple(objects), complete=are_all_known(values, chart.known) and _is_settled(app))


def _version(release: UnreadRelease, chart: AppTemplate) -> AppTemplateVersion | None:
    written = _MAJOR.match(release.version)
    major = int(written[1]) if written else None
    return next((row for row in chart.versions if row.major == major), None)


def _listed_objects(app: App) -> Iterator[Mapping]:
    for section, (usual_type, fields_of) in _SECTIONS.items():
        for identifier, item in app.section(section).items():
            is_wide = section.startswith("rbac.") and string(item, "type").startswith("Cluster")
            type = usual_type.replace("/Role", "/ClusterRole") if is_wide else usual_type
            name, metadata = app.name(section, identifier), _metadata(app, item)
            yield manifest(app.release, type, name, item.span, fields_of(app, item), metadata=metadata)


def _static_tokens(app: App) -> Iterator[Mapping]:
    """The Secrets with a lasting token: of each account in version 3, and later of those that ask for one."""
    for identifier, account in app.section(ACCOUNTS).items():
        if app.version.major == 3 or is_true(account, "staticToken"):
            name = f"{app.full_name}-{identifier}-sa-token"
            metadata: Fields = {"annotations": {"kubernetes.io/service-account.name": app.name(ACCOUNTS, identifier)}}
            fields: Fields = {"type": "kubernetes.io/service-account-token"}
            yield manifest(app.release, "v1/Secret", name, account.span, fields, metadata=metadata)


def _is_plain(controller: Tree, chart: AppTemplate) -> bool:
    return string(controller, "type") in ("", *chart.kinds) and bool(enabled(controller, "containers"))


def _is_settled(app: App) -> bool:
    """Whether the values that decide which objects there are, and what pods are made of, are known."""
    policies, controllers = app.section("networkpolicies").values(), app.section("controllers").values()
    deciding = [get(policy, key) for policy in policies for key in ("enabled", "rules")]
    deciding += (get(item, key) for item in controllers for key in ("pod", "defaultContainerOptions", ACCOUNTS))
    deciding += (get(binding, "subjects") for binding in app.section("rbac.bindings").values())
    volume_types = (string(item, "type") for item in app.section("persistence").values())
    return not any(map(is_unknown, deciding)) and all(kind in _VOLUME_TYPES for kind in volume_types)


def _metadata(app: App, item: Tree) -> Fields:
    return {key: texts(app.values, "global", key) | texts(item, key) for key in ("labels", "annotations")}


def _workload(app: App, identifier: str, chart: AppTemplate) -> Mapping:
    controller = app.section("controllers")[identifier]
    kind = string(controller, "type") or "deployment"
    spec = picked(controller, "replicas") | {"template": pod_template(app, identifier, controller)}
    if kind == "cronjob":
        spec = {"jobTemplate": {"spec": spec}}
    elif kind == "statefulset":
        claims = claim_templates(controller).items()
        spec["volumeClaimTemplates"] = [
            built({"metadata": {"name": name}, **_claim(app, item)}, item.span) for name, item in claims
        ]
    metadata = workload_metadata(app.release, texts(app.values, "global", "labels") | texts(controller, "labels"))
    name = app.name("controllers", identifier)
    return manifest(app.release, chart.kinds[kind], name, controller.span, {"spec": spec}, metadata=metadata)


def _claim(app: App, item: Tree) -> Fields:
    named: Fields = {"storageClassName": get(item, "storageClass"), "accessModes": [get(item, "accessMode")]}
    return {"spec": named | picked(item, "volumeName", "dataSource", "dataSourceRef")}


def _selector(app: App, item: Tree) -> Fields:
    return app.selector(string(item, "controller")) | texts(item, "extraSelectorLabels")


def _service(app: App, item: Tree) -> Fields:
    ports = [
        picked(port, "port", "targetPort", "nodePort")
        | {"name": name, "protocol": string(port, "protocol") if string(port, "protocol") in ("UDP", "SCTP") else "TCP"}
        for name, port in enabled(item, "ports").items()
    ]
    settings = picked(item, "type", "externalName", "externalIPs", "loadBalancerSourceRanges")
    return {"spec": settings | {"selector": _selector(app, item), "ports": ports}}


def _network_policy(app: App, item: Tree) -> Fields:
    pods = get(item, "podSelector") or {"matchLabels": _selector(app, item)}
    rules = {key: found for key in ("ingress", "egress") if not is_empty(found := get(item, "rules", key))}
    return {"spec": {"podSelector": pods, **picked(item, "policyTypes"), **rules}}


def _binding(app: App, item: Tree) -> Fields:
    role = get(item, "roleRef")
    own = app.section("rbac.roles").get(string(role, "identifier"))
    kind = (get(own, "type") or "Role") if own else get(role, "kind")
    return {
        "roleRef": {"apiGroup": RBAC, "kind": kind, "name": app.referred_to("rbac.roles", role)},
        "subjects": [_subject(app, subject) for subject in items(item, "subjects")],
    }


def _subject(app: App, given: Tree) -> Tree:
    if not string(given, "identifier"):
        return given
    namespace = app.release.namespace or SymbolicString.of(Symbol(f"{app.release.own_name}#namespace", "namespace"))
    return built(
        {"kind": "ServiceAccount", "name": app.referred_to(ACCOUNTS, given), "namespace": namespace}, given.span
    )


# The sections that are not controllers, each with the type of its objects and what gives their fields.
_SECTIONS: dict[str, tuple[str, Callable[[App, Tree], Fields]]] = {
    ACCOUNTS: ("v1/ServiceAccount", lambda _, item: picked(item, "automountServiceAccountToken")),
    "secrets": ("v1/Secret", lambda _, item: {"type": get(item, "type"), "stringData": texts(item, "stringData")}),
    "configMaps": ("v1/ConfigMap", lambda _, item: {"data": texts(item, "data")}),
    CLAIM: ("v1/PersistentVolumeClaim", _claim),
    "service": ("v1/Service", _service),
    "networkpolicies": ("networking.k8s.io/v1/NetworkPolicy", _network_policy),
    "rbac.roles": (f"{RBAC}/v1/Role", lambda _, item: picked(item, "rules")),
    "rbac.bindings": (f"{RBAC}/v1/RoleBinding", _binding),
}
