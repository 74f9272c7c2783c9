import pytest

from tests.support.kubernetes_samples import pod, policy

LISTED = {"k8s/kustomization.yaml": "resources: [pod.yaml]", "k8s/pod.yaml": pod("sandbox")}
LOOSE = {"k8s/pod.yaml": pod("sandbox")}
OPEN, SEALED = ["Pod/default/sandbox"], ["NetworkPolicy/default/deny", "Pod/default/sandbox"]


@pytest.mark.parametrize(
    "files",
    [
        LISTED | {"k8s/policies/deny.yaml": policy()},
        LISTED | {"k8s/a/b/deny.yaml": policy()},
        LISTED | {"k8s/policies/deny.yaml": policy(), "k8s/policies/kustomization.yaml": "resources: [deny.yaml]"},
        LOOSE | {"archive/deny.yaml": policy()},
        LOOSE | {"k8s/_old-policies/2024/deny.yaml": policy()},
        LOOSE | {"archive/deny.yaml": policy(), "archive/kustomization.yaml": "resources: [deny.yaml]"},
        LOOSE | {"k8s/deny.example.yaml": policy()},
        LOOSE | {"k8s/sample-policy.yaml": policy()},
        LOOSE | {"k8s/deny.disabled.yaml": policy()},
    ],
)
def test_a_policy_that_nothing_deploys_is_left_out_with_a_note(scan, files):
    found = scan(files)
    assert found.clusters == [OPEN]
    (note,) = found.said()
    assert "taken as not deployed" in note


@pytest.mark.parametrize(
    ("files", "paths"),
    [
        (LOOSE | {"policies/deny.yaml": policy()}, ["."]),
        (LOOSE | {"k8s/deny-old-clients.yaml": policy()}, ["."]),
        (LOOSE | {"archive/deny.yaml": policy()}, ["k8s", "archive"]),
        (LISTED | {"k8s/policies/deny.yaml": policy()}, ["k8s", "k8s/policies"]),
        (LISTED | {"k8s/policies/deny.yaml": policy()}, ["k8s", "k8s/policies/deny.yaml"]),
        (LOOSE | {"kustomization.yaml": "resources: [k8s/pod.yaml, old/deny.yaml]", "old/deny.yaml": policy()}, ["."]),
        ({"legacy/apps/pod.yaml": pod("sandbox"), "legacy/policies/deny.yaml": policy()}, ["."]),
    ],
)
def test_a_policy_that_is_listed_named_or_with_its_workloads_seals(scan, files, paths):
    assert scan(files, paths).clusters == [SEALED]


@pytest.mark.parametrize(
    ("deployed", "path"),
    [
        (LOOSE, "archive/job.yaml"),
        (LOOSE, "k8s/job.example.yaml"),
        (LISTED, "k8s/job.yaml"),
        (LISTED, "k8s/a/job.yaml"),
    ],
)
def test_such_a_policy_seals_only_the_workloads_that_it_is_kept_with(scan, deployed, path):
    found = scan(deployed | {path: pod("job") + policy()})
    assert found.clusters == [sorted([*SEALED, "Pod/default/job"]), OPEN]


def test_one_for_another_namespace_makes_no_alternative(scan):
    assert len(scan(LOOSE | {"legacy/job.yaml": pod("job", "old") + policy(namespace="old")}).clusters) == 1


@pytest.mark.parametrize(
    "files",
    [
        {"deny.yaml": policy()},
        {"policies/deny.yaml": policy()},
        {"policies/deny.yaml": policy(), "policies/kustomization.yaml": "resources: [deny.yaml]"},
    ],
)
def test_a_kustomization_is_also_scanned_without_the_policies_that_nothing_lists(scan, files):
    found = scan(LISTED | files)
    assert found.clusters == [SEALED, OPEN]
    assert any("under `deployments`" in note for note in found.said())


def test_what_lies_beside_such_policies_counts_either_way(scan):
    account = "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}\n"
    found = scan(LISTED | {"policies/deny.yaml": policy(), "policies/account.yaml": account})
    assert found.clusters == [[*each, "ServiceAccount/default/a"] for each in (SEALED, OPEN)]


def test_such_policies_seal_if_their_folder_is_named(scan):
    assert scan(LISTED | {"policies/deny.yaml": policy()}, ["k8s", "policies"]).clusters == [SEALED]


def test_a_kustomization_for_another_namespace_leaves_plain_folders_together(scan):
    other = {"web/kustomization.yaml": "resources: [pod.yaml]", "web/pod.yaml": pod("web", "web")}
    assert len(scan(LOOSE | other | {"policies/deny.yaml": policy()}).clusters) == 1
