"""Gathers a chart and its dependencies in memory, from which a copy is made that has no links and needs no network."""

from __future__ import annotations

import gzip
import io
import json
import posixpath
import tarfile
import zlib
from collections.abc import Iterator

from msgspec import Struct, field

from analyzer.files.encoding import decode
from analyzer.files.garbled import is_garbled
from analyzer.files.tree import Refused
from analyzer.files.unavailable import why_unavailable
from analyzer.files.workspace import join
from analyzer.formats.kubernetes import documents
from analyzer.formats.kubernetes.helm import values
from analyzer.formats.kubernetes.helm.discovery import CHART_FILE
from analyzer.formats.kubernetes.helm.values import Values
from analyzer.formats.kubernetes.reader import Reader
from analyzer.formats.kubernetes.trees import entries, get, items, moved, string
from analyzer.model.diagnostics import Code
from analyzer.model.spans import Span
from analyzer.model.tree import Tree, plain
from analyzer.syntax import limits

_MOST_BYTES = 64 * 1024 * 1024
_MOST_FILES = 10_000
_MOST_DEPTH = 8
_LARGEST_EXTRA = 1024 * 1024
_REQUIREMENTS = "requirements.yaml"
# A schema may refer to URLs, which helm would fetch.
_LEFT_OUT = ("values.schema.json", "Chart.lock", "requirements.lock")


class Unrenderable(Exception):
    """A chart cannot be rendered. The message reads after "because", and quotes no value."""

    def __init__(self, reason: str, span: Span | None = None) -> None:
        super().__init__(reason)
        self.span = span


class HelmUnavailable(Unrenderable):
    """This machine cannot run helm, so no chart is at fault."""


class ChartFile(Struct, frozen=True):
    """A file of a chart. `path` is its place in the repository, or the archive that it is `packed` in."""

    data: bytes
    path: str
    packed: bool = False


class Chart(Struct):
    description: Tree
    files: dict[str, ChartFile]
    dependencies: list[Tree]
    subcharts: dict[str, Chart] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return string(self.description, "name")

    def all_files(self) -> Iterator[ChartFile]:
        yield from self.files.values()
        for subchart in self.subcharts.values():
            yield from subchart.all_files()

    def template(self, source: str) -> ChartFile:
        """The file that helm calls `name/charts/alias/templates/x.yaml`; failing that, the Chart.yaml."""
        below = source.partition("/")[2]
        if below.startswith("charts/"):
            alias = below.split("/")[1]
            names = (
                string(dependency, "name") for dependency in self.dependencies if string(dependency, "alias") == alias
            )
            if subchart := self.subcharts.get(next(names, alias)):
                return subchart.template(below.removeprefix("charts/"))
        return self.files.get(below) or self.files[CHART_FILE]

    def copy(self, prefix: str = "") -> Iterator[tuple[str, bytes]]:
        """The files to write. Dependencies that are not here are struck out, so that the rest can be rendered."""
        yield from (
            (prefix + name, file.data) for name, file in self.files.items() if name not in (CHART_FILE, _REQUIREMENTS)
        )
        here = [
            _spelled(dependency) for dependency in self.dependencies if string(dependency, "name") in self.subcharts
        ]
        yield prefix + CHART_FILE, as_json(_spelled(self.description) | {"dependencies": here})
        for number, subchart in enumerate(self.subcharts.values()):
            yield from subchart.copy(f"{prefix}charts/{number}/")

    def missing(self, given: Values) -> Iterator[tuple[Tree, Tree | None]]:
        """The dependencies that these values turn on, and that are not here, each with its own values."""
        defaults = self.files.get("values.yaml")
        if not self.dependencies:
            return
        settings = values.merged([values.of(_documents(defaults)), given])
        for dependency in self.dependencies:
            if not _is_enabled(dependency, settings):
                continue
            own = settings.get(string(dependency, "alias") or string(dependency, "name"))
            if subchart := self.subcharts.get(string(dependency, "name")):
                yield from subchart.missing(entries(own))
            else:
                yield dependency, own


def _is_enabled(dependency: Tree, settings: Values) -> bool:
    """Whether a dependency is on. The first of its conditions and tags that is set decides."""
    tags = (f"tags.{string(tag)}" for tag in items(dependency, "tags"))
    switches = (values.lookup(settings, path) for path in (*string(dependency, "condition").split(","), *tags))
    said = (plain(switch) for switch in switches if switch)
    return next((switch for switch in said if isinstance(switch, bool)), True)


def as_json(data: object) -> bytes:
    return json.dumps(data, ensure_ascii=False, default=str).encode(errors="replace")


def load(folder: str, reader: Reader) -> Chart:
    """The chart in a folder, with its dependencies. Raises `Unrenderable`."""
    return _Loader(reader).folder(folder, 0)


class _Loader:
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
        yield name, ChartFile(data, path)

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
        if not own.packed:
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
        if local and self.tree.is_file(posixpath.normpath(f"{local}/{CHART_FILE}")):
            chart.subcharts[name] = self.folder(local, depth + 1)
        elif name not in chart.subcharts and (path := self.fetched_archive(dependency, folder)):
            for _, file in self.file("", path, is_needed=True):
                chart.subcharts[name] = self.chart(self.unpacked(file), depth + 1)

    def fetched_archive(self, dependency: Tree, folder: str) -> str | None:
        """The archive of a dependency, in the version that Chart.lock gives if it gives one."""
        name = string(dependency, "name")
        lock = documents.parse(self.reader.workspace.peek(posixpath.join(folder, "Chart.lock")), "").documents
        locked = (entry for entry in _dependencies(lock) if string(entry, "name") == name)
        path = join(folder, f"charts/{name}-{string(next(locked, dependency), 'version')}.tgz")
        return path if path and self.tree.is_file(path) else None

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
                        found[name] = ChartFile(content.read(), archive.path, packed=True)
        except (OSError, EOFError, ValueError, tarfile.TarError, zlib.error):
            raise Unrenderable(f"`{archive.path}` is not a valid archive", Span(archive.path)) from None
        return found

    def spend(self, size: int) -> None:
        self.bytes += size
        self.count += 1
        if self.bytes > _MOST_BYTES or self.count > _MOST_FILES:
            raise Unrenderable(f"it is larger than the limit of {_MOST_BYTES >> 20} MiB or {_MOST_FILES:,} files")


def _own_files(files: dict[str, ChartFile]) -> dict[str, ChartFile]:
    return {name: file for name, file in files.items() if name.partition("/")[0] != "charts" and name not in _LEFT_OUT}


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
