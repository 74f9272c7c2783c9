from ipaddress import ip_network

import pytest

from analyzer.model.addresses import EVERY_ADDRESS, IPV4, IPV6, Addresses


def test_blocks_that_adjoin_are_one_run():
    addresses = Addresses.parse("10.0.1.0/24", "10.0.0.0/24", "10.0.3.0/24")
    assert addresses.runs() == [Addresses.of(ip_network("10.0.0.0/23")), Addresses.parse("10.0.3.0/24")]


def test_the_two_families_never_adjoin():
    assert EVERY_ADDRESS.runs() == [IPV4, IPV6]


def test_a_range_has_both_its_ends():
    assert Addresses.between("10.0.0.0", "10.0.0.3") == Addresses.parse("10.0.0.0/30")
    assert Addresses.between("10.0.0.0", "10.0.1.0/24") == Addresses.parse("10.0.0.0/23")
    assert Addresses.between("fd00::", "fd00::1") == Addresses.parse("fd00::/127")
    with pytest.raises(ValueError, match="host"):
        Addresses.between("my", "host")
