"""External Secrets and the Secrets Store CSI driver."""

import pytest
import yaml

import analyzer
from tests.support.eks import annotated, gain, manifest, pod
from tests.support.scans import leaks
from tests.support.secret_sync import API, TAKES_ALL, WHOLE, external, store, world


def part(name):
    return {"data": [{"secretKey": "VALUE", "remoteRef": {"key": "shop/db", "property": name}}]}


@pytest.mark.parametrize(
    ("spec", "secret", "database"),
    [
        (WHOLE, "read", "credential"),
        (part("password"), "credential", "credential"),
        (part("username"), "credential", None),
        ({"dataFrom": [{"extract": {"key": "shop/db"}}]}, "read", "credential"),
        ({"dataFrom": [{"find": {"name": {"regexp": "^shop/.*"}}}]}, "read", "credential"),
        ({"dataFrom": [{"find": {"name": {"regexp": "^lab/"}}}]}, None, None),
        ({"dataFrom": [{"find": {"tags": {"team": "shop"}}}]}, "read", "credential"),
        (
            {**part("password"), "target": {"template": {"data": {"URL": "pg://a:{{ .VALUE }}@x"}}}},
            "credential",
            "credential",
        ),
        ({**part("password"), "target": {"template": {"data": {"URL": "pg://x"}}}}, None, None),
        ({**WHOLE, "target": {"name": "another"}}, None, None),
    ],
)
def test_what_an_external_secret_hands_over(repo, spec, secret, database):
    repo(world(store(), external(spec)))
    assert (gain("shop/db"), gain("orders")) == (secret, database)


@pytest.mark.parametrize(
    ("condition", "wanted"),
    [
        ({"namespaces": ["agents"]}, "read"),
        ({"namespaces": ["shop"]}, None),
        ({"namespaceSelector": {"matchLabels": {"tier": "lab"}}}, "read"),
        ({"namespaceSelector": {"matchLabels": {"tier": "shop"}}}, None),
        ({"namespaceRegexes": ["^ag"]}, "read"),
        ({"namespaceRegexes": ["^shop-.*"]}, None),
        ({"namespaceRegexes": ["(a+)+$"]}, "read?"),
    ],
)
def test_a_cluster_store_must_admit_the_namespace(repo, condition, wanted):
    repo(world(store([condition]), external(WHOLE)))
    assert gain("shop/db") == wanted


def test_what_is_refused_is_not_shared_with_those_who_get_it(repo):
    web = pod("web", "shop", container=TAKES_ALL)
    repo(world(store([{"namespaces": ["shop"]}]), external(WHOLE), external(WHOLE, "shop"), web))
    assert gain("shop/web") is None


@pytest.mark.parametrize(
    ("stores", "options", "wanted"),
    [
        ([store()], {"readable": "other"}, None),
        ([store()], {"subject": "eso:another"}, None),
        ([store(region="us-east-1")], {}, None),
        ([store(auth=False)], {}, "read?"),
        ([store(auth=False), annotated(name="external-secrets", namespace="eso")], {"subject": "eso:*"}, "read"),
        ([], {}, "read?"),
    ],
)
def test_the_store_must_be_allowed_to_read(repo, stores, options, wanted):
    repo(world(*stores, external(WHOLE), **options))
    assert gain("shop/db") == wanted


@pytest.mark.parametrize(("namespace", "wanted"), [("agents", "read"), ("shop", None)])
def test_a_cluster_external_secret(repo, namespace, wanted):
    spec = {"namespaces": [namespace], "externalSecretSpec": external(WHOLE)["spec"]}
    repo(world(store(), manifest("ClusterExternalSecret", "copy", None, API, spec=spec)))
    assert gain("shop/db") == wanted


def test_a_secret_that_only_the_sandbox_gets_is_its_own(repo):
    spec = {"data": [{"secretKey": "KEY", "remoteRef": {"key": "lab/other"}}]}
    repo(world(store(), external(spec), readable="other"))
    assert [finding.message for finding in leaks(analyzer.scan(sandboxes=["agent"]))] == []


@pytest.mark.parametrize(
    ("name", "readable", "wanted"), [("shop/db", "db", True), ("shop/db", "other", False), ("lab/other", "db", False)]
)
def test_the_csi_driver_fetches_as_the_pod(repo, name, readable, wanted):
    objects = yaml.safe_dump([{"objectName": name, "objectType": "secretsmanager", "objectAlias": "db"}])
    mirror = {"secretName": "copy", "data": [{"objectName": "db", "key": "DB"}]}
    spec = {"provider": "aws", "parameters": {"objects": objects}, "secretObjects": [mirror]}
    mounter = pod(
        "mounter",
        container={"volumeMounts": [{"name": "v", "mountPath": "/s"}]},
        serviceAccountName="mounter",
        volumes=[
            {
                "name": "v",
                "csi": {"driver": "secrets-store.csi.k8s.io", "volumeAttributes": {"secretProviderClass": "c"}},
            }
        ],
    )
    provider = manifest("SecretProviderClass", "c", api="secrets-store.csi.x-k8s.io/v1", spec=spec)
    repo(world(provider, mounter, annotated(name="mounter"), subject="agents:mounter", readable=readable))
    for source in ("Pod/agents/mounter", "agent"):
        paths = analyzer.reach(sources=[source]).paths
        assert any(path.via == "secret" and "shop/db" in path.target.names for path in paths) == wanted
