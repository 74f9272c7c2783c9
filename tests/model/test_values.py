import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analyzer.model.values import SYMBOL, Alphabet, Origin, Spelt, Symbol, SymbolicString, Tristate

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


@pytest.mark.parametrize(
    ("parts", "expected", "trimmed"),
    [
        (["s3://", X], Tristate.YES, [X]),
        (["s3://logs"], Tristate.YES, ["logs"]),
        (["s3", X], Tristate.MAYBE, ["s3", X]),
        ([X], Tristate.MAYBE, [X]),
        (["s3"], Tristate.NO, ["s3"]),
        (["gs://", X], Tristate.NO, ["gs://", X]),
        ([], Tristate.NO, []),
    ],
)
def test_a_prefix_is_trimmed_only_where_it_is_known(parts, expected, trimmed):
    text = SymbolicString.of(*parts)
    assert text.startswith("s3://") is expected
    assert text.trimprefix("s3://").pieces == tuple(trimmed)


def test_parts_keep_their_symbols_and_origins():
    origins = {Origin("var.x", (X,))}
    text = SymbolicString.of("Projects/", X, "/keys/a-", ID, origins=origins)
    assert [part.pieces for part in text.split("/")] == [("Projects",), (X,), ("keys",), ("a-", ID)]
    assert text.lower().pieces == ("projects/", X, "/keys/a-", ID)
    groups = text.match(r"projects/([^/]+)/(zones/)?.*-(.)")
    assert [group.pieces for group in groups] == [(X,), (), (ID,)]
    assert all(part.origins == origins for part in (*groups, *text.split("/"), text.lower(), text.trimprefix("P")))


def test_a_pattern_matches_the_whole_string_and_a_compiled_one_keeps_its_flags():
    text = SymbolicString.of("A\n", X)
    assert text.fits("a..")
    assert text.match("a..") == ()
    assert text.match("a") is None
    assert not text.fits(r"a\n\w")
    assert not text.fits(re.compile(r"a\n."))


def test_an_alphabet_spells_a_symbol_alike_in_every_string():
    alphabet = Alphabet()
    first, second = alphabet.spell([X, "-", ID]), alphabet.spell([Y, X])
    assert first[0] == second[1]
    assert len(set(SYMBOL.findall(first + second))) == 3
    assert alphabet.read(second + first).pieces == (Y, X, X, "-", ID)


def test_a_private_character_in_a_file_passes_for_no_symbol():
    spelt = Spelt(SymbolicString.of(Alphabet().character(X), X))
    assert spelt.text(spelt.string).pieces == ("\ufffd", X)
