"""Pieces of manifests and Terraform for the twins of the joins."""

import yaml

import analyzer

ROLE_ARN = "arn:aws:iam::111122223333:role/app"
PRODUCTION = {"sandpath-zone": "production"}


def manifest(kind, name, namespace="agents", api="v1", annotations=None, labels=None, **body):
    metadata = {"name": name, "namespace": namespace, "annotations": annotations, "labels": labels}
    return {"apiVersion": api, "kind": kind, "metadata": {k: v for k, v in metadata.items() if v}, **body}


def pod(name="agent", namespace="agents", labels=None, container=None, **spec):
    spec = {
        "serviceAccountName": "worker",
        "containers": [{"name": "main", "image": "alpine", **(container or {})}],
        **spec,
    }
    return manifest("Pod", name, namespace, labels=labels, spec=spec)


def account(annotations=None, name="worker", namespace="agents"):
    return manifest("ServiceAccount", name, namespace, annotations=annotations)


def env(**values):
    return {"env": [{"name": name, "value": value} for name, value in values.items()]}


def egress(*rules):
    spec = {"podSelector": {}, "policyTypes": ["Egress"], "egress": list(rules)}
    return manifest("NetworkPolicy", "egress", api="networking.k8s.io/v1", spec=spec)


def may(verb, resource, subject=None, namespace="agents"):
    api = "rbac.authorization.k8s.io/v1"
    subject = subject or {"kind": "ServiceAccount", "name": "worker", "namespace": "agents"}
    return [
        manifest("Role", "may", namespace, api, rules=[{"apiGroups": [""], "resources": [resource], "verbs": [verb]}]),
        manifest("RoleBinding", "may", namespace, api, roleRef={"kind": "Role", "name": "may"}, subjects=[subject]),
    ]


def files(terraform, *objects):
    return {"infra/main.tf": terraform, "k8s/all.yaml": yaml.safe_dump_all(objects)}


def gain(target, source="agent"):
    """The strongest access to the target, surest first. A possible one ends in `?`."""
    result = analyzer.reach(sources=[source])
    assert not result.unread(), result.diagnostics
    paths = [path for path in result.paths if target in path.target.names]
    best = max(paths, key=lambda path: (path.certain, path.access), default=None)
    return best and f"{best.access}{'' if best.certain else '?'}"


def blind_spots(source="agent"):
    return [each.message for each in analyzer.reach(sources=[source]).diagnostics if each.level == "warning"]


EKS = """
provider "aws" {
  region              = "eu-west-1"
  allowed_account_ids = ["111122223333"]
}
resource "aws_vpc" "main" { cidr_block = "10.0.0.0/16" }
resource "aws_subnet" "main" {
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.0.1.0/24"
}
resource "aws_eks_cluster" "main" {
  name = "platform"
  vpc_config { subnet_ids = [aws_subnet.main.id] }
}
resource "aws_iam_openid_connect_provider" "main" {
  url            = aws_eks_cluster.main.identity[0].oidc[0].issuer
  client_id_list = ["sts.amazonaws.com"]
}
resource "aws_s3_bucket" "data" { bucket = "data" }
"""


def role(trust, action="s3:GetObject", resource='"${aws_s3_bucket.data.arn}/*"'):
    return f"""
resource "aws_iam_role" "app" {{
  name               = "app"
  assume_role_policy = jsonencode({{ Statement = [{{ Effect = "Allow", {trust} }}] }})
}}
resource "aws_iam_role_policy" "app" {{
  role   = aws_iam_role.app.id
  policy = jsonencode({{ Statement = [{{ Effect = "Allow", Action = "{action}", Resource = {resource} }}] }})
}}
"""


def irsa(subject="agents:worker", provider="aws_iam_openid_connect_provider.main"):
    return (
        f'Action = "sts:AssumeRoleWithWebIdentity", Principal = {{ Federated = {provider}.arn }}, Condition = '
        f'{{ StringLike = {{ "${{replace({provider}.url, "https://", "")}}:sub" = '
        f'"system:serviceaccount:{subject}" }} }}'
    )


def service(name):
    return f'Action = "sts:AssumeRole", Principal = {{ Service = "{name}.amazonaws.com" }}'


def annotated(arn=ROLE_ARN, **where):
    return account({"eks.amazonaws.com/role-arn": arn}, **where)


def nodes(hops, extra=""):
    return f"""{EKS}{role(service("ec2"))}
resource "aws_launch_template" "nodes" {{
  metadata_options {{
    http_tokens                 = "required"
    http_put_response_hop_limit = {hops}
  }}
}}
resource "aws_eks_node_group" "nodes" {{
  cluster_name  = aws_eks_cluster.main.name
  node_role_arn = aws_iam_role.app.arn
  labels        = {{ pool = "general" }}
  launch_template {{ id = aws_launch_template.nodes.id }}
  {extra}
}}
"""


def aws_auth(text):
    return manifest("ConfigMap", "aws-auth", "kube-system", data={"mapRoles": text})
