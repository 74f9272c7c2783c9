"""Pieces of Terraform for twins in which a store is copied from another."""

from tests.support.pairs import (
    NEITHER,
    PRODUCTION,
    SANDBOX,
    hcl,
)

NETWORK = hcl(
    'aws_vpc.main: cidr_block = "10.0.0.0/16"',
    'aws_subnet.main: vpc_id = aws_vpc.main.id; cidr_block = "10.0.1.0/24"',
    "aws_db_subnet_group.main: subnet_ids = [aws_subnet.main.id]",
    "aws_security_group.closed: vpc_id = aws_vpc.main.id",
    "aws_security_group.agent: vpc_id = aws_vpc.main.id;"
    + "".join(
        f'{way} {{ protocol = "-1"; from_port = 0; to_port = 0; self = true; }};' for way in ("ingress", "egress")
    ),
    "random_password.it: length = 32",
)
ORIGIN = "«live¦made»"


def two(kind, body, zones="tags"):
    """Production, and its synthetic like."""
    return [
        f"{kind}.{name}: {body.replace('NAME', name)}; "
        f"{zones.replace('ZONE', zone) if 'ZONE' in zones else f'{zones} = {zone}'}"
        for name, zone in (("live", PRODUCTION), ("made", NEITHER))
    ]


def machine(more=""):
    return (
        "aws_instance.agent: subnet_id = aws_subnet.main.id; "
        f"vpc_security_group_ids = [aws_security_group.agent.id]; tags = {SANDBOX}; {more}"
    )
