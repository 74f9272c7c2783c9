"""Comparing a source with classes of sites, and not with each, changes no connection."""

import random

import pytest

import analyzer
from analyzer.model import edge_sets
from tests.support.aws_iam import block, write

COUNT = 12
ELSEWHERE = "sg-0123456789abcdef0"
NETWORK = block("aws_vpc", "main", cidr_block="10.0.0.0/16") + "".join(
    block("aws_subnet", f"s{number}", vpc_id="${aws_vpc.main.id}", cidr_block=f"10.0.{number}.0/24")
    for number in range(2)
)


def group(number):
    return f"${{aws_security_group.g{number}.id}}"


def rule(dice, way, number, label):
    peer = dice.choice(
        [{"cidr_ipv4": "10.0.1.0/24"}, {"cidr_ipv4": "0.0.0.0/0"}][way == "egress" :]
        + [{"referenced_security_group_id": group(dice.choice([0, dice.randrange(COUNT)]))} for _ in range(2)]
    )
    port = dice.choice([22, 8080])
    ports = {"ip_protocol": "tcp", "from_port": port, "to_port": port} if dice.random() < 0.5 else {"ip_protocol": "-1"}
    return block(f"aws_vpc_security_group_{way}_rule", label, security_group_id=group(number), **peer, **ports)


def resource_index(dice):
    yield NETWORK
    for number in range(COUNT):
        yield block("aws_security_group", f"g{number}", vpc_id="${aws_vpc.main.id}")
        yield from (rule(dice, way, number, f"r{number}") for way in ("ingress", "egress"))
        groups = [group(number), *dice.choice([[], [group(0)], [group(0)], [ELSEWHERE]])]
        subnet = f"${{aws_subnet.s{dice.randrange(2)}.id}}"
        yield block("aws_instance", f"m{number}", subnet_id=subnet, vpc_security_group_ids=groups)


def connections():
    paths = analyzer.reach(sources=["aws_instance.*"], targets=["aws_instance.*"]).paths
    return {(path.source.id, path.target.id, path.certain, path.ports) for path in paths}


@pytest.mark.parametrize("seed", range(6))
def test_classes_give_the_same_connections(repo, monkeypatch, seed):
    write(*resource_index(random.Random(seed)))
    exact = connections()
    monkeypatch.setattr(edge_sets, "MOST_REPEATED_EDGES", 0)
    assert 0 < len(exact) < COUNT * (COUNT - 1)
    assert connections() == exact
