"""Nodes, fetched secrets and Terraform's objects, each as a twin."""

import pytest

from tests.support.eks import EKS, blind_spots, egress, files, manifest, may, pod, role, service
from tests.support.twins import block, both_gains, nested

NODES = (
    EKS + role(service("ec2")) + block("aws_iam_instance_profile.app", 'name = "nodes"', "role = aws_iam_role.app.name")
)
CLUSTER = "cluster_name = aws_eks_cluster.main.name"
HOPS = nested("metadata_options", 'http_tokens = "required"', "http_put_response_hop_limit = <<2|1>>")
TEMPLATE = block("aws_launch_template.t", "iam_instance_profile { arn = aws_iam_instance_profile.app.arn }", HOPS)
LAUNCHED = "launch_template { id = aws_launch_template.t.id }"
TAG = nested("tag", 'key = "kubernetes.io/cluster/platform"', 'value = "owned"')
ENTRY = block("aws_eks_access_entry.n", CLUSTER, "principal_arn = aws_iam_role.app.arn", 'type = "EC2_LINUX"')
ON_HOST = pod(hostNetwork=True)
KEY = manifest("Secret", "key", "payments", stringData={"token": "f00d-cafe-1234"})


def group(*lines):
    return block("aws_eks_node_group.n", CLUSTER, "node_role_arn = aws_iam_role.app.arn", *lines)


def node_class(kind, api, **spec):
    return manifest(kind, "c", None, f"{api}/v1", spec=spec)


AUTO = NODES.replace('name = "platform"', 'name = "platform"\ncompute_config { node_role_arn = aws_iam_role.app.arn }')
KARPENTER = node_class(
    "EC2NodeClass", "karpenter.k8s.aws", instanceProfile="nodes", metadataOptions={"httpPutResponseHopLimit": 2}
)


@pytest.mark.parametrize(
    ("terraform", "objects", "difference"),
    [
        (NODES + group('ami_type = "<<AL2|AL2023>>_x86_64"'), [pod()], None),
        (NODES + group('ami_type = "AL2023_x86_64"', LAUNCHED) + TEMPLATE, [pod()], None),
        (NODES + TEMPLATE + block("aws_autoscaling_group.g", LAUNCHED, TAG), [pod()], None),
        (NODES + TEMPLATE + block("aws_autoscaling_group.g", LAUNCHED) + ENTRY, [pod()], None),
        (AUTO, [ON_HOST], ("hostNetwork: ", "true", "false")),
        (
            NODES,
            [ON_HOST, node_class("NodeClass", "eks.amazonaws.com", role="app")],
            ("hostNetwork: ", "true", "false"),
        ),
        (NODES, [pod(), KARPENTER], ("HopLimit: ", "2", "1")),
    ],
    ids=["AL2023", "AL2023 with a template", "tagged", "admitted", "Auto Mode", "NodeClass", "Karpenter's profile"],
)
def test_from_a_pod_to_the_role_of_its_node(repo, terraform, objects, difference):
    written = files(terraform, *objects)
    if difference:
        key, leaky, sealed = difference
        written["k8s/all.yaml"] = written["k8s/all.yaml"].replace(key + leaky, f"{key}<<{leaky}|{sealed}>>")
    assert both_gains(repo, written, "data", "agent") == ("read", None)


def test_the_configuration_parts_manifests_from_a_declared_cluster(repo):
    entries = "[{terraform: infra, cluster: shop}, {manifests: k8s, cluster: <<shop|lab>>}]"
    written = files(NODES + group(), pod()) | {"sandpath.yaml": f"version: 1\ndeployments: {entries}\n"}
    assert both_gains(repo, written, "data", "agent") == ("read", None)


def test_security_groups_for_pods_are_a_blind_spot(repo):
    spec = {"podSelector": {}, "securityGroups": {"groupIds": ["sg-1"]}}
    repo(
        files(
            NODES + group(), pod(), manifest("SecurityGroupPolicy", "p", api="vpcresources.k8s.aws/v1beta1", spec=spec)
        )
    )
    assert any("SecurityGroupPolicy" in message for message in blind_spots())


def test_aws_auth_that_terraform_encodes(repo):
    mapping = 'yamlencode([{ rolearn = aws_iam_role.app.arn, groups = ["<<system:masters|viewers>>"] }])'
    metadata = nested("metadata", 'name = "aws-auth"', 'namespace = "kube-system"')
    terraform = NODES.replace('allowed_account_ids = ["111122223333"]', "")
    terraform += block("kubernetes_config_map_v1_data.auth", metadata, f"data = {{ mapRoles = {mapping} }}")
    assert both_gains(repo, files(terraform, KEY), "payments/key", "aws_iam_role.app") == ("read", None)


def test_a_binding_that_may_not_exist_is_possible(repo):
    reader = may("get", "secrets", namespace="payments")[:1]
    terraform = 'variable "debug" {}\n' + block(
        "kubernetes_role_binding.b",
        nested("metadata", 'namespace = "payments"'),
        "count = <<1|var.debug ? 1 : 0>>",
        nested("role_ref", 'kind = "Role"', 'name = "may"'),
        nested("subject", 'kind = "ServiceAccount"', 'name = "worker"', 'namespace = "agents"'),
    )
    assert both_gains(repo, files(terraform, pod(), KEY, *reader), "payments/key", "agent") == ("read", "read?")


VAULT = (
    EKS
    + role(service("pods.eks"), "secretsmanager:GetSecretValue", '"*"')
    + block(
        "aws_eks_pod_identity_association.eso",
        CLUSTER,
        'namespace = "eso"',
        'service_account = "external-secrets"',
        "role_arn = aws_iam_role.app.arn",
    )
    + block("aws_secretsmanager_secret.db", 'name = "db"')
)
ESO = "external-secrets.io/v1"


def cluster_store(**spec):
    return manifest(
        "ClusterSecretStore", "s", None, ESO, spec={"provider": {"aws": {"service": "SecretsManager"}}, **spec}
    )


def test_the_right_to_write_an_external_secret(repo):
    rights = may("create", "externalsecrets")
    rights[0]["rules"][0]["apiGroups"] = ["external-secrets.io"]
    rights[0]["rules"].append({"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]})
    written = files(VAULT, pod(), cluster_store(conditions=[{"namespaces": ["<<agents|shop>>"]}]), *rights)
    assert both_gains(repo, written, "db", "agent") == ("read", None)


def test_a_property_is_shared_with_whoever_extracts_the_whole(repo):
    def fetching(name, namespace, **spec):
        spec["secretStoreRef"] = {"name": "s", "kind": "ClusterSecretStore"}
        taken = {"envFrom": [{"secretRef": {"name": "e"}}]}
        return manifest("ExternalSecret", "e", namespace, ESO, spec=spec), pod(name, namespace, container=taken)

    part = fetching(
        "agent", "agents", data=[{"secretKey": "TOKEN", "remoteRef": {"key": "<<db|own>>", "property": "token"}}]
    )
    whole = fetching("api", "shop", dataFrom=[{"extract": {"key": "db"}}])
    written = files(VAULT, cluster_store(), egress(), *part, *whole)
    assert both_gains(repo, written, "shop/api", "agent") == ("credential", None)


def test_the_value_of_a_cloud_secret_in_another_format(repo):
    version = block(
        "aws_secretsmanager_secret_version.db",
        "secret_id = aws_secretsmanager_secret.db.id",
        'secret_string = "Xk39-aa81-pq77z"',
    )
    compose = "services:\n  agent:\n    image: alpine\n    environment: {API_TOKEN: <<Xk39|Qm20>>-aa81-pq77z}\n"
    assert both_gains(repo, {"main.tf": VAULT + version, "compose.yaml": compose}, "db", "agent") == (
        "credential",
        None,
    )
