"""The parts that all kinds of policy write alike: lists of rules, address ranges, protocols and ports."""

from __future__ import annotations

from collections.abc import Collection

from analyzer.model.addresses import EVERY_ADDRESS, Addresses
from analyzer.model.diagnostics import Code, suggest
from analyzer.model.ports import LAST_PORT, PROTOCOLS, Ports
from analyzer.model.tree import Mapping, Sequence, Tree
from analyzer.model.values import SymbolicString
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.network.policy import ANY_PORT, Action, Domain, PortList
from analyzer.platforms.kubernetes.selectors import Selector, read_selector

# Selectors answer maybe by themselves, and only for the pods that the unknown part concerns.
_SELF_JUDGING = ("matchLabels", "matchExpressions")


def listed(field: Field) -> list[Field]:
    """The items of a list. An unknown list is one unknown item, so that it is not taken for an empty one."""
    return [field] if field.unknown else field.items()


def has_unknown(field: Field) -> bool:
    """Whether some part is not known. Readers take such a part as widely as it could be, and its rule as vague."""
    return _has_unknown(field.tree)


def _has_unknown(tree: Tree | None) -> bool:
    if isinstance(tree, Mapping):
        skipped = ("name", "description", *_SELF_JUDGING) if "action" in tree.entries else _SELF_JUDGING
        return any(_has_unknown(value) for key, value in tree.entries.items() if key not in skipped)
    if isinstance(tree, Sequence):
        return any(map(_has_unknown, tree.items))
    return tree is not None and isinstance(tree.value, SymbolicString) and tree.value.literal is None


def check_keys(field: Field, known: Collection[str]) -> bool:
    """Whether every key is known. Each other one is a blind spot."""
    strange = [key for key in field.entries() if key not in known]
    for key in strange:
        field[key].blind_spot(
            Code.UNSUPPORTED, f"is not a field that Sandpath knows, and was not evaluated.{suggest(key, known)}"
        )
    return not strange


def label_selector(field: Field) -> Selector:
    """Labels written straight under a selector are dropped by the API server, which leaves it selecting all."""
    check_keys(field, _SELF_JUDGING)
    return read_selector(field)


def read_action(field: Field, actions: dict[str, Action]) -> Action:
    if not field.unknown and field.string() not in actions:
        field.error(f"must be one of {', '.join(actions)}")
    return actions.get(field.string(), Action.ALLOW)


def read_range(field: Field) -> Addresses:
    if field.unknown:
        return EVERY_ADDRESS
    try:
        return Addresses.parse(field.string())
    except ValueError:
        field.error("must be an address range, such as 10.0.0.0/8")
        return Addresses()


def read_ranges(field: Field) -> Addresses:
    return Addresses.union(read_range(item) for item in listed(field))


def read_exceptions(field: Field) -> Addresses:
    """Ranges that are left out. An unknown one may leave out nothing that matters."""
    return Addresses.union(read_range(item) for item in field.items() if not item.unknown)


def read_domain(field: Field) -> Domain:
    return Domain(field.string().lower().rstrip("."))


def read_protocol(field: Field) -> str:
    """The protocol in lower case: tcp unless one is given, and empty, for any, if it is not known."""
    protocol = field.string("tcp").lower()
    if protocol not in PROTOCOLS and not field.unknown:
        field.error("must be TCP, UDP or SCTP")
    return protocol if protocol in PROTOCOLS else ""


def port_range(protocol: str, first: int = 1, last: int = LAST_PORT) -> PortList:
    protocols = (protocol,) if protocol else PROTOCOLS
    return PortList(Ports.of((name, first, last) for name in protocols))


def port_number(word: int | str | None) -> int | None:
    if isinstance(word, str):
        return int(word) if word.isascii() and word.isdigit() and len(word) < 10 else None
    return word


def read_port(protocol: str, port: Field, end: Field | None = None) -> PortList:
    """A number, a range that ends at `end`, a name, or with none of them every port of the protocol."""
    written = port.integer_or_string()
    if written is None:
        return port_range(protocol)
    first = port_number(written)
    if first is None:
        return PortList(names=((str(written), protocol),))
    last = first if end is None else LAST_PORT if end.unknown else end.integer() or first
    if not 1 <= first <= last <= LAST_PORT:
        port.error(f"must be a port from 1 to {LAST_PORT}, and no higher than the end of its range")
    return port_range(protocol, first, last)


def any_of(ports: list[PortList]) -> PortList:
    """A rule that lists no port applies to them all."""
    return PortList.union(ports) if ports else ANY_PORT
