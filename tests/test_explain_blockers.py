"""Where there is no path, `explain --to` names the line that blocks it, on every platform."""

from pathlib import Path

import pytest

import analyzer
from tests.support import aws, eks
from tests.support import aws_iam as iam
from tests.support import azure_resources as azure
from tests.support import gcp_iam as google
from tests.support import gcp_resources as gcp
from tests.support import manifests as k8s


def assert_blocked(source, target, why, line):
    """`why` is among the reasons, and is placed on a line that holds the text `line`."""
    (answer,) = analyzer.explain(source, targets=[target]).accounts[0].answers
    assert answer.paths == ()
    spans = [each.span for each in answer.blocks if why in each.why]
    assert spans, answer.blocks
    assert line in Path(spans[0].file).read_text().splitlines()[spans[0].line - 1]


def policy(namespace, way, *rules):
    spec = {"podSelector": {}, "policyTypes": [way], way.lower(): list(rules)}
    return k8s.obj("networking.k8s.io/v1", "NetworkPolicy", f"{namespace}/wall", spec=spec)


def on_port(port):
    return {"ports": [{"port": port}]}


DENY = {"subject": {"namespaces": {}}, "priority": 1, "egress": [{"action": "Deny", "to": [{"namespaces": {}}]}]}
ADMIN = k8s.obj("policy.networking.k8s.io/v1alpha1", "AdminNetworkPolicy", "apart", spec=DENY)
MESH = [
    k8s.namespace("shop", **{"istio-injection": "enabled"}),
    k8s.namespace("agents", **{"istio-injection": "enabled"}),
    k8s.obj("security.istio.io/v1", "AuthorizationPolicy", "shop/nobody", spec={}),
]
LISTS = k8s.grant("shop", k8s.rule("list", "configmaps"), to="agents/default")


@pytest.mark.parametrize(
    ("objects", "target", "why", "line"),
    [
        ([policy("agents", "Egress")], "db", "allows no egress to Pod `db`", ""),
        ([policy("shop", "Ingress")], "db", "allows no ingress from it", ""),
        ([policy("agents", "Egress", on_port(53)), policy("shop", "Ingress", on_port(80))], "db", "on tcp/53", ""),
        ([policy("agents", "Egress")], "internet", "allows no egress to the internet", ""),
        ([ADMIN], "db", "`apart` denies egress", "- namespaces"),
        (MESH, "db", "AuthorizationPolicy `shop/nobody` does not let it call", ""),
        ([], "key", "no binding in these files gives service account", ""),
        (LISTS, "key", "RoleBinding `granted` gives", "name: default"),
        ([k8s.namespace("agents", "restricted")], "host", "Pod Security", "restricted"),
    ],
)
def test_kubernetes(repo, objects, target, why, line):
    k8s.write(k8s.pod("agents/box"), k8s.pod("shop/db"), k8s.secret("shop/key"), objects)
    assert_blocked("box", target, why, line)


def test_a_pod_with_no_token(repo):
    k8s.write(k8s.pod("agents/box", automountServiceAccountToken=False), k8s.secret("shop/key"))
    assert_blocked("box", "key", "automount is off", "automountServiceAccountToken")


OUT, IN = aws.rule("egress"), aws.rule("ingress")
PAIR = aws.vpc("main", "10.0") + aws.instance("box") + aws.instance("db")
APART = aws.vpc("main", "10.0") + aws.vpc("far", "10.1") + aws.instance("box") + aws.instance("db", subnet="far")
APART += aws.group("box", OUT) + aws.group("db", IN, vpc="aws_vpc.far.id")
ACL = aws.vpc("main", "10.0") + aws.subnet("data", "10.0.2.0/24") + aws.instance("box")
ACL += aws.instance("db", subnet="data") + aws.group("box", OUT) + aws.group("db", IN)
ACL += aws.resource("network_acl.shut", "vpc_id = aws_vpc.main.id", "subnet_ids = [aws_subnet.data.id]")


@pytest.mark.parametrize(
    ("terraform", "target", "why", "line"),
    [
        (PAIR + aws.group("box") + aws.group("db", IN), "*.db", "lets nothing out", '"aws_security_group" "box"'),
        (PAIR + aws.group("box", OUT) + aws.group("db"), "*.db", "does not let it in", '"aws_security_group" "db"'),
        (ACL, "*.db", "does not let it in", '"aws_network_acl" "shut"'),
        (APART, "*.db", "no route", '"aws_route_table" "main"'),
        (APART, "internet", "no route", '"aws_route_table" "main"'),
    ],
)
def test_aws_networks(repo, terraform, target, why, line):
    aws.write(repo, terraform)
    assert_blocked("aws_instance.box", target.replace("*", "aws_instance"), why, line)


READS = iam.allow("s3:GetObject", iam.objects("data"))
BOUNDED = iam.role("agent", READS, permissions_boundary=iam.Raw("aws_iam_policy.edge.arn"))


@pytest.mark.parametrize(
    ("parts", "why", "line"),
    [
        (iam.role("agent", READS, iam.deny("s3:*")), "denies s3:GetObject", '"Deny"'),
        (BOUNDED + iam.policy("edge", iam.allow("sqs:*")), "permissions boundary", "sqs:*"),
        (iam.role("agent", iam.allow("sts:AssumeRole")) + iam.role("reader", READS), "trust policy", "assume_role"),
        (iam.role("agent"), "no policy of role", '"aws_iam_role" "agent"'),
    ],
)
def test_aws_identities(repo, parts, why, line):
    iam.write(iam.bucket("data"), parts)
    assert_blocked("aws_iam_role.agent", "aws_s3_bucket.data", why, line)


@pytest.mark.parametrize(
    ("terraform", "target", "why", "line"),
    [
        (gcp.OPEN + gcp.rule("no", "deny", gcp.ANY), "db", "denies ingress", ""),
        (gcp.OPEN + gcp.deny_out("0.0.0.0/0"), "db", "denies egress", ""),
        (gcp.PAIR, "db", "no firewall rule", "subnetwork.a"),
        (gcp.APART, "db", "not peered", "subnetwork.b"),
        (gcp.PAIR, "internet", "no public address or NAT", "subnetwork.a"),
    ],
)
def test_google_networks(repo, terraform, target, why, line):
    repo({"main.tf": gcp.BASE + terraform})
    assert_blocked("google_compute_instance.box", target.replace("db", "google_compute_instance.db"), why, line)


@pytest.mark.parametrize(
    ("parts", "why", "line"),
    [
        (google.deny(), "denies storage.objects.get", "deny_policy"),
        (google.grant("roles/browser"), "`roles/browser` gives no access", ""),
        (google.grant(google.VIEWER, on='project = "other"'), "scope that does not hold", ""),
        (google.grant(google.VIEWER, when='resource.name.startsWith("x")'), "the condition", ""),
        ("", "nothing in these files gives", '"agent"'),
    ],
)
def test_google_roles(repo, parts, why, line):
    repo({"main.tf": google.BASE + parts})
    assert_blocked("google_service_account.agent", "google_storage_bucket.data", why, line)


@pytest.mark.parametrize(
    ("terraform", "target", "why", "line"),
    [
        (azure.PAIR + azure.group(azure.rule("Deny")), "db", "denies ingress", ""),
        (azure.APART, "db", "not peered", ""),
        (azure.BOX + azure.group(azure.rule("Deny", way="Outbound")), "internet", "denies egress", ""),
    ],
)
def test_azure_networks(repo, terraform, target, why, line):
    repo({"main.tf": azure.BASE + terraform})
    machine = "azurerm_linux_virtual_machine"
    assert_blocked(f"{machine}.box", target.replace("db", f"{machine}.db"), why, line)


def test_azure_roles(repo):
    held = "principal_id = azurerm_user_assigned_identity.box.principal_id", "scope = azurerm_storage_account.db.id"
    assigned = azure.resource("role_assignment.r", *held, 'role_definition_name = "Reader"')
    repo({"main.tf": azure.ACCOUNT + azure.resource("user_assigned_identity.box") + assigned})
    assert_blocked("azurerm_user_assigned_identity.box", "azurerm_storage_account.db", "`Reader` gives no access", "")


SECRET = 'resource "aws_secretsmanager_secret" "data" { name = "key" }'
STORE = eks.manifest(
    "ClusterSecretStore", "vault", None, "external-secrets.io/v1", spec={"conditions": [{"namespaces": ["shop"]}]}
)


@pytest.mark.parametrize(
    ("terraform", "objects", "target", "why", "line"),
    [
        (eks.EKS + eks.role(eks.irsa("shop:*")), [eks.annotated()], "data", "does not trust", '"app"'),
        (eks.nodes(1), [], "data", "keeps its own credentials", "hop_limit"),
        (eks.EKS + SECRET, [STORE], "key", "does not serve namespace `agents`", ""),
    ],
)
def test_between_a_cluster_and_a_cloud(repo, terraform, objects, target, why, line):
    repo(eks.files(terraform, eks.pod(), *objects))
    assert_blocked("agent", target, why, line)
