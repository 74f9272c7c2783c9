from ipaddress import ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analyzer.model.assumptions import assume
from analyzer.model.ports import Ports
from analyzer.model.values import Symbol, SymbolicString, Tristate
from analyzer.platforms.cloud.network.cidr import Address, Block, covers
from analyzer.platforms.cloud.network.flows import Passage, first_match

UNKNOWN = Block.of(SymbolicString.of(Symbol("x", "var.x")))
networks = st.builds(
    lambda last, length: ip_network(f"10.0.0.{last}/{length}", strict=False), st.integers(0, 63), st.integers(26, 32)
)


@given(networks, networks)
def test_covering_agrees_with_the_addresses_one_by_one(block, subnet):
    inside = {address in block for address in subnet}
    expected = Tristate.MAYBE if len(inside) == 2 else Tristate.of(inside.pop())
    assert covers(Block.of(str(block)), Address((Block.of(str(subnet)),))) is expected


@pytest.mark.parametrize(
    ("block", "address", "expected"),
    [
        (Block.of("0.0.0.0/0"), Address(), Tristate.YES),
        (Block.of("10.0.0.0/8"), Address(), Tristate.MAYBE),
        (Block.of("203.0.113.0/24"), Address(), Tristate.NO),
        (UNKNOWN, Address((UNKNOWN,)), Tristate.YES),
        (UNKNOWN, Address(anywhere=True), Tristate.MAYBE),
        (Block.of("10.0.0.0/8"), Address(anywhere=True), Tristate.NO),
    ],
)
def test_what_is_not_known_is_a_maybe(block, address, expected):
    assert covers(block, address) is expected


@given(st.lists(st.tuples(st.booleans(), st.sets(st.integers(1, 4)), st.booleans()), max_size=5), st.integers(1, 4))
def test_first_match_agrees_with_trying_every_case(rules, port):
    outcomes = set()
    for allows, ports, is_sure in rules:
        if port in ports:
            outcomes.add(allows)
            if is_sure:
                break
    else:
        outcomes.add(False)
    flow = first_match(
        (allows, Passage(Ports.tcp(*ports), (), None if sure else assume("x"))) for allows, ports, sure in rules
    )
    answer = flow.allows(Ports.tcp(port))
    assert (answer is Tristate.NO) == (outcomes == {False})
    assert answer is not Tristate.YES or outcomes == {True}
