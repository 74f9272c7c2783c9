"""The `aws_iam_policy_document` data source, which the provider computes from its arguments alone."""

from __future__ import annotations

from analyzer.formats.terraform import choices, values
from analyzer.formats.terraform.functions.documents import encode_json
from analyzer.formats.terraform.values import certain
from analyzer.model.assumptions import assume
from analyzer.model.facts import terraform as facts
from analyzer.model.facts.terraform import PartialMapping, assuming, elements, get
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree
from analyzer.model.values import SymbolicString
from analyzer.syntax.embedded import decode

TYPE = "aws_iam_policy_document"
ATTRIBUTES = ("json", "minified_json")
_LISTS = {"actions": "Action", "not_actions": "NotAction", "resources": "Resource", "not_resources": "NotResource"}
_PRINCIPALS = {"principals": "Principal", "not_principals": "NotPrincipal"}


def render(arguments: Mapping) -> Tree:
    span = arguments.span
    statements = _statements_of(arguments, "source_json", "source_policy_documents")
    own = [_statement(block) for block in elements(arguments.entries.get("statement"))]
    for statement in own + _statements_of(arguments, "override_policy_documents", "override_json"):
        _override(statements, statement)
    document = PartialMapping({}, {}, span)
    _set(document, "Version", get(arguments, "version") or Scalar("2012-10-17", span))
    _set(document, "Id", get(arguments, "policy_id"))
    _set(document, "Statement", Sequence(statements, span))
    return encode_json(document, span)


def _set(mapping: PartialMapping, key: str, value: Tree | None, span: Span | None = None) -> None:
    if value is not None:
        choices.put(mapping, SymbolicString.of(key), value, span or value.span)


def _statements_of(arguments: Mapping, *names: str) -> list[Tree]:
    """A document that cannot be read is one unknown statement."""
    found: list[Tree] = []
    sources = [source for name in names for source in elements(arguments.entries.get(name))]
    for source in sources:
        if facts.literal(source) != "":
            unknown = assuming(values.derive("jsondecode", [source], source.span), source.assumption)
            for document in facts.alternatives(decode(source) or unknown):
                found += elements(get(document, "Statement"))
    return found


def _sid(statement: Tree) -> SymbolicString | None:
    sid = facts.text(statement.entries.get("Sid")) if isinstance(statement, Mapping) else None
    return sid if sid and sid.pieces else None


def _override(statements: list[Tree], new: Tree) -> None:
    """A statement replaces the earlier one with its `Sid`. If it only may exist, so may the earlier one."""
    sid = _sid(new)
    same = [index for index, statement in enumerate(statements) if _sid(statement) == sid] if sid else []
    for index in reversed(same):
        if new.assumption:
            statements[index] = assuming(statements[index], assume(f"the statement at {new.span} does not replace it"))
        else:
            del statements[index]
    statements.insert(same[0] if same else len(statements), new)


def _statement(block: Tree) -> Tree:
    if not isinstance(block, Mapping):
        return block
    found = PartialMapping({}, {}, block.span, assumption=block.assumption)
    if facts.literal(block.entries.get("sid")) != "":
        _set(found, "Sid", block.entries.get("sid"))
    _set(found, "Effect", _effect(block))
    for argument, key in _LISTS.items():
        if items := _strings(block.entries.get(argument)):
            _set(found, key, Sequence(items, block.entries[argument].span), block.keys[argument])
    for argument, key in _PRINCIPALS.items():
        _set(found, key, _principals(elements(block.entries.get(argument))))
    _set(found, "Condition", _conditions(elements(block.entries.get("condition"))))
    return found


def _effect(block: Mapping) -> Tree:
    effect, allow = block.entries.get("effect"), Scalar("Allow", block.span)
    return choices.or_default(effect, allow) if effect else allow


def _strings(tree: Tree | None) -> list[Tree]:
    """The provider writes a policy variable as `&{...}`, to keep it from Terraform."""
    return [_with_variables(item) for item in elements(tree)]


def _with_variables(item: Tree) -> Tree:
    text = facts.text(item)
    if text is None or not isinstance(item, Scalar) or "&{" not in str(text):
        return item
    pieces = (piece.replace("&{", "${") if isinstance(piece, str) else piece for piece in text.pieces)
    return assuming(values.string(SymbolicString.of(*pieces, origins=text.origins), item.span), item.assumption)


def _principals(blocks: list[Tree]) -> Tree | None:
    if not blocks:
        return None
    found = PartialMapping({}, {}, blocks[0].span)
    for block in blocks:
        if facts.literal(get(block, "type")) == "*":
            return _with_anyone(blocks, block) if block.assumption else Scalar("*", block.span)
        _extend(found, get(certain(block), "type"), get(certain(block), "identifiers"), block)
    return found


def _with_anyone(blocks: list[Tree], anyone: Tree) -> Tree | None:
    found = _principals([block for block in blocks if block is not anyone]) or PartialMapping({}, {}, anyone.span)
    if isinstance(found, PartialMapping):
        _extend(found, Scalar("AWS", anyone.span), Scalar("*", anyone.span), anyone)
    return found


def _conditions(blocks: list[Tree]) -> Tree | None:
    if not blocks:
        return None
    found = PartialMapping({}, {}, blocks[0].span)
    for block in blocks:
        test = facts.text(get(certain(block), "test")) or SymbolicString()
        keys = found.entries.get(choices.spelling(found, test))
        if not isinstance(keys, PartialMapping):
            keys = PartialMapping({}, {}, block.span)
            choices.put(found, test, keys, block.span)
        _extend(keys, get(certain(block), "variable"), get(certain(block), "values"), block, optional_key=True)
    return found


def _extend(
    mapping: PartialMapping, key: Tree | None, items: Tree | None, block: Tree, optional_key: bool = False
) -> None:
    """Add a block's values under a key. If the block only may exist, so may the values, or else the key."""
    name = facts.text(key) or SymbolicString()
    earlier = mapping.entries.get(choices.spelling(mapping, name))
    if isinstance(earlier, Sequence):
        added = [assuming(item, block.assumption) for item in _strings(items)]
        merged = replace(earlier, items=earlier.items + added, assumption=block.assumption and earlier.assumption)
        mapping.entries[choices.spelling(mapping, name)] = merged
    else:
        added = [assuming(item, None if optional_key else block.assumption) for item in _strings(items)]
        choices.put(
            mapping,
            name,
            Sequence(added, (items or block).span, assumption=block.assumption if optional_key else None),
            block.span,
        )
