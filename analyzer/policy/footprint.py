"""What the sandboxes of a scan depend on: what they hold, the lines that declare it, and where they can connect."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count

from analyzer.analysis import Analysis
from analyzer.engine.search import Searcher
from analyzer.files.workspace import folder_of
from analyzer.model.diagnostics import Code, Diagnostic
from analyzer.model.edges import DNS_ONLY, Access, Edge, Mechanism
from analyzer.model.inventory import PodView
from analyzer.model.nodes import Kind, Node
from analyzer.model.spans import Span

_COMMON_NAMES = frozenset({"default", "main"})


class Footprint:
    """Each question is answered with a sandbox that it is true of, or None. Nothing is searched until one is asked."""

    def __init__(self, analysis: Analysis, sandboxes: Sequence[Node]) -> None:
        self._analysis, self._sandboxes = analysis, sandboxes
        self._reaching: dict[str, Node | None] = {}
        self._lines: dict[str, dict[int, Node]] = {}

    def shaped_by(self, diagnostic: Diagnostic) -> Node | None:
        """A sandbox whose settings, grants or policies the blind spot lies in."""
        span = diagnostic.span
        if span is None:
            return None
        if diagnostic.code in (Code.IGNORED_FILE, Code.UNUSED_VALUES):
            return self._beside(span.file)
        places = (self._declared_in(place.file).get(place.line) for place in span.with_chain())
        return self._blind_spots.get(span) or next(filter(None, places), None) or self._built_by(diagnostic.code, span)

    def wired_to(self, addresses: Iterable[str], file: str) -> Node | None:
        """A sandbox that is or holds one of some resources of the Terraform root that has this file."""
        pairs = (pair for address in sorted(addresses) for pair in self._named.get(address, ()))
        return next((sandbox for node, sandbox in pairs if node.deployment and file in node.deployment.files), None)

    def named_by(self, words: Iterable[str]) -> Node | None:
        """A sandbox that has one of these names, or whose namespace, account or own identity has."""
        pairs = (pair for word in words if word not in _COMMON_NAMES for pair in self._named.get(word, ()))
        return next((sandbox for node, sandbox in pairs if node is sandbox or (sandbox, node) in self._taken), None)

    def controlling(self, span: Span) -> Node | None:
        """A sandbox that is, or can take over, what is declared at this line."""
        return next((sandbox for node, sandbox in self._held.items() if node.span and node.span[:2] == span[:2]), None)

    def in_a_cluster(self) -> Node | None:
        return next((sandbox for _, sandbox in self._pods), None)

    def living_in(self, namespace: str) -> Node | None:
        return next((sandbox for pods, sandbox in self._pods if pods.namespace == namespace), None)

    def reaching(self, namespace: str) -> Node | None:
        if namespace not in self._reaching:
            self._reaching[namespace] = next((sandbox for pods, sandbox in self._pods if pods.reaches(namespace)), None)
        return self._reaching[namespace]

    @cached_property
    def _steps(self) -> dict[Edge, Node]:
        """Every edge that a sandbox can take for more than DNS, with the first sandbox that can."""
        searcher = Searcher(self._analysis.graph, by_cause=False)
        steps: dict[Edge, Node] = {}
        summaries = set()
        for sandbox in self._sandboxes:
            gains = searcher.search(sandbox)
            derivations = list(gains.own)
            if gains.shared and gains.shared not in summaries:
                summaries.add(gains.shared)
                derivations += gains.shared.derivations
            for derivation in derivations:
                if not derivation.edge.traits >= DNS_ONLY:
                    steps.setdefault(derivation.edge, sandbox)
        return steps

    @cached_property
    def _held(self) -> dict[Node, Node]:
        """The sandboxes, and the workloads and identities that they control."""
        held = {sandbox: sandbox for sandbox in self._sandboxes}
        for edge, sandbox in self._steps.items():
            if edge.grants is Access.CONTROL and edge.target.kind in (Kind.WORKLOAD, Kind.IDENTITY):
                held.setdefault(edge.target, sandbox)
        return held

    @cached_property
    def _taken(self) -> set[tuple[Node, Node]]:
        """Each sandbox with the identities that it is handed, as opposed to those that a takeover gives it."""
        handed = (edge for edge in self._steps if edge.target.kind is Kind.IDENTITY)
        return {(edge.source, edge.target) for edge in handed if edge.via is Mechanism.IDENTITY}

    @cached_property
    def _pods(self) -> list[tuple[PodView, Node]]:
        views = self._analysis.pod_views
        return [(views[node], sandbox) for node, sandbox in self._held.items() if node in views]

    @cached_property
    def _named(self) -> dict[str, list[tuple[Node, Node]]]:
        named = defaultdict(list)
        for node, sandbox in self._held.items():
            names = list(node.names)
            if pods := self._analysis.pod_views.get(node):
                names += (pods.namespace, pods.account)
            for name in names:
                named[name].append((node, sandbox))
        return dict(named)

    @cached_property
    def _blind_spots(self) -> dict[Span, Node]:
        return {spot.span: spot.node for spot in self._analysis.blind_spots_about(self._sandboxes)}

    @cached_property
    def _declarations(self) -> dict[str, dict[Span, Node]]:
        """By file, where each thing that a sandbox holds and each policy on it is declared."""
        places = [(node.span, sandbox) for node, sandbox in self._held.items() if node.span]
        places += [(span, sandbox) for pods, sandbox in self._pods for span in pods.policies()]
        by_file: defaultdict[str, dict[Span, Node]] = defaultdict(dict)
        for span, sandbox in places:
            for place in span.with_chain():
                by_file[place.file].setdefault(place, sandbox)
        return dict(by_file)

    def _declared_in(self, file: str) -> dict[int, Node]:
        """The lines of a file that are a step of a path, or part of such a declaration."""
        if file not in self._lines:
            text = self._analysis.workspace.peek(file).splitlines()
            lines = {edge.span.line: sandbox for edge, sandbox in self._steps.items() if edge.span.file == file}
            for span, sandbox in self._declarations.get(file, {}).items():
                is_document = sandbox in self._analysis.pod_views and not file.endswith((".tf", ".tofu"))
                lines |= dict.fromkeys(_document(text, span.line) if is_document else block(text, span.line), sandbox)
            self._lines[file] = lines
        return self._lines[file]

    def _beside(self, file: str) -> Node | None:
        """A sandbox whose deployment has a file in the folder of this one, or in the folder above."""
        folders = (folder_of(file), folder_of(folder_of(file)))
        for sandbox in self._sandboxes:
            if sandbox.deployment and any(folder_of(own) in folders for own in sandbox.deployment.files):
                return sandbox
        return None

    def _built_by(self, code: Code, span: Span) -> Node | None:
        """A sandbox of a deployment of which a whole part, such as an include or a transformer, is left out."""
        file = span.file
        is_part = code is Code.UNREAD_DEPLOYMENT and not self._analysis.diagnostics.unread_at(span)
        is_step = code is Code.UNSUPPORTED and "kustomization" in file.lower()
        if is_part or is_step:
            for sandbox in self._sandboxes:
                if sandbox.deployment and file in sandbox.deployment.files:
                    return sandbox
        return None


def _document(lines: list[str], line: int) -> range:
    """The lines of the YAML document that has this line."""
    marks = [number for number, text in enumerate(lines, start=1) if text.startswith("---")]
    first = max((mark for mark in marks if mark <= line), default=1)
    return range(first, min((mark for mark in marks if mark > line), default=len(lines) + 1))


def block(lines: list[str], line: int) -> Iterator[int]:
    """This line, and those after it that are indented further."""
    yield line
    indents = (None if text.lstrip()[:1] in ("", "#") else len(text) - len(text.lstrip()) for text in lines[line - 1 :])
    own = next(indents, None) or 0
    for number, indent in zip(count(line + 1), indents):
        if indent is not None and indent <= own:
            return
        yield number
