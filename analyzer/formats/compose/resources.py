"""The networks, volumes, secrets and configs of a project, as facts."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct, field

from analyzer.files.encoding import decode
from analyzer.files.tree import Refused
from analyzer.formats.compose.context import Context
from analyzer.formats.compose.environment import absence, stand_in
from analyzer.formats.compose.loading import Model
from analyzer.formats.compose.merging import members, section, string, strings, text
from analyzer.formats.compose.paths import host_path, repository_path
from analyzer.formats.compose.shapes import truth
from analyzer.model.diagnostics import Code, InputError
from analyzer.model.facts.docker import Blob, HostPath, Network, Volume
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping
from analyzer.model.values import Origin, Symbol, SymbolicString, Tristate

_SMALL_FILE_BYTES = 64 * 1024


class Resources(Struct):
    """Makes each fact once. One that is used and not defined gets the defaults, so that its users still share it."""

    context: Context
    model: Model
    networks: dict[str, Network] = field(default_factory=dict)
    volumes: dict[str, Volume] = field(default_factory=dict)
    blobs: dict[tuple[str, str], Blob] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for key in members(self.model.tree, "networks"):
            self.network(key, self.model.tree.span)
        for key in members(self.model.tree, "volumes"):
            self.volume(key, self.model.tree.span)

    def path(self, anchored: str) -> HostPath:
        return host_path(self.context, anchored, self.model.folder)

    def network(self, key: str, used_at: Span) -> Network:
        if key not in self.networks:
            entry, span = self._definition("networks", key, used_at)
            name, named, external = self._naming(key, entry)
            self.networks[key] = Network(
                key,
                name,
                span,
                named,
                external,
                internal=truth(text(entry, "internal")),
                driver=string(entry, "driver") or "bridge",
                options=strings(entry, "driver_opts"),
                labels=strings(entry, "labels"),
                subnets=tuple(section(section(entry, "ipam"), "config").entries),
            )
        return self.networks[key]

    def volume(self, key: str, used_at: Span) -> Volume:
        if key not in self.volumes:
            entry, span = self._definition("volumes", key, used_at)
            name, named, external = self._naming(key, entry)
            options = strings(entry, "driver_opts")
            is_bind = {"bind", "rbind"} & {*map(str.strip, options.get("o", "").split(",")), options.get("type")}
            device = self.path(options["device"]) if is_bind and options.get("device") else None
            export = None if is_bind else _export(options)
            self.volumes[key] = Volume(key, name, span, named, external, device, export, strings(entry, "labels"))
        return self.volumes[key]

    def blob(self, kind: str, key: str, used_at: Span) -> Blob:
        if (kind, key) not in self.blobs:
            entry, span = self._definition(kind, key, used_at)
            name, _, external = self._naming(key, entry)
            secret = kind == "secrets"
            file = self.path(string(entry, "file")) if "file" in entry.entries and not external else None
            if file:
                content = self._file_content(file, secret, entry.keys["file"])
            elif inline := next((each for each in ("environment", "content") if each in entry.entries), None):
                content = text(entry, inline)
            else:
                content = SymbolicString.of(Symbol(f"{kind}:{name}", key))
            self.blobs[kind, key] = Blob(key, secret, content, span, file, strings(entry, "labels"))
        return self.blobs[kind, key]

    def mounted_content(self, source: HostPath) -> SymbolicString | None:
        path = repository_path(source)
        if path is None or path not in self.context.workspace.tree.files:
            return None
        content = self._small_text(path)
        return None if content is None else SymbolicString.of(content)

    def _definition(self, kind: str, key: str, used_at: Span) -> tuple[Mapping, Span]:
        defined = section(self.model.tree, kind)
        return section(defined, key), defined.keys.get(key, used_at)

    def _naming(self, key: str, entry: Mapping) -> tuple[SymbolicString, bool, bool]:
        """The name on the engine, whether a file chose it, and whether the resource is external."""
        is_external = (
            isinstance(entry.entries.get("external"), Mapping) or truth(text(entry, "external")) is not Tristate.NO
        )
        for chosen in (text(entry, "name"), text(section(entry, "external"), "name")):
            if chosen.pieces:
                return chosen, True, is_external
        return (
            SymbolicString.of(key) if is_external else SymbolicString.of(self.model.name, "_", key),
            False,
            is_external,
        )

    def _file_content(self, file: HostPath, secret: bool, span: Span) -> SymbolicString:
        unknown = SymbolicString.of(Symbol(f"file:{file}", str(file)))
        path = repository_path(file)
        if path is None or self.context.workspace.tree.is_folder(path):
            return unknown
        source = path if self.context.is_readable(path) else stand_in(self.context, path)
        if source is None:
            self.context.diagnostics.note(
                Code.MISSING_FILE, f"{absence(self.context, path)}, so its content is unknown", span
            )
            return unknown
        try:
            content = self.context.workspace.content(source, span).rstrip("\n")
        except InputError as error:
            self.context.report(error)
            return unknown
        if "\0" in content or (source != path and not content.strip()):
            return unknown
        value = SymbolicString.of(content)
        return SymbolicString.of(
            value, origins=[Origin(path, value.pieces, Span(source), secret, source != path)] * secret
        )

    def _small_text(self, path: str) -> str | None:
        try:
            data = self.context.workspace.tree.read(path, _SMALL_FILE_BYTES + 1)
        except Refused:
            return None
        if len(data) > _SMALL_FILE_BYTES:
            return None
        content = decode(data)
        self.context.workspace.check_encoding(path, content)
        return None if "\0" in content else content.rstrip("\n")


class Reference(Struct, frozen=True):
    """A service's use of something that the section `kind` has to define."""

    kind: str
    key: str
    span: Span


def undefined(tree: Mapping) -> Iterator[Reference]:
    """What the services refer to and the project does not define."""
    for service in members(tree, "services").values():
        for reference in _references(service):
            is_implicit = (reference.kind, reference.key) == ("networks", "default")
            if not is_implicit and reference.key not in section(tree, reference.kind).entries:
                yield reference


def lacks_image(service: Mapping) -> bool:
    return not any(key in service.entries for key in ("image", "build", "provider"))


def _references(service: Mapping) -> Iterator[Reference]:
    for kind in ("networks", "models"):
        yield from (Reference(kind, key, span) for key, span in section(service, kind).keys.items())
    for mount in members(service, "volumes").values():
        if string(mount, "type") == "volume" and string(mount, "source"):
            yield Reference("volumes", string(mount, "source"), mount.span)
    for kind in ("secrets", "configs"):
        yield from (Reference(kind, string(use, "source"), use.span) for use in members(service, kind).values())
    for key, options in members(service, "depends_on").items():
        if "${" not in key and ("required" not in options.entries or truth(text(options, "required")) is Tristate.YES):
            yield Reference("services", key, section(service, "depends_on").keys[key])
    for key in ("links", "volumes_from"):
        for written, span in section(service, key).keys.items():
            if key == "links" or not written.startswith("container:"):
                yield Reference("services", written.partition(":")[0], span)
    for key in ("network_mode", "pid", "ipc"):
        if string(service, key).startswith("service:"):
            yield Reference("services", string(service, key).removeprefix("service:"), service.keys[key])


def _export(options: dict[str, str]) -> str | None:
    """The `server:/path` of an NFS or SMB share."""
    device = options.get("device", "")
    if share := re.fullmatch(r"//([^/]+)(/.*)", device):
        return f"{share[1]}:{share[2]}"
    if address := re.search(r"(?:^|,)\s*addr=([^,]+)", options.get("o", "")):
        return f"{address[1]}:{device.rpartition(':')[2]}"
    return device if re.match(r"[^/:]+:/", device) else None
