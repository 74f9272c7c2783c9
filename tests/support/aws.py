"""Small pieces of Terraform to build estates from, and a short account of what a sandbox in one gets to."""

from analyzer import api

PROVIDER = 'provider "aws" {\n  region = "eu-west-1"\n  allowed_account_ids = ["111122223333"]\n}\n'
SANDBOX = 'tags = { sandpath-zone = "sandbox" }'


def block(kind, *lines):
    return "\n".join([f"{kind} {{", *lines, "}", ""])


def resource(address, *lines, mode="resource"):
    kind, name = address.split(".")
    return block(f'{mode} "aws_{kind}" "{name}"', *lines)


def data(address, *lines):
    return resource(address, *lines, mode="data")


def variables(*names):
    return "".join(f'variable "{name}" {{}}\n' for name in names)


def rule(way, peer='cidr_blocks = ["0.0.0.0/0"]', port=None):
    protocol = 'protocol = "tcp"' if port else 'protocol = "-1"'
    return block(way, protocol, f"from_port = {port or 0}", f"to_port = {port or 0}", peer)


def group(name, *rules, vpc="aws_vpc.main.id"):
    return resource(f"security_group.{name}", f"vpc_id = {vpc}", *rules)


def vpc(name, prefix):
    """A VPC with a subnet and a route table, all of one name."""
    return (
        resource(f"vpc.{name}", f'cidr_block = "{prefix}.0.0/16"')
        + subnet(name, f"{prefix}.1.0/24", name)
        + resource(f"route_table.{name}", f"vpc_id = aws_vpc.{name}.id")
        + resource(
            f"route_table_association.{name}",
            f"subnet_id = aws_subnet.{name}.id",
            f"route_table_id = aws_route_table.{name}.id",
        )
    )


def subnet(name, cidr, within="main", *lines):
    return resource(f"subnet.{name}", f"vpc_id = aws_vpc.{within}.id", f'cidr_block = "{cidr}"', *lines)


def route(name, table, destination, target):
    lines = f"route_table_id = aws_route_table.{table}.id", f'destination_cidr_block = "{destination}"', target
    return resource(f"route.{name}", *lines)


def instance(name, *lines, subnet="main"):
    placed = f"subnet_id = aws_subnet.{subnet}.id", f"vpc_security_group_ids = [aws_security_group.{name}.id]"
    return resource(f"instance.{name}", *placed, *lines)


def task(name, containers, *lines, mode="awsvpc"):
    definitions = f"container_definitions = jsonencode([{containers}])"
    return resource(
        f"ecs_task_definition.{name}", f'family = "{name}"', f'network_mode = "{mode}"', definitions, *lines
    )


def service(name, *lines):
    network = "subnets = [aws_subnet.main.id]", f"security_groups = [aws_security_group.{name}.id]"
    definition = f"task_definition = aws_ecs_task_definition.{name}.arn"
    return resource(f"ecs_service.{name}", definition, block("network_configuration", *network), *lines)


def write(repo, *pieces):
    repo({"main.tf": PROVIDER + "".join(pieces)})


def gains(repo, *pieces, source=None, via="network"):
    """Each target by name with the access gained, or for reach its ports, and a `?` if that is only possible."""
    if pieces:
        write(repo, *pieces)
    result = api.reach(sources=[source] if source else [])
    assert [each.message for each in result.diagnostics if each.level == "error"] == []
    return {
        path.target.name: (",".join(path.ports.names()) if path.ports else str(path.access))
        + ("" if path.certain else "?")
        for path in result.paths
        if path.via == via
    }


def findings(repo, *pieces):
    write(repo, *pieces)
    return sorted((finding.rule.id, str(finding.severity)) for finding in api.scan().findings)
