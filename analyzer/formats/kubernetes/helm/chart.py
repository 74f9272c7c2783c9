"""Gathers a chart and its dependencies in memory, from which a copy is made that has no links and needs no network."""

from __future__ import annotations

import gzip
import io
import json
import posixpath
import tarfile
import zlib
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct, field

from analyzer.files.encoding import decode
from analyzer.files.garbled import is_garbled
from analyzer.files.tree import Refused
from analyzer.files.unavailable import why_unavailable
from analyzer.files.workspace import join
from analyzer.formats.kubernetes import documents
from analyzer.formats.kubernetes.helm import values, versions
from analyzer.formats.kubernetes.helm.discovery import CHART_FILE
from analyzer.formats.kubernetes.helm.values import Values
from analyzer.formats.kubernetes.reader import Reader
from analyzer.formats.kubernetes.trees import entries, get, items, moved, string
from analyzer.model.diagnostics import Code
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Tree, plain
from analyzer.syntax import limits

_MOST_BYTES = 64 * 1024 * 1024
_MOST_FILES = 10_000
_MOST_DEPTH = 8
_LARGEST_EXTRA = 1024 * 1024
_REQUIREMENTS = "requirements.yaml"
_LOCK_FILES = ("Chart.lock", "requirements.lock")
# A schema may refer to URLs, which helm would fetch.
_LEFT_OUT = ("values.schema.json", *_LOCK_FILES)


class Unrenderable(Exception):
    """A chart cannot be rendered. The message reads after "because", and quotes no secret."""

    def __init__(self, reason: str, span: Span | None = None) -> None:
        super().__init__(reason)
        self.span = span


class HelmUnavailable(Unrenderable):
    """This machine cannot run helm, so no chart is at fault."""


class ChartFile(Struct, frozen=True, eq=False):
    """A chart's file of this `name`. `path` is its place in the repository, or the archive that it is `packed` in."""

    name: str
    data: bytes
    path: str
    packed: bool = False

    @property
    def is_helper(self) -> bool:
        """Whether it is a template that only defines others."""
        return self.name.startswith("templates/") and posixpath.basename(self.name).startswith("_")

    def line_at(self, offset: int) -> int:
        return self.data.count(b"\n", 0, offset) + 1

    def span(self, line: int) -> Span:
        return Span(self.path, line if not self.packed and 0 < line <= len(self.data.splitlines()) else 1)


class Chart(Struct, dict=True):
    """`locked` are the entries of its lock file."""

    description: Tree
    files: dict[str, ChartFile]
    dependencies: list[Tree]
    locked: list[Tree] = field(default_factory=list)
    subcharts: dict[str, Chart] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return string(self.description, "name")

    @cached_property
    def defaults(self) -> Values:
        return values.of(_documents(self.files.get("values.yaml")))

    def all_charts(self) -> Iterator[Chart]:
        yield self
        for subchart in self.subcharts.values():
            yield from subchart.all_charts()

    def all_files(self) -> Iterator[ChartFile]:
        return (file for chart in self.all_charts() for file in chart.files.values())

    def version_of(self, dependency: Tree) -> str:
        """The version of a dependency that the lock file gives, if that still fits; or else its range."""
        name, wanted = string(dependency, "name"), string(dependency, "version")
        locked = (string(entry, "version") for entry in self.locked if string(entry, "name") == name)
        return next((version for version in locked if versions.allows(wanted, version)), wanted)

    def template(self, source: str) -> ChartFile:
        """The file that helm calls `name/charts/alias/templates/x.yaml`; failing that, the Chart.yaml."""
        below = source.partition("/")[2]
        if subchart := self._subchart_at(below):
            return subchart.template(below.removeprefix("charts/"))
        return self.files.get(below) or self.files[CHART_FILE]

    def values_for(self, source: str, given: Values) -> Values:
        """The values that such a template sees."""
        below, settings = source.partition("/")[2], values.merged([self.defaults, given])
        if subchart := self._subchart_at(below):
            shared = {key: value for key, value in settings.items() if key == "global"}
            own = values.merged([entries(settings.get(below.split("/")[1])), shared])
            return subchart.values_for(below.removeprefix("charts/"), own)
        return settings

    def _subchart_at(self, path: str) -> Chart | None:
        if not path.startswith("charts/"):
            return None
        alias = path.split("/")[1]
        names = (string(dependency, "name") for dependency in self.dependencies if string(dependency, "alias") == alias)
        return self.subcharts.get(next(names, alias))

    def copy(self, prefix: str = "") -> Iterator[tuple[str, ChartFile]]:
        """The files to write. Dependencies that are not here are struck out, so that the rest can be rendered."""
        yield from (
            (prefix + name, file) for name, file in self.files.items() if name not in (CHART_FILE, _REQUIREMENTS)
        )
        here = [
            _spelled(dependency) for dependency in self.dependencies if string(dependency, "name") in self.subcharts
        ]
        described = as_json(_spelled(self.description) | {"dependencies": here})
        yield prefix + CHART_FILE, replace(self.files[CHART_FILE], data=described)
        for number, subchart in enumerate(self.subcharts.values()):
            yield from subchart.copy(f"{prefix}charts/{number}/")


def as_json(data: object) -> bytes:
    return json.dumps(data, ensure_ascii=False, default=str).encode(errors="replace")


class Loader:
    """Reads a chart and its dependencies under one limit. Its methods raise `Unrenderable`."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.tree = reader.workspace.tree
        self.bytes = 0
        self.count = 0

    def folder(self, folder: str, depth: int) -> Chart:
        return self.chart(dict(self.files(folder, "", depth)), depth)

    def files(self, folder: str, prefix: str, depth: int) -> Iterator[tuple[str, ChartFile]]:
        real = self.tree.real_path(folder)
        if real is None or depth > _MOST_DEPTH:
            raise Unrenderable("its links or dependencies lead outside the repository, or in a circle")
        for path in self.reader.files_in(real):
            name = prefix + (path if real == "." else path[len(real) + 1 :])
            is_needed = name.startswith(("templates", "charts")) or name in (CHART_FILE, "values.yaml", _REQUIREMENTS)
            if self.tree.is_folder(path):
                self.spend(0)
                yield from self.files(path, name + "/", depth + 1)
            elif is_needed or (self.bytes < _MOST_BYTES // 2 and self.count < _MOST_FILES // 2):
                yield from self.file(name, path, is_needed)

    def file(self, name: str, path: str, is_needed: bool) -> Iterator[tuple[str, ChartFile]]:
        most = limits.FILE_BYTES if is_needed else _LARGEST_EXTRA
        try:
            data = self.tree.read(path, most + 1)
            if len(data) > most:
                raise Refused("is too large")
            if reason := why_unavailable(decode(data[:100])):
                raise Refused(reason)
        except Refused as refusal:
            if is_needed:
                self.reader.diagnostics.blind_spot(Code.UNAVAILABLE, f"`{path}` {refusal}", Span(path))
            return
        self.spend(len(data))
        if is_needed and name.endswith((".yaml", ".yml", ".tpl")):
            text = decode(data)
            if is_garbled(text):
                self.reader.workspace.report_garbled(path)
                return
            data = text.encode(errors="replace")
            self.reader.workspace.record(path)
        yield name, ChartFile(name, data, path)

    def chart(self, files: dict[str, ChartFile], depth: int) -> Chart:
        own = files.get(CHART_FILE)
        description = next(iter(_documents(own)), None)
        if own is None or description is None or not string(description, "name") or depth > _MOST_DEPTH:
            raise Unrenderable("it has no valid Chart.yaml", Span(own.path) if own else None)
        dependencies = _dependencies([description, *_documents(files.get(_REQUIREMENTS))])
        chart = Chart(description, _own_files(files), dependencies)
        for inner in self.subchart_files(files):
            subchart = self.chart(inner, depth + 1)
            chart.subcharts[subchart.name] = subchart
        if dependencies and not own.packed:
            chart.locked = self.locked(posixpath.dirname(own.path))
            for dependency in dependencies:
                self.add_dependency(chart, dependency, posixpath.dirname(own.path), depth)
        return chart

    def subchart_files(self, files: dict[str, ChartFile]) -> list[dict[str, ChartFile]]:
        """The files of each chart in `charts/`, whether it is a folder or an archive."""
        inner: dict[str, dict[str, ChartFile]] = {}
        for name, file in files.items():
            top, _, below = name.partition("/")
            folder, _, rest = below.partition("/")
            if top == "charts" and (rest or folder.endswith(".tgz")):
                inner.setdefault(folder, {}).update({rest: file} if rest else self.unpacked(file))
        return [chart for chart in inner.values() if CHART_FILE in chart]

    def add_dependency(self, chart: Chart, dependency: Tree, folder: str, depth: int) -> None:
        """Add a dependency from elsewhere in the repository, or one that helm fetched and git ignores."""
        name, repository = string(dependency, "name"), string(dependency, "repository")
        local = join(folder, repository.removeprefix("file://")) if repository.startswith("file://") else None
        archive = join(folder, f"charts/{name}-{chart.version_of(dependency)}.tgz")
        if local and self.tree.is_file(posixpath.normpath(f"{local}/{CHART_FILE}")):
            chart.subcharts[name] = self.folder(local, depth + 1)
        elif name not in chart.subcharts and archive and self.tree.is_file(archive):
            for _, file in self.file("", archive, is_needed=True):
                chart.subcharts[name] = self.chart(self.unpacked(file), depth + 1)

    def locked(self, folder: str) -> list[Tree]:
        texts = (self.reader.workspace.peek(posixpath.join(folder, name)) for name in _LOCK_FILES)
        return _dependencies([document for text in texts for document in documents.parse(text, "").documents])

    def unpacked(self, archive: ChartFile) -> dict[str, ChartFile]:
        found = {}
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(archive.data)).read(_MOST_BYTES + 1)
            self.spend(len(data))
            with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as opened:
                for member in opened:
                    self.spend(0)
                    name = join(".", member.name.partition("/")[2])
                    is_plain = member.isfile() and not member.issparse()
                    if name and name != "." and is_plain and (content := opened.extractfile(member)):
                        found[name] = ChartFile(name, content.read(), archive.path, packed=True)
        except (OSError, EOFError, ValueError, tarfile.TarError, zlib.error):
            raise Unrenderable(f"`{archive.path}` is not a valid archive", Span(archive.path)) from None
        return found

    def spend(self, size: int) -> None:
        self.bytes += size
        self.count += 1
        if self.bytes > _MOST_BYTES or self.count > _MOST_FILES:
            raise Unrenderable(f"it is larger than the limit of {_MOST_BYTES >> 20} MiB or {_MOST_FILES:,} files")


def _own_files(files: dict[str, ChartFile]) -> dict[str, ChartFile]:
    own = (name for name in files if name.partition("/")[0] != "charts" and name not in _LEFT_OUT)
    return {name: replace(files[name], name=name) for name in own}


def _dependencies(holders: list[Tree]) -> list[Tree]:
    return [dependency for holder in holders for dependency in items(holder, "dependencies")]


def _documents(file: ChartFile | None) -> list[Tree]:
    if file is None:
        return []
    found = documents.parse(decode(file.data), file.path).documents
    return (
        [moved(document, lambda _: Span(file.path, approximate=True)) for document in found] if file.packed else found
    )


def _spelled(tree: Tree) -> dict[str, object]:
    """A mapping as plain data, in which a version such as 1.10 is a string, whatever YAML takes it for."""
    versions = {key: string(tree, key) for key in ("version", "appVersion") if get(tree, key)}
    return {key: plain(value) for key, value in entries(tree).items()} | versions
