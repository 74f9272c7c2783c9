"""From pods and Compose services to cloud databases, by the network and by name."""

import pytest

from tests.support.eks import EKS, egress, env, files, gain, manifest, pod
from tests.support.scans import project

HOST = "orders.c9akciq32.eu-west-1.rds.amazonaws.com"
URL = f"postgres://app:wide-open-77@{HOST}:5432/orders"
OF_CLUSTER = "security_groups = [aws_eks_cluster.main.vpc_config[0].cluster_security_group_id]"
GROUP = """
resource "aws_eks_node_group" "nodes" {
  cluster_name = aws_eks_cluster.main.name
  subnet_ids   = [aws_subnet.main.id]
}"""


def database(source, extra=""):
    return f"""
resource "aws_security_group" "db" {{
  vpc_id = aws_vpc.main.id
  ingress {{
    protocol  = "tcp"
    from_port = 5432
    to_port   = 5432
    {source}
  }}
}}
resource "aws_db_subnet_group" "db" {{ subnet_ids = [aws_subnet.main.id] }}
resource "aws_db_instance" "orders" {{
  identifier             = "orders"
  engine                 = "postgres"
  db_subnet_group_name   = aws_db_subnet_group.db.name
  vpc_security_group_ids = [aws_security_group.db.id]
  {extra}
}}
"""


def to(cidr, port=5432):
    return egress({"to": [{"ipBlock": {"cidr": cidr}}], "ports": [{"port": port}]})


@pytest.mark.parametrize("group", [GROUP, ""], ids=["group", "no group"])
@pytest.mark.parametrize(
    ("source", "policies", "wanted"),
    [
        (OF_CLUSTER, [], "reach"),
        ('cidr_blocks = ["10.0.0.0/16"]', [], "reach"),
        ('cidr_blocks = ["10.9.0.0/16"]', [], None),
        (OF_CLUSTER, [to("10.0.1.0/24")], "reach"),
        (OF_CLUSTER, [to("10.0.1.0/28")], "reach?"),
        (OF_CLUSTER, [to("10.0.2.0/24")], None),
        (OF_CLUSTER, [to("10.0.1.0/24", 443)], None),
    ],
    ids=range(7),
)
def test_network_policy_and_then_the_security_groups(repo, group, source, policies, wanted):
    repo(files(EKS + group + database(source), pod(), *policies))
    assert gain("orders") == wanted


ALIAS = manifest("Service", "db", spec={"type": "ExternalName", "externalName": HOST})
RECORD = 'resource "aws_route53_record" "db" {\nname = "db.corp.example"\nrecords = [aws_db_instance.orders.address]\n}'


@pytest.mark.parametrize(
    ("variables", "policies", "wanted"),
    [
        ({"DATABASE_URL": URL}, [], "write"),
        ({"DATABASE_URL": URL}, [egress()], "credential"),
        ({"DATABASE_URL": URL.replace("orders.", "scratch.")}, [egress()], None),
        ({"DB_HOST": HOST, "DB_PASSWORD": "wide-open-77"}, [], "write"),
        ({"DB_HOST": HOST, "SMTP_PASSWORD": "wide-open-77"}, [], "reach"),
        ({"PGHOST": "db", "PGPASSWORD": "wide-open-77"}, [], "write"),
        ({"PGHOST": "db.other.svc", "PGPASSWORD": "wide-open-77"}, [], "reach"),
        ({"DSN": "host=db.corp.example password=wide-open-77"}, [], "write"),
    ],
)
def test_the_password_beside_a_host_name_is_that_stores(repo, variables, policies, wanted):
    repo(files(EKS + database(OF_CLUSTER) + RECORD, pod(container=env(**variables)), ALIAS, *policies))
    assert gain("orders") == wanted


def test_another_holder_says_whose_password_it_is(repo):
    holders = pod(container=env(TOKEN="wide-open-77")), pod("web", "shop", container=env(DATABASE_URL=URL))
    repo(files(EKS + database(OF_CLUSTER), *holders, egress()))
    assert gain("orders") == "credential"


NO_CLUSTER = EKS.partition('resource "aws_eks_cluster"')[0]


@pytest.mark.parametrize(
    ("host", "policies", "wanted"), [(HOST, [], "reach?"), (HOST, [egress()], None), ("x", [], None)]
)
def test_a_name_is_evidence_of_a_route_where_the_cluster_is_not_declared(repo, host, policies, wanted):
    repo(files(NO_CLUSTER + database('cidr_blocks = ["10.0.0.0/8"]'), pod(container=env(DB_HOST=host)), *policies))
    assert gain("orders") == wanted


GATEWAY = """
resource "aws_internet_gateway" "main" { vpc_id = aws_vpc.main.id }
resource "aws_route" "out" {
  route_table_id         = aws_vpc.main.main_route_table_id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = aws_internet_gateway.main.id
}"""


@pytest.mark.parametrize(
    ("public", "internal", "wanted"),
    [("true", False, "write"), ("false", False, "credential"), ("true", True, "credential")],
)
def test_a_compose_service_logs_in_to_a_public_database(repo, public, internal, wanted):
    terraform = NO_CLUSTER + GATEWAY + database('cidr_blocks = ["0.0.0.0/0"]', f"publicly_accessible = {public}")
    compose = project({"agent": {"environment": {"DATABASE_URL": URL}}}, networks={"default": {"internal": internal}})
    repo({"infra/main.tf": terraform, "compose.yaml": compose})
    assert gain("orders") == wanted


@pytest.mark.parametrize(("namespace", "wanted"), [("shop", "credential"), ("lab", None)])
def test_a_compose_service_names_a_database_in_a_cluster(repo, namespace, wanted):
    store = pod("pg", "shop", {"app": "pg"}, {"image": "postgres:17", **env(POSTGRES_PASSWORD="another-one-12")})
    service = manifest("Service", "db", "shop", spec={"selector": {"app": "pg"}})
    url = f"postgres://app:wide-open-77@db.{namespace}.svc.cluster.local/orders"
    repo(files("", store, service) | {"compose.yaml": project({"agent": {"environment": {"DATABASE_URL": url}}})})
    assert gain("shop/pg") == wanted
