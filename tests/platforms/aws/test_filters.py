import pytest

from analyzer import api
from tests.support.aws import (
    SANDBOX,
    block,
    data,
    gains,
    group,
    instance,
    resource,
    rule,
    subnet,
    variables,
    vpc,
    write,
)

DB = "aws_instance.db"
BASE = vpc("main", "10.0") + subnet("data", "10.0.2.0/24") + instance("box", SANDBOX) + instance("db", subnet="data")
OPEN_BOX = group("box", rule("egress"))
PORT = "from_port = 5432\nto_port = 5432\nsecurity_group_id = aws_security_group.db.id"


@pytest.mark.parametrize(
    ("peer", "expected"),
    [
        ('cidr_blocks = ["10.0.0.0/16"]', "tcp/5432"),
        ('cidr_blocks = ["10.0.2.0/24"]', None),
        ('cidr_blocks = ["10.0.1.16/28"]', "tcp/5432?"),
        ('ipv6_cidr_blocks = ["::/0"]', None),
        ("cidr_blocks = [aws_subnet.main.cidr_block]", "tcp/5432"),
        ("cidr_blocks = var.allowed", "tcp/5432?"),
        ('cidr_blocks = ["${aws_instance.box.private_ip}/32"]', "tcp/5432"),
        ('cidr_blocks = ["${aws_instance.other.private_ip}/32"]', None),
        ("security_groups = [aws_security_group.box.id]", "tcp/5432"),
        ("security_groups = [aws_security_group.other.id]", None),
        ("security_groups = var.allowed", None),
        ("security_groups = var.allowed ? [aws_security_group.box.id] : []", "tcp/5432?"),
        ("self = true", None),
        ("prefix_list_ids = [aws_ec2_managed_prefix_list.near.id]", "tcp/5432"),
        ("prefix_list_ids = [data.aws_ec2_managed_prefix_list.edge.id]", None),
        ('prefix_list_ids = ["pl-0123"]', "tcp/5432?"),
    ],
)
def test_an_ingress_rule_admits_its_peers(repo, peer, expected):
    lists = resource("ec2_managed_prefix_list.near", block("entry", 'cidr = "10.0.0.0/20"'))
    lists += data("ec2_managed_prefix_list.edge", 'name = "com.amazonaws.global.cloudfront.origin-facing"')
    others = group("other") + instance("other") + variables("allowed") + lists
    assert gains(repo, BASE, OPEN_BOX, others, group("db", rule("ingress", peer, 5432))).get(DB) == expected


@pytest.mark.parametrize(
    "separate",
    [
        resource(
            "security_group_rule.a",
            PORT,
            'type = "ingress"',
            'protocol = "6"',
            "source_security_group_id = aws_security_group.box.id",
        ),
        resource("vpc_security_group_ingress_rule.a", PORT, 'ip_protocol = "TCP"', 'cidr_ipv4 = "10.0.0.0/8"'),
        resource(
            "vpc_security_group_ingress_rule.a",
            PORT,
            'ip_protocol = "tcp"',
            "referenced_security_group_id = aws_security_group.box.id",
        ),
    ],
)
def test_rules_may_be_resources_of_their_own(repo, separate):
    assert gains(repo, BASE, OPEN_BOX, group("db"), separate)[DB] == "tcp/5432"


def test_an_egress_or_icmp_rule_admits_nothing(repo):
    outward = resource(
        "security_group_rule.a", PORT, 'type = "egress"', 'protocol = "tcp"', 'cidr_blocks = ["0.0.0.0/0"]'
    )
    ping = resource("vpc_security_group_ingress_rule.a", PORT, 'ip_protocol = "icmp"', 'cidr_ipv4 = "0.0.0.0/0"')
    assert DB not in gains(repo, BASE, OPEN_BOX, group("db"), outward, ping)


@pytest.mark.parametrize(
    ("egress", "expected"),
    [
        ("", None),
        (rule("egress", port=443), "tcp/443"),
        (rule("egress", "security_groups = [aws_security_group.db.id]"), "all"),
    ],
)
def test_both_ends_must_allow(repo, egress, expected):
    assert gains(repo, BASE, group("box", egress), group("db", rule("ingress"))).get(DB) == expected


def test_the_default_group_joins_its_members_until_it_is_adopted(repo):
    pair = vpc("main", "10.0") + "".join(
        resource(f"instance.{name}", "subnet_id = aws_subnet.main.id", tags)
        for name, tags in (("box", SANDBOX), ("db", ""))
    )
    assert gains(repo, pair)[DB] == "all"
    assert DB not in gains(repo, pair, resource("default_security_group.main", "vpc_id = aws_vpc.main.id"))


def test_the_default_vpc_is_flat_and_public(repo):
    found = gains(repo, resource("instance.box", SANDBOX), resource("db_instance.db", 'engine = "mysql"'))
    assert found == {"aws_db_instance.db": "tcp/3306", "internet": "all", "metadata": "tcp/80"}


def test_groups_that_are_not_declared_may_allow_anything(repo):
    box = resource("instance.box", SANDBOX, "subnet_id = var.subnet", "vpc_security_group_ids = var.groups")
    db = resource(
        "db_instance.db",
        'engine = "postgres"',
        "db_subnet_group_name = var.name",
        "vpc_security_group_ids = [var.other]",
    )
    found = gains(repo, variables("subnet", "groups", "name", "other"), box, db)
    assert (found["aws_db_instance.db"], found["internet"]) == ("tcp/5432?", "all?")


def test_the_block_of_a_looked_up_vpc_covers_what_is_in_it(repo):
    ingress = rule("ingress", "cidr_blocks = [data.aws_vpc.it.cidr_block]", 22)
    pieces = [variables("vpc", "a"), data("vpc.it", "id = var.vpc"), group("box", rule("egress"), vpc="var.vpc")]
    pieces += [group("db", ingress, vpc="data.aws_vpc.it.id"), instance("box", SANDBOX), instance("db")]
    assert gains(repo, "".join(pieces).replace("aws_subnet.main.id", "var.a"))[DB] == "tcp/22"


def entry(way, number, action, cidr="0.0.0.0/0", ports=None):
    first, last = ports or (0, 0)
    protocol = f'protocol = "{"tcp" if ports else -1}"'
    return block(
        way,
        f"rule_no = {number}",
        f'action = "{action}"',
        f'cidr_block = "{cidr}"',
        protocol,
        f"from_port = {first}",
        f"to_port = {last}",
    )


BACK = entry("egress", 100, "allow", ports=(1024, 65535))


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([], None),
        ([entry("ingress", 100, "allow"), BACK], "tcp/5432"),
        ([entry("ingress", 100, "allow")], None),
        ([entry("ingress", 100, "allow"), entry("egress", 100, "allow", ports=(5432, 5432))], None),
        ([entry("ingress", 100, "allow"), entry("ingress", 90, "deny", "10.0.1.0/24"), BACK], None),
        ([entry("ingress", 100, "allow"), entry("ingress", 110, "deny", "10.0.1.0/24"), BACK], "tcp/5432"),
        ([entry("ingress", 100, "allow"), entry("ingress", 90, "deny", "10.0.1.0/25"), BACK], "tcp/5432?"),
        ([entry("ingress", 100, "allow"), entry("ingress", 90, "deny", ports=(22, 22)), BACK], "tcp/5432"),
    ],
)
def test_network_acls_are_ordered_and_stateless(repo, entries, expected):
    acl = resource("network_acl.data", "vpc_id = aws_vpc.main.id", "subnet_ids = [aws_subnet.data.id]", *entries)
    assert gains(repo, BASE, OPEN_BOX, group("db", rule("ingress", port=5432)), acl).get(DB) == expected


def test_an_acl_does_not_filter_within_its_subnet(repo):
    acl = resource("default_network_acl.it", "default_network_acl_id = aws_vpc.main.default_network_acl_id")
    pieces = OPEN_BOX, group("db", rule("ingress")), acl
    assert DB not in gains(repo, BASE, *pieces)
    assert gains(repo, BASE.replace("aws_subnet.data.id", "aws_subnet.main.id"), *pieces)[DB] == "all"


def test_one_group_is_one_finding_with_a_fix_at_each_rule(repo):
    stores = [
        group(name, rule("ingress", port=5432)) + instance(name, 'tags = { env = "prod" }') for name in ("a", "b", "c")
    ]
    write(repo, vpc("main", "10.0"), OPEN_BOX, instance("box", SANDBOX), *stores)
    (finding,) = (finding for finding in api.scan().findings if finding.rule.id == "network-path")
    assert (len(finding.paths), len({fix.span.line for fix in finding.fixes})) == (3, 3)


def test_a_group_may_be_attached_to_an_interface(repo):
    ids = (
        "security_group_id = aws_security_group.extra.id",
        "network_interface_id = aws_instance.db.primary_network_interface_id",
    )
    attached = group("extra", rule("ingress", port=22)) + resource("network_interface_sg_attachment.it", *ids)
    assert gains(repo, BASE, OPEN_BOX, group("db"), attached)[DB] == "tcp/22"
