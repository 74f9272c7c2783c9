"""The common forms of IAM's conditions, which are written in CEL. Any other is a maybe."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from analyzer.model import patterns
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.parts import Parts
from analyzer.model.values import Spelt, SymbolicString, Tristate
from analyzer.platforms.cloud.lookup import shown
from analyzer.platforms.cloud.roles import logic
from analyzer.platforms.cloud.roles.directory import Directory
from analyzer.platforms.cloud.roles.model import Condition, Request, Role, Scope, attribute
from analyzer.platforms.gcp.iam.hierarchy import PROJECT, Hierarchy, last_part

_STRING = r"""["']([^"']*)["']"""
_COMPARISON = re.compile(rf"resource\.(name|type|service)\s*(==|!=)\s*{_STRING}")
_AFFIX = re.compile(rf"resource\.(name|type|service)\.(startsWith|endsWith)\(\s*{_STRING}\s*\)")
_AMONG = re.compile(r"resource\.(name|type|service)\s+in\s*\[([^\]]*)\]")
_EXTRACT = re.compile(rf"""resource\.name\.extract\(\s*["']([^{{]*)\{{\w+\}}([^"']*)["']\s*\)\s*(==|!=)\s*{_STRING}""")
_TIME = re.compile(r"""request\.time\s*([<>])=?\s*timestamp\(\s*["'](\d{4})-[^"']*["']\s*\)""")
_TAG = re.compile(rf"resource\.(?:matchTag\(\s*{_STRING}\s*,\s*{_STRING}|hasTagKey\(\s*{_STRING})\s*\)")
_TAG_ID = re.compile(rf"resource\.matchTagId\(\s*{_STRING}\s*,\s*{_STRING}\s*\)")
_GRANTED = re.compile(
    r"api\.getAttribute\(\s*.iam\.googleapis\.com/modifiedGrantsByRole.[^)]*\)\s*\.hasOnly\((.*)\)", re.S
)
_UNNAMED = "\0"
_MOST_NAMES = 64


class Conditions:
    def __init__(
        self, directory: Directory, hierarchy: Hierarchy, role: Callable[[Root, SymbolicString], Role]
    ) -> None:
        self._directory = directory
        self._role = role
        self._keys = {attribute(each, "short_name") for _, each in directory.resources("google_tags_tag_key")}
        # Each tag that is bound to a scope: its value's id, and its key and value by short name where declared.
        self._tags: defaultdict[Scope, list[tuple[SymbolicString, SymbolicString | None, SymbolicString | None]]] = (
            defaultdict(list)
        )
        for root, binding in directory.resources("google_tags_tag_binding", "google_tags_location_tag_binding"):
            self._bind(root, binding, hierarchy)

    def read(self, root: Root, expression: SymbolicString) -> Condition:
        spelt = Spelt(expression)
        formula = logic.parse(spelt.string)
        listed = (name for match in _GRANTED.finditer(spelt.string) for name in re.findall(_STRING, match[1]))
        roles = {name: self._role(root, spelt.text(name)) for name in listed if "roles/" in name or len(name) == 1}
        mentioned = [_in_any_project(spelt.text(each)) for each in re.findall(_STRING, spelt.string)[:_MOST_NAMES]]

        def holds(request: Request) -> Tristate:
            names = self._names(request, mentioned)
            return Tristate.any(formula.holds(partial(self._judge, spelt, roles, request, name)) for name in names)

        def parts(request: Request) -> Parts:
            judge = partial(self._judge, spelt, roles, request)
            names = filter(None, self._names(request, mentioned))
            return Parts.of({_pattern(name): formula.holds(partial(judge, name)) is not Tristate.NO for name in names})

        return Condition(holds, parts, tuple(roles.values()))

    def _names(self, request: Request, mentioned: list[SymbolicString]) -> list[SymbolicString | None]:
        """The resource's name. Of the things inside it, the caller picks one that suits the condition."""
        row, scope = self._directory.row(request.scope), request.scope
        if "full_name" not in row:
            return [None]
        fields = {"{name}": scope.name, "{parent}": scope.parent.name if scope.parent else SymbolicString()}
        own = SymbolicString.of(*(fields.get(each, each) for each in re.split(r"(\{\w+\})", row["full_name"])))
        inside = row.get("inside")
        if not inside or not request.permission.startswith(inside["permissions"]):
            return [own]
        start = SymbolicString.of(own, inside["path"])
        if request.inner:
            return [SymbolicString.of(start, request.inner)]
        within = [each for each in mentioned if _has_affix(each, start, "startsWith") is Tristate.YES]
        endings = [
            SymbolicString.of(each, _UNNAMED, ending)
            for each in [start, *within]
            for ending in [SymbolicString(), *mentioned]
        ]
        return [*within, *endings]

    def _judge(
        self, spelt: Spelt, roles: dict[str, Role], request: Request, name: SymbolicString | None, test: str
    ) -> Tristate:
        if test in ("true", "false"):
            return Tristate.of(test == "true")
        if match := _COMPARISON.fullmatch(test) or _AFFIX.fullmatch(test):
            given, wanted = self._attribute(request, match[1], name), _in_any_project(spelt.text(match[3]))
            if given is None:
                return Tristate.MAYBE
            if match[2] in ("==", "!="):
                return given.equals(wanted) if match[2] == "==" else ~given.equals(wanted)
            return _has_affix(given, wanted, match[2])
        if (match := _AMONG.fullmatch(test)) and not re.sub(_STRING, "", match[2]).strip(", \n"):
            tests = (f"resource.{match[1]} == '{each}'" for each in re.findall(_STRING, match[2]))
            return Tristate.any(self._judge(spelt, roles, request, name, each) for each in tests)
        if (match := _EXTRACT.fullmatch(test)) and name and name.literal and "projects/" not in match[1]:
            found = _extracted(name.literal, spelt.text(match[1]), spelt.text(match[2]), spelt.text(match[4]))
            return found if match[3] == "==" else ~found
        if match := _TIME.fullmatch(test):
            return self._is_before(int(match[2])) if match[1] == "<" else ~self._is_before(int(match[2]))
        if match := _TAG.fullmatch(test):
            key = last_part(spelt.text(match[1] or match[3] or ""))
            return self._has_tag(request.scope, key, spelt.text(match[2]) if match[2] else None)
        if match := _TAG_ID.fullmatch(test):
            bound = (each for scope in request.scope.lineage() for each, _, _ in self._tags.get(scope, ()))
            return Tristate.YES if last_part(spelt.text(match[2])) in bound else Tristate.MAYBE
        if match := _GRANTED.fullmatch(test):
            listed = [roles.get(each) for each in re.findall(_STRING, match[1])]
            return Tristate.of(not request.granting or request.granting in listed) if listed else Tristate.MAYBE
        return Tristate.MAYBE

    def _attribute(self, request: Request, which: str, name: SymbolicString | None) -> SymbolicString | None:
        row = self._directory.row(request.scope)
        if which == "name" or "type" not in row:
            return name if which == "name" else None
        inside = row.get("inside")
        kind = inside["type"] if inside and request.permission.startswith(inside["permissions"]) else row["type"]
        return SymbolicString.of(kind if which == "type" else kind.partition("/")[0])

    def _is_before(self, year: int) -> Tristate:
        """A scan gives the same answer on every day, so it reads no clock."""
        first, last = self._directory.table["present_years"]
        return Tristate.NO if year < first else Tristate.YES if year > last else Tristate.MAYBE

    def _has_tag(self, scope: Scope, key: SymbolicString, value: SymbolicString | None) -> Tristate:
        """The innermost binding of a key decides. A key that these files make has only the bindings that they show."""
        for each in scope.lineage():
            for _, own_key, own_value in self._tags.get(each, ()):
                if own_key is None or own_value is None:
                    return Tristate.MAYBE
                if own_key == key:
                    return own_value.equals(value) if value else Tristate.YES
        return Tristate.NO if key in self._keys else Tristate.MAYBE

    def _bind(self, root: Root, binding: Resource, hierarchy: Hierarchy) -> None:
        parent, given = attribute(binding, "parent"), attribute(binding, "tag_value")
        key = value = None
        for declared in root.referenced(given, "google_tags_tag_value"):
            for each in root.referenced(declared.get("parent"), "google_tags_tag_key"):
                key, value = attribute(each, "short_name"), attribute(declared, "short_name")
        if len(spelt := given.split("/")) == 3:
            _, key, value = spelt
        if parent.fits(r"//cloudresourcemanager\..*"):
            scopes = [hierarchy.container(root, parent, PROJECT, binding.span)]
        else:
            scopes = [
                each for kind in self._directory.rows for each in self._directory.find(root, kind, last_part(parent))
            ]
        for scope in scopes:
            self._tags[scope].append((last_part(given), *((None, None) if binding.assumption else (key, value))))


def _pattern(name: SymbolicString) -> str:
    """A name that was tried, as a pattern of what lies inside its resource: `projects/_/buckets/NAME/objects/`."""
    return shown(name).replace(_UNNAMED, "*").split("/", 5)[-1]


def _extracted(name: str, before: SymbolicString, after: SymbolicString, wanted: SymbolicString) -> Tristate:
    """Whether this is what stands between two markers. The name of an object is for its caller to choose."""
    if before.literal is None or after.literal is None:
        return Tristate.MAYBE
    rest = name.partition(before.literal)[2] if before.literal else name
    part, marker, _ = rest.partition(after.literal) if after.literal else (rest, "end", "")
    if _UNNAMED in (part or name):
        return Tristate.MAYBE
    return SymbolicString.of(part if marker else "").equals(wanted)


def _has_affix(name: SymbolicString, affix: SymbolicString, test: str) -> Tristate:
    return patterns.matches(
        SymbolicString.of(affix, "*") if test == "startsWith" else SymbolicString.of("*", affix), name, separators="/"
    )


def _in_any_project(name: SymbolicString) -> SymbolicString:
    """Services name a project by id, by number or not at all, so the project in a name is not compared."""
    rest = name.match(r"projects/[^/]+(/.*|)")
    return SymbolicString.of("projects/_", rest[0]) if rest else name
