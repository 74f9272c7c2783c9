import pytest

from tests.support.aws import (
    PROVIDER,
    SANDBOX,
    block,
    data,
    findings,
    gains,
    group,
    instance,
    resource,
    route,
    rule,
    subnet,
    variables,
    vpc,
)

DB = "aws_instance.db"
BOX = vpc("main", "10.0") + group("box", rule("egress")) + instance("box", SANDBOX)
FAR = vpc("far", "10.9") + group("db", rule("ingress", port=5432), vpc="aws_vpc.far.id") + instance("db", subnet="far")
GATEWAY = resource("internet_gateway.it", "vpc_id = aws_vpc.main.id")
TO_GATEWAY = "gateway_id = aws_internet_gateway.it.id"
NAT = (
    GATEWAY
    + subnet("edge", "10.0.9.0/24")
    + resource("nat_gateway.it", "subnet_id = aws_subnet.edge.id")
    + route("out", "main", "0.0.0.0/0", "nat_gateway_id = aws_nat_gateway.it.id")
)
PUBLIC_EDGE = resource(
    "default_route_table.it",
    "default_route_table_id = aws_vpc.main.default_route_table_id",
    block("route", 'cidr_block = "0.0.0.0/0"', TO_GATEWAY),
)


def test_a_nat_gateway_needs_a_route_of_its_own(repo):
    assert "internet" not in gains(repo, BOX)
    assert "internet" not in gains(repo, BOX, NAT)
    assert gains(repo, BOX, NAT, PUBLIC_EDGE)["internet"] == "all"


@pytest.mark.parametrize(
    ("setting", "more", "expected"),
    [
        ("", "", None),
        ("associate_public_ip_address = true", "", "all"),
        ("associate_public_ip_address = var.public", variables("public"), "all?"),
        ("", resource("eip.it", "instance = aws_instance.box.id"), "all"),
    ],
)
def test_an_internet_gateway_needs_a_public_address(repo, setting, more, expected):
    box = BOX.replace(SANDBOX, f"{SANDBOX}\n{setting}")
    assert gains(repo, box, GATEWAY, route("out", "main", "0.0.0.0/0", TO_GATEWAY), more).get("internet") == expected


def test_an_egress_only_gateway_lets_ipv6_out(repo):
    out = resource(
        "route.six",
        "route_table_id = aws_route_table.main.id",
        'destination_ipv6_cidr_block = "::/0"',
        'egress_only_gateway_id = "eigw-1"',
    )
    box = BOX.replace('cidr_blocks = ["0.0.0.0/0"]', 'ipv6_cidr_blocks = ["::/0"]')
    assert "internet" not in gains(repo, box, out)
    dual = box.replace('"10.0.1.0/24"', '"10.0.1.0/24"\nipv6_cidr_block = "2001:db8::/64"')
    assert gains(repo, dual, out)["internet"] == "all"


@pytest.mark.parametrize(
    ("allowed", "is_open"), [("0.0.0.0/0", True), ("128.0.0.0/1", True), ("203.0.113.0/24", False)]
)
def test_only_wide_egress_is_a_finding(repo, allowed, is_open):
    pieces = BOX.replace("0.0.0.0/0", allowed), NAT, PUBLIC_EDGE
    assert "internet" in gains(repo, *pieces)
    assert (("open-egress", "medium") in findings(repo, *pieces)) is is_open


def test_egress_to_a_gateway_endpoint_is_not_the_internet(repo):
    box = BOX.replace('cidr_blocks = ["0.0.0.0/0"]', "prefix_list_ids = [aws_vpc_endpoint.s3.prefix_list_id]")
    assert "internet" not in gains(repo, box, NAT, PUBLIC_EDGE, resource("vpc_endpoint.s3", "vpc_id = aws_vpc.main.id"))


def peering(name, near, far):
    return resource(f"vpc_peering_connection.{name}", f"vpc_id = aws_vpc.{near}.id", f"peer_vpc_id = aws_vpc.{far}.id")


def over(target, there="10.9.0.0/16", back="10.0.0.0/16"):
    return route("there", "main", there, target) + route("back", "far", back, target)


PEER = "vpc_peering_connection_id = aws_vpc_peering_connection.it.id"


@pytest.mark.parametrize(
    ("links", "expected"),
    [
        (peering("it", "main", "far") + over(PEER), "tcp/5432"),
        (peering("it", "far", "main") + over(PEER), "tcp/5432"),
        (peering("it", "main", "far") + over(PEER, back="10.0.7.0/24"), None),
        (peering("it", "main", "far") + over(PEER, there="10.9.7.0/24"), None),
        (peering("it", "main", "hub") + vpc("hub", "10.5") + over(PEER), None),
        (variables("link") + over("vpc_peering_connection_id = var.link"), "tcp/5432?"),
    ],
)
def test_peering_needs_routes_both_ways_and_is_not_transitive(repo, links, expected):
    assert gains(repo, BOX, FAR, links).get(DB) == expected


TRANSIT = "transit_gateway_id = aws_ec2_transit_gateway.it.id"
MANUAL = 'default_route_table_association = "disable"\ndefault_route_table_propagation = "disable"'


def transit(*settings):
    attachments = (
        resource(f"ec2_transit_gateway_vpc_attachment.{name}", TRANSIT, f"vpc_id = aws_vpc.{name}.id")
        for name in ("main", "far")
    )
    tables = (resource(f"ec2_transit_gateway_route_table.{name}", TRANSIT) for name in ("main", "far"))
    return resource("ec2_transit_gateway.it", *settings) + "".join([*attachments, *tables]) + over(TRANSIT)


def joined(how, attachment, table, *lines):
    return resource(
        f"ec2_transit_gateway_{how}.{attachment}_{table}",
        f"transit_gateway_attachment_id = aws_ec2_transit_gateway_vpc_attachment.{attachment}.id",
        f"transit_gateway_route_table_id = aws_ec2_transit_gateway_route_table.{table}.id",
        *lines,
    )


APART = (
    transit(MANUAL)
    + joined("route_table_association", "main", "main")
    + joined("route_table_association", "far", "far")
)
RETURN = joined("route_table_propagation", "main", "far")
HOLE = resource(
    "ec2_transit_gateway_route.hole",
    "transit_gateway_route_table_id = aws_ec2_transit_gateway.it.association_default_route_table_id",
    'destination_cidr_block = "10.9.0.0/16"',
    "blackhole = true",
)


@pytest.mark.parametrize(
    ("links", "expected"),
    [
        (transit(), "tcp/5432"),
        (transit() + HOLE, None),
        (transit() + HOLE.replace("10.9.0.0/16", "10.0.0.0/8"), "tcp/5432"),
        (APART, None),
        (APART + RETURN, None),
        (APART + RETURN + joined("route_table_propagation", "far", "main"), "tcp/5432"),
        (APART + RETURN + joined("route", "far", "main", 'destination_cidr_block = "10.9.0.0/16"'), "tcp/5432"),
    ],
)
def test_a_transit_gateway_goes_by_its_own_tables(repo, links, expected):
    assert gains(repo, BOX, FAR, links).get(DB) == expected


@pytest.mark.parametrize(
    ("public", "peer", "expected"),
    [("true", "0.0.0.0/0", "tcp/5432"), ("false", "0.0.0.0/0", None), ("true", "198.51.100.0/24", None)],
)
def test_a_public_database_is_reached_over_the_internet(repo, public, peer, expected):
    far = vpc("far", "10.9") + group("db", rule("ingress", f'cidr_blocks = ["{peer}"]', 5432), vpc="aws_vpc.far.id")
    far += route("in", "far", "0.0.0.0/0", 'gateway_id = "igw-1"') + resource(
        "db_subnet_group.it", "subnet_ids = [aws_subnet.far.id]"
    )
    settings = (
        "db_subnet_group_name = aws_db_subnet_group.it.name",
        "vpc_security_group_ids = [aws_security_group.db.id]",
    )
    far += resource("db_instance.db", 'engine = "postgres"', f"publicly_accessible = {public}", *settings)
    assert gains(repo, BOX, NAT, PUBLIC_EDGE, far).get("aws_db_instance.db") == expected
    assert gains(repo, resource("lambda_function.box", SANDBOX), far).get("aws_db_instance.db") == expected


def test_a_missing_module_leaves_paths_possible(repo):
    module = block('module "net"', 'source = "git::https://example.com/net.git"')
    pieces = group("box", rule("egress"), vpc="module.net.id") + instance("box", SANDBOX) + instance("db")
    pieces += group("db", rule("ingress", 'cidr_blocks = ["10.0.0.0/8"]', 22), vpc="module.net.id")
    found = gains(repo, module, pieces.replace("aws_subnet.main.id", "module.net.subnets[0]"))
    assert (found[DB], found["internet"]) == ("tcp/22?", "all?")


def test_roots_meet_in_a_vpc_that_one_looks_up(repo):
    core = vpc("main", "10.0").replace('"10.0.0.0/16"', '"10.0.0.0/16"\ntags = { Name = "core" }')
    core += group("db", rule("ingress", 'cidr_blocks = ["10.0.0.0/16"]', 5432)) + instance("db")
    lab = data("vpc.it", 'tags = { Name = "core" }') + group("box", rule("egress"), vpc="data.aws_vpc.it.id")
    lab += resource("subnet.main", "vpc_id = data.aws_vpc.it.id", 'cidr_block = "10.0.5.0/24"') + instance(
        "box", SANDBOX
    )
    repo({"core/main.tf": PROVIDER + core, "lab/main.tf": PROVIDER + lab})
    assert gains(repo)[DB] == "tcp/5432"
    repo({"lab/main.tf": PROVIDER + lab.replace('"core"', '"other"')})
    assert DB not in gains(repo)


def test_a_second_interface_puts_an_instance_in_its_subnet_too(repo):
    placed = "subnet_id = aws_subnet.far.id", "security_groups = [aws_security_group.leg.id]"
    interface = resource("network_interface.leg", *placed) + group("leg", rule("egress"), vpc="aws_vpc.far.id")
    ids = "instance_id = aws_instance.box.id", "network_interface_id = aws_network_interface.leg.id"
    assert DB not in gains(repo, BOX, FAR, interface)
    assert gains(repo, BOX, FAR, interface, resource("network_interface_attachment.it", *ids))[DB] == "tcp/5432"


def test_parts_that_name_each_other_in_a_circle_are_survived(repo):
    tables = (
        resource(f"default_route_table.{name}", f"default_route_table_id = aws_default_route_table.{other}.id")
        for name, other in ("ab", "ba")
    )
    assert gains(repo, BOX, *tables) == {"metadata": "tcp/80"}


def test_environments_of_one_root_do_not_share_rules(repo):
    ingress = 'type = "ingress"', 'protocol = "-1"', 'cidr_blocks = ["0.0.0.0/0"]', "count = var.open ? 1 : 0"
    opened = resource("security_group_rule.it", "security_group_id = aws_security_group.db.id", *ingress)
    box = BOX.replace(SANDBOX, 'tags = { sandpath-zone = var.open ? "none" : "sandbox" }')
    repo({"dev.tfvars": "open = true", "prod.tfvars": "open = false"})
    assert gains(repo, variables("open"), box, group("db"), instance("db"), opened) == {"metadata": "tcp/80"}
