import pytest
from hypothesis import given
from hypothesis import strategies as st

from analyzer.model.values import Symbol, SymbolicString, Tristate

X, Y = Symbol("x", "x"), Symbol("y", "y")
ID = Symbol("id", "id", unique=True)


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (["a", "b"], ["ab"], Tristate.YES),
        ([X, "a"], [X, "a"], Tristate.YES),
        ([X], [Y], Tristate.MAYBE),
        (["a", X], ["ab"], Tristate.MAYBE),
        (["a", X], ["ba"], Tristate.NO),
        ([X, "-logs"], [Y, "-data"], Tristate.NO),
        ([X, "a"], [X, "aa"], Tristate.NO),
        ([ID], ["sg-1"], Tristate.NO),
        ([ID], [X], Tristate.MAYBE),
    ],
)
def test_comparing(left, right, expected):
    assert SymbolicString.of(*left).equals(SymbolicString.of(*right)) is expected
    assert SymbolicString.of(*right).equals(SymbolicString.of(*left)) is expected


pieces = st.lists(st.sampled_from(["a", "b", X, Y]), max_size=4)


@given(pieces, pieces, st.text("ab", max_size=2), st.text("ab", max_size=2))
def test_a_definite_answer_holds_whatever_the_symbols_are(left, right, x, y):
    filled = ["".join({X: x, Y: y}.get(piece, piece) for piece in side) for side in (left, right)]
    assert SymbolicString.of(*left).equals(SymbolicString.of(*right)) in (
        Tristate.MAYBE,
        Tristate.of(filled[0] == filled[1]),
    )


def test_a_maybe_cannot_pass_for_a_boolean():
    with pytest.raises(TypeError):
        bool(Tristate.MAYBE)
