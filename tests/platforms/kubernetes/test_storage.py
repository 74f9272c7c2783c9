"""Claims, volumes and folders that pods share."""

import pytest

import analyzer
from tests.support.manifests import gains, namespace, obj, pod, spec, write

CLAIM = {"persistentVolumeClaim": {"claimName": "data"}}

pytestmark = pytest.mark.usefixtures("repo")


def mounting(name, source, fields=None, **mount):
    mounts = [{"name": "it", "mountPath": "/data", **mount}]
    return pod(name, {"volumeMounts": mounts}, volumes=[{"name": "it", **source}], **(fields or {}))


def nfs(path, server="files.internal"):
    return {"nfs": {"server": server, "path": path}}


def efs(handle):
    return {"csi": {"driver": "efs.csi.aws.com", "volumeHandle": handle}}


@pytest.mark.parametrize(
    ("mine", "theirs", "access"),
    [
        ({}, {}, "write"),
        ({"readOnly": True}, {}, "read"),
        ({"readOnly": True}, {"readOnly": True}, None),
        ({"subPath": "a"}, {"subPath": "ab"}, None),
        ({"subPath": "a/b"}, {"subPath": "a"}, "write"),
        ({}, {"subPath": "a"}, "write"),
        ({"subPathExpr": "$(POD)"}, {"subPathExpr": "$(POD)"}, None),
        ({}, {"mountPath": "/docker-entrypoint.d"}, "control"),
    ],
)
def test_one_claim(mine, theirs, access):
    write(mounting("box", CLAIM, **mine), mounting("web", CLAIM, **theirs), mounting("shop/far", CLAIM))
    found = gains("mount")
    assert (found.get("web"), found.get("far")) == (access, None)


@pytest.mark.parametrize(
    ("mine", "theirs", "shared"),
    [
        (nfs("/models"), nfs("/models/"), True),
        (nfs("/"), nfs("/models"), True),
        (nfs("/models-lab"), nfs("/models"), False),
        (nfs("/models", "other.internal"), nfs("/models"), False),
        (
            {"csi": {"driver": "nfs.csi.k8s.io", "volumeAttributes": {"server": "files.internal", "share": "/"}}},
            nfs("/a"),
            True,
        ),
        (efs("fs-1"), efs("fs-1:/models"), True),
        (efs("fs-1"), efs("fs-1::fsap-2"), True),
        (efs("fs-1::fsap-1"), efs("fs-1::fsap-2"), False),
        ({"hostPath": {"path": "/srv"}}, {"local": {"path": "/srv/models"}}, True),
    ],
)
def test_two_volumes(mine, theirs, shared):
    def bound(name, source):
        claim = obj("v1", "PersistentVolumeClaim", f"{name}-space/data", spec={"volumeName": f"{name}-volume"})
        return [
            obj("v1", "PersistentVolume", f"{name}-volume", spec=source),
            claim,
            mounting(f"{name}-space/{name}", CLAIM),
        ]

    write(bound("box", mine), bound("web", theirs))
    assert gains("mount").get("web") == ("write" if shared else None)


@pytest.mark.parametrize(
    ("of_volume", "of_claim"),
    [
        ({"claimRef": {"namespace": "default", "name": "data"}}, {}),
        ({"storageClassName": "nfs"}, {"storageClassName": "nfs"}),
    ],
)
def test_a_claim_finds_its_volume(of_volume, of_claim):
    volume = obj("v1", "PersistentVolume", "models", spec=nfs("/models") | of_volume)
    claim = obj("v1", "PersistentVolumeClaim", "data", spec=of_claim)
    write(volume, claim, mounting("box", CLAIM), mounting("shop/web", nfs("/models")))
    assert gains("mount")["web"] == "write"


def stateful(name, labels=None):
    template = {"spec": spec({"volumeMounts": [{"name": "data", "mountPath": "/data"}]})}
    body = {"template": template, "volumeClaimTemplates": [{"metadata": {"name": "data"}}]}
    return obj("apps/v1", "StatefulSet", name, labels, spec=body)


def test_claim_templates_are_private_unless_named():
    write(stateful("box"), stateful("db"), mounting("backup", {"persistentVolumeClaim": {"claimName": "data-db-0"}}))
    assert "db" not in gains("mount")
    assert gains("mount", "backup")["db"] == "write"


def test_a_sandbox_owns_its_templates_claims_even_among_production():
    write(namespace("shop", **{"sandpath-zone": "production"}), stateful("shop/box", {"sandpath-zone": "sandbox"}))
    assert "shared-mount" not in {finding.rule.id for finding in analyzer.scan().findings}


@pytest.mark.parametrize(("pool", "access"), [("agents", "write"), ("shop", None)])
def test_a_folder_of_the_node_is_shared_only_on_that_node(pool, access):
    folder = {"hostPath": {"path": "/srv/cache"}}
    watcher = mounting("watcher", {"hostPath": {"path": "/"}})
    write(
        mounting("box", folder, {"nodeSelector": {"pool": "agents"}}),
        mounting("web", folder, {"nodeSelector": {"pool": pool}}),
        watcher,
    )
    found = gains("mount")
    assert (found.get("web"), found.get("watcher")) == (access, None)
