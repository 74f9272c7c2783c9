"""Devcontainers that run on Compose: their files, what they add, and the coding agents that they install."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterator

from msgspec import Struct

from analyzer.catalog import Catalog
from analyzer.catalog.projects import CodingAgent, DevcontainerFeature, ProjectsTable
from analyzer.files.workspace import Workspace, folder_of, join
from analyzer.formats.compose.merging import merge
from analyzer.model.diagnostics import Code, Diagnostics, InputError
from analyzer.model.evidence import Indicator
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree
from analyzer.syntax import limits

_STRING = r'"(?:[^"\\\n]+|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_COMMANDS = ("onCreateCommand", "updateContentCommand", "postCreateCommand", "postStartCommand", "postAttachCommand")
_KEY = "dockerComposeFile"
_SERVICE_KEYS = {
    "privileged": "privileged",
    "capAdd": "cap_add",
    "securityOpt": "security_opt",
    "mounts": "volumes",
    "containerEnv": "environment",
    "remoteEnv": "environment",
}
_MOUNT_KEYS = {
    "type": "type",
    **dict.fromkeys(("source", "src"), "source"),
    **dict.fromkeys(("target", "destination", "dst"), "target"),
    **dict.fromkeys(("readonly", "ro"), "read_only"),
}
_VARIABLE = re.compile(r"\$(?:\{(?:localEnv|env):([A-Za-z_]\w*)(?::([^${}]*))?\})?", re.ASCII)


class Devcontainer(Struct, frozen=True):
    """A devcontainer that is one service of a Compose project.

    `additions` is the override file that the editor writes for it, with paths relative to the repository.
    """

    files: tuple[str, ...]
    service: str
    indicator: Indicator
    additions: Mapping
    span: Span


def find(workspace: Workspace, catalog: Catalog, diagnostics: Diagnostics) -> list[Devcontainer]:
    found: list[Devcontainer] = []
    for path in workspace.candidates("devcontainer.json"):
        if posixpath.basename(path).lstrip(".") == "devcontainer.json" and _KEY in workspace.peek(path):
            try:
                found += _read(workspace, catalog, path, diagnostics)
            except InputError as error:
                diagnostics.error(error.message, error.span)
    return found


def _read(workspace: Workspace, catalog: Catalog, path: str, diagnostics: Diagnostics) -> Iterator[Devcontainer]:
    text = _without_comments(workspace.text(path))
    settings = _parse(text, path)
    if _KEY not in settings:
        return
    span = _place(text, path, _KEY)
    written, service = _strings(settings[_KEY]), settings.get("service")
    if not written or not isinstance(service, str):
        raise InputError(f"a devcontainer on Compose needs paths in `{_KEY}` and a name in `service`", span)
    files = [file for name in written if (file := join(folder_of(path), name)) and workspace.tree.is_file(file)]
    if len(files) < len(written):
        diagnostics.blind_spot(
            Code.UNREAD_DEPLOYMENT, "a Compose file of this devcontainer is not in the repository", span
        )
    if files:
        table = catalog.read(ProjectsTable)
        yield Devcontainer(
            files=tuple(files),
            service=service,
            indicator=_agent_indicator(settings, table.coding_agents),
            additions=_additions(settings, service, table.devcontainer_features, text, path),
            span=span,
        )


def _without_comments(text: str) -> str:
    """The text with its lines where they were."""
    return _COMMENT.sub(lambda match: match[1] or " " + "\n" * match[0].count("\n"), text)


def _parse(text: str, path: str) -> dict[str, object]:
    try:
        return _mapping(json.loads(_LAST_COMMA.sub(lambda match: match[1] or "", text), parse_int=str, strict=False))
    except json.JSONDecodeError as error:
        raise InputError(f"invalid JSON: {error.msg.lower()}", Span(path, error.lineno)) from None
    except RecursionError:
        raise InputError("JSON is nested too deeply", Span(path)) from None


def _place(text: str, path: str, key: str) -> Span:
    return Span(path, text.count("\n", 0, max(text.find(f'"{key}"'), 0)) + 1)


def _additions(
    settings: dict[str, object], service: str, features: tuple[DevcontainerFeature, ...], text: str, path: str
) -> Mapping:
    """What the devcontainer and its features give the service, beyond what the Compose files say."""
    folder = re.sub(r"(^|/)\.devcontainer(/[^/]+)?$", "", folder_of(path)) or "."
    span = _place(text, path, "service")
    own = Mapping({}, {}, span)
    volumes: dict[str, object] = {}
    for key, value, written_under in _service_options(settings, features):
        if key == "mounts" and isinstance(value, list):
            value = mounts = list(map(_mount, value))
            volumes |= _named_volumes(mounts)
        if value is not False:
            _add(own, _SERVICE_KEYS[key], _tree(value, folder, _place(text, path, written_under)))
    entries = {"services": Mapping({service: own}, {service: span}, span), "volumes": _tree(volumes, folder, span)}
    return Mapping(entries, dict.fromkeys(entries, span), span)


def _service_options(
    settings: dict[str, object], features: tuple[DevcontainerFeature, ...]
) -> Iterator[tuple[str, object, str]]:
    """Each option for the service, with its value and the key of the file that causes it."""
    for key in _SERVICE_KEYS:
        if key in settings:
            yield key, settings[key], key
    for feature in features:
        references = (name for name in _mapping(settings.get("features")) if _feature(name) in feature.names)
        if reference := next(references, None):
            yield "privileged", feature.privileged, reference
            if feature.mounts:
                yield "mounts", list(feature.mounts), reference


def _add(service: Mapping, key: str, value: Tree) -> None:
    earlier = service.entries.get(key)
    if isinstance(earlier, Sequence) and isinstance(value, Sequence):
        earlier.items += value.items
    elif isinstance(earlier, Mapping) and isinstance(value, Mapping):
        service.entries[key] = merge(earlier, value)
    else:
        service.entries[key], service.keys[key] = value, value.span


def _named_volumes(mounts: list[dict[str, object]]) -> dict[str, object]:
    """The definitions of the mounted volumes. Each has the very name that is written, whatever the project's is."""
    names = (mount["source"] for mount in mounts if mount["type"] == "volume" and mount.get("source"))
    return {str(name): {"name": name} for name in names if "${" not in str(name)}


def _mount(written: object) -> dict[str, object]:
    """A mount in Compose's long syntax, from an object or from the string that `docker run --mount` takes."""
    options = _mapping(written)
    if isinstance(written, str):
        pairs = (option.strip().partition("=") for option in written.split(","))
        options = {key: value if equals else True for key, equals, value in pairs}
    mount: dict[str, object] = {"type": "volume"}
    mount |= {_MOUNT_KEYS[key]: value for key, value in options.items() if key in _MOUNT_KEYS}
    if "read_only" in mount:
        mount["read_only"] = mount["read_only"] not in ("false", "0", False)
    if mount["type"] == "volume" and "${" in str(mount.get("source")):
        del mount["source"]  # named after this one container
    return mount


def _tree(value: object, folder: str, span: Span, depth: int = 0) -> Tree:
    if depth > limits.NESTING:
        raise InputError("JSON is nested too deeply", span)
    if isinstance(value, dict):
        entries = {key: _tree(item, folder, span, depth + 1) for key, item in value.items()}
        return Mapping(entries, dict.fromkeys(entries, span), span)
    if isinstance(value, list):
        return Sequence([_tree(item, folder, span, depth + 1) for item in value], span)
    if isinstance(value, str):
        value = value.replace("${localWorkspaceFolder}", f"./{folder}")
        # The usual way to write the home folder for every system is `${localEnv:HOME}${localEnv:USERPROFILE}`.
        value = re.sub(r"(\$\{\w+:HOME\})\$\{\w+:USERPROFILE\}", r"\1", value)
        value = _VARIABLE.sub(_compose_variable, value)
    return Scalar(value if isinstance(value, str | bool) else None, span)


def _compose_variable(match: re.Match[str]) -> str:
    name, default = match.groups()
    return "$$" if not name else f"${{{name}}}" if default is None else f"${{{name}:-{default}}}"


def _feature(reference: str) -> str:
    return reference.partition("@")[0].rpartition("/")[2].partition(":")[0]


def _agent_indicator(settings: dict[str, object], agents: tuple[CodingAgent, ...]) -> Indicator:
    """A devcontainer is a sandbox if it installs a coding agent, and otherwise rather a person's."""
    extensions, commands = _extensions(settings), _command_words(settings)
    features = [_feature(name) for name in _mapping(settings.get("features"))]
    for agent in agents:
        evidence = ((agent.extensions, extensions), (agent.features, features), (agent.commands, commands))
        if any(globs.match(name) for globs, names in evidence for name in names):
            return Indicator("kind", f"is a devcontainer with {agent.name}")
    return Indicator("devcontainer")


def _extensions(settings: dict[str, object]) -> list[str]:
    editors = [settings, *_mapping(settings.get("customizations")).values()]
    return [name.partition("@")[0] for editor in editors for name in _strings(_mapping(editor).get("extensions"))]


def _command_words(settings: dict[str, object]) -> list[str]:
    lines = [settings.get(key) for key in _COMMANDS]
    lines += [line for parallel in lines for line in _mapping(parallel).values()]
    return [word for line in lines for part in _strings(line) for word in re.split(r"""[\s;&|()'"]+""", part)]


def _mapping(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}


def _strings(value: object) -> list[str]:
    """The strings of a list. One value stands for a list of it."""
    values = value if isinstance(value, list) else [value]
    return [item for item in values if isinstance(item, str)]
