"""From AWS roles into a cluster."""

import pytest
import yaml

from tests.support.eks import EKS, ROLE_ARN, aws_auth, blind_spots, files, gain, manifest, may, role, service

SECRET = manifest("Secret", "key", "payments", stringData={"token": "f00d-cafe-1234"})
READERS = may("get", "secrets", {"kind": "Group", "name": "readers"}, "payments")
BASE = EKS + role(service("ec2"))


def in_mode(mode):
    return BASE.replace('name = "platform"', f'name = "platform"\naccess_config {{ authentication_mode = "{mode}" }}')


def association(policy, scope):
    return f"""
resource "aws_eks_access_policy_association" "app" {{
  cluster_name  = aws_eks_cluster.main.name
  principal_arn = aws_iam_role.app.arn
  policy_arn    = "arn:aws:eks::aws:cluster-access-policy/AmazonEKS{policy}Policy"
  access_scope {{
    type       = "{"namespace" if scope else "cluster"}"
    namespaces = {f'["{scope}"]' if scope else "null"}
  }}
}}"""


@pytest.mark.parametrize(
    ("policy", "scope", "wanted"),
    [
        ("AdminView", "payments", "read"),
        ("AdminView", "pay*", "read"),
        ("AdminView", "agents", None),
        ("View", None, None),
        ("Edit", "payments", "write"),
        ("ClusterAdmin", None, "read"),
        ("Novel", None, "read?"),
    ],
)
def test_access_policies(repo, policy, scope, wanted):
    repo(files(BASE + association(policy, scope), SECRET))
    assert gain("payments/key", "aws_iam_role.app") == wanted


@pytest.mark.parametrize(
    ("group", "mode", "wanted"), [("readers", "API", "read"), ("others", "API", None), ("readers", "CONFIG_MAP", None)]
)
def test_the_groups_of_an_access_entry(repo, group, mode, wanted):
    entry = f"""
resource "aws_eks_access_entry" "app" {{
  cluster_name      = "platform"
  principal_arn     = aws_iam_role.app.arn
  kubernetes_groups = ["{group}"]
}}"""
    repo(files(in_mode(mode) + entry, SECRET, *READERS))
    assert gain("payments/key", "aws_iam_role.app") == wanted


@pytest.mark.parametrize(
    ("arn", "group", "mode", "wanted"),
    [
        (ROLE_ARN, "readers", "CONFIG_MAP", "read"),
        (ROLE_ARN, "system:masters", "API_AND_CONFIG_MAP", "read"),
        (ROLE_ARN, "readers", "API", None),
        (ROLE_ARN.replace("1111", "9999"), "readers", "CONFIG_MAP", None),
    ],
)
def test_aws_auth(repo, arn, group, mode, wanted):
    mapping = aws_auth(yaml.safe_dump([{"rolearn": arn, "username": "app", "groups": [group]}]))
    repo(files(in_mode(mode), SECRET, mapping, *READERS))
    assert gain("payments/key", "aws_iam_role.app") == wanted


def test_an_aws_auth_that_cannot_be_read_is_a_blind_spot(repo):
    repo(files(BASE, aws_auth("- [")))
    assert any("mapRoles" in message for message in blind_spots("aws_iam_role.app"))


@pytest.mark.parametrize(("action", "wanted"), [("eks:*", "read"), ("eks:Describe*", None), ("eks:Associate*", None)])
def test_a_role_that_may_let_itself_in(repo, action, wanted):
    repo(files(EKS + role(service("ec2"), action, '"*"'), SECRET))
    assert gain("payments/key", "aws_iam_role.app") == wanted
