"""An EKS cluster that copies secrets from AWS with External Secrets."""

from tests.support.eks import EKS, annotated, egress, files, irsa, manifest, pod, role

API = "external-secrets.io/v1"
SECRETS = """
resource "random_password" "db" { length = 24 }
resource "aws_secretsmanager_secret" "db" {
  name = "shop/db"
  tags = { team = "shop" }
}
resource "aws_secretsmanager_secret_version" "db" {
  secret_id     = aws_secretsmanager_secret.db.id
  secret_string = jsonencode({ username = "app", password = random_password.db.result })
}
resource "aws_secretsmanager_secret" "other" { name = "lab/other" }
resource "aws_db_instance" "orders" {
  identifier = "orders"
  password   = random_password.db.result
}
"""
WHOLE = {"data": [{"secretKey": "DB", "remoteRef": {"key": "shop/db"}}]}
TAKES_ALL = {"envFrom": [{"secretRef": {"name": "copy"}}]}


def terraform(subject="eso:reader", readable="db"):
    return (
        EKS
        + SECRETS
        + role(irsa(subject), "secretsmanager:GetSecretValue", f"aws_secretsmanager_secret.{readable}.arn")
    )


def store(conditions=None, auth=True, region="eu-west-1"):
    signs_in = {"auth": {"jwt": {"serviceAccountRef": {"name": "reader", "namespace": "eso"}}}} if auth else {}
    spec = {"conditions": conditions, "provider": {"aws": {"service": "SecretsManager", "region": region, **signs_in}}}
    return manifest("ClusterSecretStore", "aws", None, API, spec=spec)


def external(spec, namespace="agents"):
    spec = {"secretStoreRef": {"kind": "ClusterSecretStore", "name": "aws"}, **spec}
    return manifest("ExternalSecret", "copy", namespace, API, spec=spec)


def world(*objects, container=TAKES_ALL, **options):
    namespace = manifest("Namespace", "agents", None, labels={"tier": "lab"})
    reader = annotated(name="reader", namespace="eso")
    return files(terraform(**options), namespace, reader, pod(container=container), egress(), *objects)
