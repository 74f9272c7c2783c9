"""Whatever type a field has, a scan ends with a result."""

import copy

import pytest

import analyzer
from tests.support.eks import aws_auth, manifest, pod
from tests.support.secret_sync import WHOLE, external, store, world

MOUNTER = pod(
    "mounter",
    container={"volumeMounts": [{"name": "v", "mountPath": "/s"}]},
    volumes=[{"name": "v", "csi": {"volumeAttributes": {"secretProviderClass": "c"}}}],
)
OBJECTS = [
    store([{"namespaces": ["agents"], "namespaceRegexes": ["a"], "namespaceSelector": {}}]),
    external(
        {
            **WHOLE,
            "dataFrom": [{"find": {"tags": {}}, "extract": {"key": "k"}}],
            "target": {"template": {"data": {"k": "v"}}},
        }
    ),
    manifest(
        "SecretProviderClass",
        "c",
        api="secrets-store.csi.x-k8s.io/v1",
        spec={"provider": "aws", "parameters": {"objects": "- objectName: shop/db"}},
    ),
    manifest(
        "EC2NodeClass",
        "all",
        None,
        "karpenter.k8s.aws/v1",
        spec={"role": "app", "metadataOptions": {"httpPutResponseHopLimit": 2}},
    ),
    aws_auth("- rolearn: app"),
]


def replaced(tree, depth, wrong):
    if depth == 0 or not isinstance(tree, dict | list):
        return copy.deepcopy(wrong)
    if isinstance(tree, list):
        return [replaced(item, depth - 1, wrong) for item in tree]
    return {
        key: replaced(value, depth - 1, wrong) if isinstance(value, dict | list) or depth == 1 else value
        for key, value in tree.items()
    }


@pytest.mark.parametrize("depth", [1, 2, 3, 4])
@pytest.mark.parametrize("wrong", [None, 7, "${UNKNOWN}", [[]], {"a": {}}], ids=str)
def test_no_field_stops_a_scan(repo, depth, wrong):
    broken = [
        manifest | {key: replaced(manifest[key], depth, wrong) for key in ("spec", "data") if key in manifest}
        for manifest in OBJECTS
    ]
    repo(world(MOUNTER, *broken))
    result = analyzer.reach(sources=["agent", "mounter", "aws_iam_role.app"])
    assert any(path.target.name == "aws_secretsmanager_secret.db" for path in result.paths)
