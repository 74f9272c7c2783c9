import pytest
from hypothesis import given
from hypothesis import strategies as st

from analyzer.model.values import Truth
from analyzer.platforms.cloud.roles import logic


def holds(source):
    return logic.parse(source).holds(lambda test: {"yes": Truth.YES, "no": Truth.NO}.get(test, Truth.MAYBE))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("yes || no && no", Truth.YES),
        ("(yes || no) && no", Truth.NO),
        ("(no) OR (!(no) AND yes)", Truth.YES),
        ("NOT yes", Truth.NO),
        ("no && f('a || yes')", Truth.NO),
        ("other || no", Truth.MAYBE),
        ("", Truth.MAYBE),
        ("(" * 500 + "no" + ")" * 500, Truth.MAYBE),
    ],
)
def test_precedence_quotes_and_unknowns(source, expected):
    assert holds(source) is expected


@given(st.lists(st.sampled_from(["(", ")", "!", "&&", "||", "'", " other "])))
def test_what_is_not_understood_is_never_no(tokens):
    assert holds("".join(tokens)) is Truth.MAYBE
