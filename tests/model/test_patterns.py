from fnmatch import fnmatchcase
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analyzer.model.patterns import matches
from analyzer.model.values import Symbol, SymbolicString, Tristate

A, B = Symbol("a", "a"), Symbol("b", "b")
ID, OTHER_ID = Symbol("id", "id", unique=True), Symbol("other", "other", unique=True)


@pytest.mark.parametrize(
    ("pattern", "value", "expected"),
    [
        (["data-*"], ["data-", A], Tristate.YES),
        ([A, "-*"], [A, "-logs"], Tristate.YES),
        ([A, "-a*"], [A, "-b"], Tristate.NO),
        (["data-sandbox-*"], ["data-sales-", A], Tristate.NO),
        (["data-sandbox-*"], ["data-", A], Tristate.MAYBE),
        (["data-sandbox-*"], ["data-", ID], Tristate.NO),
        ([A], [B], Tristate.MAYBE),
        ([A], [ID], Tristate.NO),
        ([ID], [OTHER_ID], Tristate.NO),
        (["db-??????"], ["db-", ID], Tristate.YES),
        ([A, "-??????"], ["db-", ID], Tristate.MAYBE),
        (["?"], [A], Tristate.MAYBE),
        (["[a]"], ["a"], Tristate.NO),
        (["*"], ["two\nlines"], Tristate.YES),
    ],
)
def test_symbols(pattern, value, expected):
    assert matches(SymbolicString.of(*pattern), SymbolicString.of(*value)) is expected


def test_case_and_separators():
    assert matches(SymbolicString.of("S3:Get*"), SymbolicString.of("s3:getobject"), ignore_case=True) is Tristate.YES
    assert matches(SymbolicString.of(A), SymbolicString.of("a/b"), separators="/") is Tristate.NO


def test_many_stars_do_not_backtrack():
    assert matches(SymbolicString.of("*a" * 200, "b"), SymbolicString.of("a" * 2000)) is Tristate.NO
    assert matches(SymbolicString.of("*a" * 50, "b"), SymbolicString.of("a" * 200, A, "c")) is Tristate.NO


@given(
    st.lists(st.sampled_from(["a", "b", "*", "?", A, B]), max_size=6),
    st.lists(st.sampled_from(["a", "b", A, B]), max_size=6),
)
def test_a_sure_answer_holds_for_every_value_of_the_symbols(pattern, value):
    answer = matches(SymbolicString.of(*pattern), SymbolicString.of(*value))
    outcomes = set()
    for a, b in product(["", "a", "b", "ab", "ba"], repeat=2):
        wanted, spelt = ("".join({A: a, B: b}.get(piece, piece) for piece in each) for each in (pattern, value))
        outcomes.add(Tristate.of(fnmatchcase(spelt, wanted)))
    has_symbols = not {A, B}.isdisjoint([*pattern, *value])
    assert outcomes == {answer} or (answer is Tristate.MAYBE and has_symbols)
