from analyzer.model.facts import terraform as facts
from analyzer.model.spans import Span
from analyzer.model.tree import Scalar
from analyzer.model.values import Alphabet, Symbol, SymbolicString
from analyzer.syntax import embedded

SECRET = Symbol("secret", "var.secret")


def decoded(*pieces):
    return embedded.decode(Scalar(SymbolicString.of(*pieces), Span("main.tf", 1)))


def test_symbols_come_back_in_keys_and_values():
    tree = decoded("whole: ", SECRET, "\npart: x-", SECRET, "\n", SECRET, "-key: é\n")
    assert [(key.pieces, facts.text(value).pieces) for key, value in facts.entries(tree)] == [
        (("whole",), (SECRET,)),
        (("part",), ("x-", SECRET)),
        ((SECRET, "-key"), ("é",)),
    ]


def test_a_private_character_in_the_text_is_no_symbol():
    tree = decoded(f"written: {Alphabet().character(SECRET)}\nunknown: ", SECRET)
    assert facts.literal(facts.get(tree, "written")) == "\ufffd"
    assert facts.text(facts.get(tree, "unknown")).pieces == (SECRET,)


def test_a_text_with_more_unknowns_than_can_be_told_apart_is_not_decoded(monkeypatch):
    monkeypatch.setattr(embedded, "_MOST_UNKNOWNS", 2)
    assert len(decoded("[", SECRET, ", ", SECRET, "]").items) == 2
    assert decoded("[", SECRET, ", ", SECRET, ", ", SECRET, "]") is None
