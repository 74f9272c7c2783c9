"""Attributes and elements of values. A result that may not be there has the assumption under which it is."""

from __future__ import annotations

from analyzer.formats.terraform import choices, values
from analyzer.formats.terraform.budget import spend
from analyzer.formats.terraform.values import Invalid, Lazy, certain
from analyzer.model.assumptions import Assumption, assume
from analyzer.model.facts import terraform as facts
from analyzer.model.facts.terraform import Choice, PartialMapping, assuming
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree
from analyzer.model.values import Tristate


class Missing(Invalid):
    """The collection has no such member."""


def member(tree: Tree, key: Tree, span: Span) -> Tree:
    if isinstance(tree, Choice) or isinstance(key, Choice):
        return _of_choice(tree, key, span)
    return _member(tree, key, span)


def _of_choice(tree: Tree, key: Tree, span: Span) -> Tree:
    assumptions: list[Assumption | None] = []

    def of_option(option: Tree, name: Tree) -> Tree:
        found = _member(option, name, span)
        assumptions.append(found.assumption)
        return found

    found = choices.for_each_option(of_option, [tree, key], span)
    return found if found.assumption else assuming(found, next(filter(None, assumptions), None))


def _member(tree: Tree, key: Tree, span: Span) -> Tree:
    if isinstance(tree, Sequence):
        return _of_list(tree, key, span)
    if isinstance(tree, Mapping):
        return _of_map(tree, key, span)
    name = values.to_text(key).literal
    if isinstance(tree, Lazy):
        return values.placed(tree.member(name), span) if name is not None else _of_map(tree.members(), key, span)
    if not facts.is_unknown(tree):
        raise Invalid(f"{values.kind_of(tree)} has no attributes or elements")
    found = values.child(tree, _step(tree, key), span)
    # What a provider computes has the attributes that the configuration asks for.
    return found if values.has_reference(tree) else assuming(found, assume(f"{values.subject(found)} is set"))


def _step(unknown: Scalar, key: Tree) -> str:
    """The step as it appears in the name of a symbol, which may be shown, and so never spells a secret."""
    text = values.to_text(key)
    if text.pieces == values.to_text(values.child(unknown, "[key]", key.span)).pieces:
        return "[*]"
    if text.literal is None or any(origin.secret for origin in text.origins):
        return f"[#{values.fingerprint(key)[:8]}]"
    return f"[{text.literal}]" if text.literal.isdigit() else f".{text.literal}"


def _of_list(sequence: Sequence, key: Tree, span: Span) -> Tree:
    if not values.is_known(key):
        if not sequence.items:
            raise Missing("the list is empty")
        picked = assume(f"{values.subject(key)} picks this element")
        found = choices.choose((assuming(_picked(item, key), picked) for item in sequence.items), [key], span)
        return assuming(found, assume("the list has such an element"))
    index = values.to_integer(key)
    spend(min(max(index, 0), len(sequence.items)) // 50)
    if 0 <= index < len(sequence.items) and not values.has_optional(sequence.items[: index + 1]):
        return sequence.items[index]
    return _at_uncertain_index(sequence, key, index, span)


def _at_uncertain_index(sequence: Sequence, key: Tree, index: int, span: Span) -> Tree:
    """Any element that may be at an index, where some before it may be missing or repeated."""
    candidates: list[Tree] = []
    fewest, most = 0, 0.0  # how many elements may stand before this one
    for item in sequence.items:
        if values.is_repeated(item):
            most = float("inf")
        if fewest <= index <= most:
            candidates.append(
                _at(item, index) if item.assumption else assuming(item, assume("it is at that place in the list"))
            )
        fewest, most = fewest + (not item.assumption), most + 1
    if not candidates:
        raise Missing("the list has no element at this index")
    found = choices.choose(candidates, [sequence, key], span)
    return found if index < fewest else assuming(found, candidates[0].assumption)


def _at(item: Tree, index: int) -> Tree:
    """Elements at different places of an unknown list need not be equal."""
    if values.is_repeated(item) and type(item) is Scalar and facts.is_unknown(item):
        return assuming(values.child(item, f"[{index}]", item.span), item.assumption)
    return item


def _picked(item: Tree, key: Tree) -> Tree:
    """The element that an unknown index picks from an unknown list need not be the one that a loop is at."""
    if values.is_repeated(item) and type(item) is Scalar and facts.is_unknown(item) and not values.has_reference(item):
        return assuming(values.child(item, _step(item, key), item.span), item.assumption)
    return item


def _of_map(mapping: Mapping, key: Tree, span: Span) -> Tree:
    name = values.to_text(key)
    spelt = choices.spelling(mapping, name) if isinstance(mapping, PartialMapping) else name.literal
    if spelt in mapping.entries:
        return mapping.entries[spelt]
    if spelt == "0" and mapping.span.file.endswith((".tf.json", ".tofu.json")):
        return mapping  # JSON syntax spells one nested block as it does a map
    return _at_uncertain_key(mapping, key, span)


def _at_uncertain_key(mapping: Mapping, key: Tree, span: Span) -> Tree:
    """Any entry that a key may pick, where it or some of the map's keys are not known."""
    name = values.to_text(key)
    unsure = mapping.entries if name.literal is None else getattr(mapping, "key_texts", ())
    spend(len(unsure))
    candidates = [
        assuming(mapping.entries[candidate], assume(f"the key that is looked up at {span} is this one"))
        for candidate in unsure
        if choices.key_text(mapping, candidate).equals(name) is not Tristate.NO
    ]
    rest = choices.rest_of(mapping)
    if rest and (name.literal is not None or not isinstance(rest, Lazy)):
        if not candidates:
            return _member(certain(rest), key, span)
        candidates.append(
            assuming(_member(certain(rest), key, span), assume("the unknown part of the map has the key"))
        )
    if not candidates:
        raise Missing("the map has no such key")
    return assuming(choices.choose(candidates, [key], span), assume(f"the key that is looked up at {span} exists"))
