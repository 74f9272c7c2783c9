"""Shorthand for writing Kubernetes objects and comparing what a pod gets to."""

from pathlib import Path

import yaml

import analyzer

RBAC = "rbac.authorization.k8s.io"
PASSWORD = "orders-pw-93ab"


def obj(version, kind, name, labels=None, annotations=None, **fields):
    """`name` is NAMESPACE/NAME or NAME."""
    namespace, _, name = name.rpartition("/")
    metadata = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    return {"apiVersion": version, "kind": kind, "metadata": {k: v for k, v in metadata.items() if v}, **fields}


def spec(container=None, **fields):
    """A pod's spec, whose one container mounts each of its volumes unless it says otherwise."""
    mounts = [{"name": each["name"], "mountPath": f"/mnt/{each['name']}"} for each in fields.get("volumes", ())]
    return {"containers": [{"name": "main", "image": "alpine", "volumeMounts": mounts, **(container or {})}], **fields}


def pod(name, container=None, labels=None, annotations=None, **fields):
    return obj("v1", "Pod", name, labels, annotations, spec=spec(container, **fields))


def deployment(name, container=None, **fields):
    return obj("apps/v1", "Deployment", name, spec={"template": {"spec": spec(container, **fields)}})


def namespace(name, enforce=None, **labels):
    labels |= {"pod-security.kubernetes.io/enforce": enforce} if enforce else {}
    return obj("v1", "Namespace", name, labels)


def secret(name, **values):
    return obj("v1", "Secret", name, stringData=values or {"password": PASSWORD})


def rule(verbs, resources, groups="", names=None):
    listed = {"verbs": verbs.split(), "resources": resources.split(), "apiGroups": groups.split() or [""]}
    return listed | ({"resourceNames": names.split()} if names else {})


def role(name, *rules, **fields):
    return obj(f"{RBAC}/v1", "Role" if "/" in name else "ClusterRole", name, rules=list(rules), **fields)


def binding(name, role_name, to="agents/agent", kind="ClusterRole"):
    """`to` is a service account, or a whole subject."""
    if isinstance(to, str):
        to = {"kind": "ServiceAccount", **dict(zip(("namespace", "name"), to.split("/"), strict=True))}
    sort = "RoleBinding" if "/" in name else "ClusterRoleBinding"
    return obj(f"{RBAC}/v1", sort, name, roleRef={"kind": kind, "name": role_name}, subjects=[to])


def grant(scope, *rules, to="agents/agent", name="granted"):
    """A ClusterRole, bound in the namespace `scope`, or with None in the whole cluster."""
    return [role(name, *rules), binding(f"{scope}/{name}" if scope else name, name, to)]


def write(*objects):
    flat = [each for item in objects for each in (item if isinstance(item, list) else [item])]
    Path("cluster.yaml").write_text(yaml.safe_dump_all(flat, sort_keys=False))


def gains(via, source="box"):
    """{target: access} for what the source gets to with no pivot. A possible gain ends in `?`."""
    return {name: access for name, access in all_gains(via, source).items() if not access.endswith("+")}


def all_gains(via, source="box"):
    """As `gains`, with those by way of a pivot, which end in `+`."""
    result = analyzer.reach(sources=[source])
    assert not result.unread(), result.diagnostics
    return {
        path.target.name: f"{path.access}{'' if path.certain else '?'}{'+' if path.pivots else ''}"
        for path in result.paths
        if path.via == via
    }


def said(level, **options):
    """The diagnostics of a scan that are about some line."""
    return [each.message for each in analyzer.scan(**options).diagnostics if each.level == level and each.span]
