from analyzer.model.assumptions import ConditionKind, all_of, assume, either, if_maybe
from analyzer.model.values import Tristate

ON, SET, OPEN = assume("it is on"), assume("it is set"), assume("it is open")
SOME = assume("the list has elements", ConditionKind.NOT_EMPTY)


def test_conditions_stand_once_and_in_order():
    assert str(all_of(all_of(SET, ON), None, all_of(OPEN, SET))) == "it is set and it is on and it is open"
    assert all_of(None, ON) == ON
    assert all_of(None, None) is None


def test_only_a_maybe_assumes_something():
    assert [if_maybe(truth, "it is on") for truth in Tristate] == [None, ON, None]


def test_the_words_of_one_condition_are_no_other_condition():
    one = assume("it is on and it is set")
    assert not one.implies(ON)
    assert one.without(ON) == one


def test_difference_and_containment():
    assert all_of(ON, SET, OPEN).without(SET) == all_of(ON, OPEN)
    assert ON.without(all_of(SET, ON)) is None
    assert all_of(ON, SET, OPEN).implies(all_of(OPEN, ON))
    assert not ON.implies(all_of(ON, SET))


def test_one_of_two_implies_only_what_they_share():
    found = either(all_of(ON, SET), all_of(ON, OPEN))
    assert str(all_of(ON, found)) == "it is on and it is set, or it is on and it is open"
    assert [found.implies(each) for each in (ON, SET, OPEN)] == [True, False, False]
    assert either(ON, None) is None


def test_nested_choices_stay_short_and_keep_their_kind():
    found = ON
    for number in range(50):
        found = either(found, all_of(found, assume(f"flag {number} is on")))
    assert len(str(found)) < 300
    assert not found.has(ConditionKind.NOT_EMPTY)
    assert either(found, SOME).has(ConditionKind.NOT_EMPTY)
    assert either(SOME, ON).has(ConditionKind.NOT_EMPTY)
