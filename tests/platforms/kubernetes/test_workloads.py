"""Kinds of workload, their names, and their service accounts."""

import json
from pathlib import Path

import pytest

import analyzer
from analyzer.catalog import Catalog
from analyzer.model.diagnostics import UsageError
from analyzer.platforms.kubernetes.kinds import workload_kinds
from tests.support.manifests import binding, deployment, gains, namespace, obj, pod, said, spec, write

EXTENSIONS = "extensions.agents.x-k8s.io/v1beta1"
PRIVILEGED = {"spec": spec({"securityContext": {"privileged": True}})}

pytestmark = pytest.mark.usefixtures("repo")


def sandboxes():
    return [node.name for node in analyzer.scan().sandboxes]


@pytest.mark.parametrize(
    ("version", "kind", "body", "is_sandbox"),
    [
        ("v1", "ReplicationController", {"template": PRIVILEGED}, False),
        *(("apps/v1", kind, {"template": PRIVILEGED}, False) for kind in ("Deployment", "StatefulSet", "DaemonSet")),
        ("extensions/v1beta1", "ReplicaSet", {"template": PRIVILEGED}, False),
        ("v1", "Deployment", {"template": PRIVILEGED}, False),
        ("batch/v1", "Job", {"template": PRIVILEGED}, False),
        ("batch/v1", "CronJob", {"jobTemplate": {"spec": {"template": PRIVILEGED}}}, False),
        ("agents.x-k8s.io/v1beta1", "Sandbox", {"podTemplate": PRIVILEGED}, True),
        (EXTENSIONS, "SandboxTemplate", {"podTemplate": PRIVILEGED}, True),
        ("sandbox.opensandbox.io/v1alpha1", "Pool", {"template": PRIVILEGED}, True),
        ("sandbox.opensandbox.io/v1alpha1", "BatchSandbox", {"template": PRIVILEGED}, True),
        ("actions.github.com/v1alpha1", "AutoscalingRunnerSet", {"template": PRIVILEGED}, True),
        ("kagent.dev/v1alpha2", "Agent", {"byo": {"deployment": PRIVILEGED["spec"]["containers"][0]}}, True),
        ("toolhive.stacklok.dev/v1beta1", "MCPServer", {"image": "fetch", "podTemplateSpec": PRIVILEGED}, False),
        ("example.com/v1", "Unheard", {"groups": [{"template": PRIVILEGED}]}, False),
    ],
)
def test_each_kind_has_its_pod_read(version, kind, body, is_sandbox):
    write(obj(version, kind, "agents/task", spec=body))
    assert gains("escape", source="task") == {"host": "control"}
    assert sandboxes() == (["task"] if is_sandbox else [])


def test_a_policy_that_describes_pods_runs_none():
    write(obj("kyverno.io/v1", "ClusterPolicy", "box", spec={"rules": [{"pattern": PRIVILEGED}]}))
    with pytest.raises(UsageError):
        gains("escape")


def test_users_add_kinds_and_hear_of_mistakes():
    def gains_with(**row):
        catalog = {"kubernetes": {"workloads": [{"group": "example.com", "kind": "Cell", **row}]}}
        Path("sandpath.yaml").write_text(json.dumps({"version": 1, "catalog": catalog}))
        return gains("escape")

    row = {"group": "example.com", "kind": "Cell", "template": "spec.pod"}
    assert workload_kinds(Catalog({"kubernetes": {"workloads": [row]}}))["example.com", "Cell"].plural == "cells"
    write(obj("example.com/v1", "Cell", "agents/box", spec={"pod": PRIVILEGED}))
    assert gains_with(template="spec.pod") == {"host": "control"}
    with pytest.raises(UsageError, match="Did you mean `sandbox`"):
        gains_with(template="spec.pod", sandbx="a cell")
    with pytest.raises(UsageError, match="`template` must be a string, but is a list"):
        gains_with(template=["spec"])


def test_names_and_ids():
    owned = pod("shop/web-1")
    owned["metadata"]["ownerReferences"] = [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web"}]
    write(owned)
    (node,) = analyzer.reach(sources=["web"]).sources
    assert node.names == ("web-1", "shop/web-1", "Pod/shop/web-1", "web", "shop/web", "ReplicaSet/shop/web")
    assert node.id.endswith("/Pod/shop/web-1")


def test_pools_and_claims_are_names_of_their_template():
    template = obj(EXTENSIONS, "SandboxTemplate", "box", spec={"podTemplate": PRIVILEGED})
    pool = obj(EXTENSIONS, "SandboxWarmPool", "warm", spec={"sandboxTemplateRef": {"name": "box"}})
    write(template, pool, obj(EXTENSIONS, "SandboxClaim", "mine", spec={"warmPoolRef": {"name": "warm"}}))
    assert sandboxes() == ["box"]
    assert gains("escape", "mine") == {"host": "control"}
    write(pool)
    assert "names a SandboxTemplate that is not in these files" in said("warning")[0]


def test_a_helper_container_does_not_make_a_sandbox():
    write(pod("web", initContainers=[{"name": "sandbox", "image": "langgenius/dify-sandbox"}]))
    assert sandboxes() == []


def test_zones_come_from_the_namespace_and_the_pod_template():
    labelled = deployment("shop/marked")
    labelled["spec"]["template"]["metadata"] = {"labels": {"sandpath-zone": "sandbox"}}
    write(namespace("agents", **{"sandpath-zone": "sandbox"}), pod("agents/inside"), labelled, pod("prod/web"))
    assert sorted(sandboxes()) == ["inside", "marked"]
    assert "web" in [node.name for node in analyzer.scan().production]


def projected(**token):
    return [{"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "token", **token}}]}}]


@pytest.mark.parametrize(
    ("of_account", "fields", "has_token"),
    [
        (None, {}, True),
        (False, {}, False),
        (False, {"automountServiceAccountToken": True}, True),
        (True, {"automountServiceAccountToken": False}, False),
        (False, {"volumes": projected()}, True),
        (False, {"volumes": projected(audience="sts.amazonaws.com")}, False),
        (False, {"volumes": projected(), "container": {"volumeMounts": []}}, False),
    ],
)
def test_whether_a_pod_has_its_token(of_account, fields, has_token):
    account = obj("v1", "ServiceAccount", "agent", automountServiceAccountToken=of_account)
    write(account, pod("box", serviceAccountName="agent", **fields))
    assert gains("identity") == ({"agent": "control"} if has_token else {})


@pytest.mark.parametrize(("asked", "expected"), [(None, set()), (True, {"agent"})])
def test_a_template_has_no_token_unless_it_asks(asked, expected):
    write(
        obj(
            EXTENSIONS,
            "SandboxTemplate",
            "box",
            spec={"podTemplate": {"spec": spec(serviceAccountName="agent", automountServiceAccountToken=asked)}},
        )
    )
    assert gains("identity").keys() == expected


def test_a_controller_chooses_the_account():
    write(obj("toolhive.stacklok.dev/v1beta1", "MCPServer", "box", spec={"image": "fetch"}))
    assert gains("identity") == {"box-sa": "control"}


def test_an_identity_with_no_route_to_the_api_is_only_possible():
    deny = obj("networking.k8s.io/v1", "NetworkPolicy", "deny", spec={"podSelector": {}, "policyTypes": ["Egress"]})
    write(pod("box", serviceAccountName="agent"), deny)
    assert gains("identity") == {"agent": "control?"}


def test_a_shared_account_matters_once_something_trusts_it():
    pods = [pod(f"agents/{name}", serviceAccountName="agent") for name in ("box", "web")]
    write(pods)
    assert "web" not in gains("identity")
    write(pods, binding("agents/it", "view"))
    assert gains("identity")["web"] == "credential"


def test_what_seems_made_for_pods_created_at_run_time_is_reported():
    def policy(name, role):
        return obj("networking.k8s.io/v1", "NetworkPolicy", name, spec={"podSelector": {"matchLabels": {"role": role}}})

    accounts = [obj("v1", "ServiceAccount", name) for name in ("sandbox-user", "sandbox-controller", "backup")]
    write(pod("web"), accounts, policy("lock-down", "sandbox"), policy("cache", "cache"))
    (of_account,) = said("warning")
    assert "service account `sandbox-user`" in of_account
    assert sandboxes() == ["lock-down"]
