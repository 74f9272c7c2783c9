import re

from hypothesis import given
from hypothesis import strategies as st

from analyzer.link.zones.selectors import matches


@given(st.text("ab*[]?", max_size=6), st.text("ab[]?", max_size=6))
def test_a_star_is_the_only_wildcard(selector, name):
    assert matches(selector, name) == bool(re.fullmatch(".*".join(map(re.escape, selector.split("*"))), name))
