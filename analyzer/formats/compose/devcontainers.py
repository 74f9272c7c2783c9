"""Devcontainers that run on Compose: their files, what they add, and the coding agents that they install."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterator

from msgspec import Struct

from analyzer.catalog import Catalog, patterns
from analyzer.catalog.globs import Globs
from analyzer.files.workspace import Workspace, folder_of, join
from analyzer.formats.compose.merging import merge
from analyzer.model.diagnostics import Code, Diagnostics, InputError
from analyzer.model.inventory import Indicator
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
    """`additions` is the override file that the editor writes for it, with paths relative to the repository."""

    files: tuple[str, ...]
    service: str
    sign: Indicator | None
    additions: Mapping
    span: Span


class _Agent(Struct, frozen=True):
    name: str
    extensions: Globs
    features: Globs
    commands: Globs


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
    text = _COMMENT.sub(lambda match: match[1] or " " + "\n" * match[0].count("\n"), workspace.text(path))
    try:
        settings = json.loads(_LAST_COMMA.sub(lambda match: match[1] or "", text), parse_int=str, strict=False)
    except json.JSONDecodeError as error:
        raise InputError(f"invalid JSON: {error.msg.lower()}", Span(path, error.lineno)) from None
    except RecursionError:
        raise InputError("JSON is nested too deeply", Span(path)) from None
    if not isinstance(settings, dict) or _KEY not in settings:
        return
    span = _place(text, path, _KEY)
    written, service = _strings(settings[_KEY]), settings.get("service")
    if not written or not isinstance(service, str):
        raise InputError(f"a devcontainer on Compose needs paths in `{_KEY}` and a name in `service`", span)
    files = [file for each in written if (file := join(folder_of(path), each)) and workspace.tree.is_file(file)]
    if len(files) < len(written):
        diagnostics.blind_spot(
            Code.UNREAD_DEPLOYMENT, "a Compose file of this devcontainer is not in the repository", span
        )
    if files:
        agent = _agent(settings, catalog.view(_agents))
        sign = Indicator(f"is a devcontainer with {agent}", strong=True) if agent else None
        yield Devcontainer(tuple(files), service, sign, _additions(settings, service, catalog, text, path), span)


def _place(text: str, path: str, key: str) -> Span:
    return Span(path, text.count("\n", 0, max(text.find(f'"{key}"'), 0)) + 1)


def _additions(settings: dict[str, object], service: str, catalog: Catalog, text: str, path: str) -> Mapping:
    """What the devcontainer and its features give the service, beyond what the Compose files say."""
    folder = re.sub(r"(^|/)\.devcontainer(/[^/]+)?$", "", folder_of(path)) or "."
    sources = [(settings, key, _place(text, path, key)) for key in _SERVICE_KEYS if key in settings]
    for row in catalog.table("projects")["devcontainer_features"]:
        if feature := next(
            (each for each in _mapping(settings.get("features")) if _feature(each) in row["names"]), None
        ):
            sources += [(row, key, _place(text, path, feature)) for key in _SERVICE_KEYS if key in row]
    span = _place(text, path, "service")
    own = Mapping({}, {}, span)
    volumes: dict[str, object] = {}
    for source, key, place in sources:
        value = source[key]
        if key == "mounts" and isinstance(value, list):
            value = mounts = [_mount(each) for each in value]
            # A volume has exactly the name that is written, whatever the project is called.
            named = (each["source"] for each in mounts if each["type"] == "volume" and each.get("source"))
            volumes |= {str(name): {"name": name} for name in named if "${" not in str(name)}
        tree, target = _tree(value, folder, place), _SERVICE_KEYS[key]
        earlier = own.entries.get(target)
        if isinstance(earlier, Sequence) and isinstance(tree, Sequence):
            earlier.items += tree.items
        elif isinstance(earlier, Mapping) and isinstance(tree, Mapping):
            own.entries[target] = merge(earlier, tree)
        elif value is not False:
            own.entries[target], own.keys[target] = tree, place
    entries = {"services": Mapping({service: own}, {service: span}, span), "volumes": _tree(volumes, folder, span)}
    return Mapping(entries, dict.fromkeys(entries, span), span)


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
        entries = {key: _tree(each, folder, span, depth + 1) for key, each in value.items()}
        return Mapping(entries, dict.fromkeys(entries, span), span)
    if isinstance(value, list):
        return Sequence([_tree(each, folder, span, depth + 1) for each in value], span)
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


def _agents(catalog: Catalog) -> list[_Agent]:
    return [
        _Agent(row["name"], *(patterns(row.get(key, ())) for key in ("extensions", "features", "commands")))
        for row in catalog.table("projects")["coding_agents"]
    ]


def _agent(settings: dict[str, object], agents: list[_Agent]) -> str | None:
    editors = [settings, *_mapping(settings.get("customizations")).values()]
    extensions = [name.partition("@")[0] for each in editors for name in _strings(_mapping(each).get("extensions"))]
    features = [_feature(name) for name in _mapping(settings.get("features"))]
    lines = [settings.get(key) for key in _COMMANDS]
    lines += [line for parallel in lines for line in _mapping(parallel).values()]
    commands = [word for line in lines for part in _strings(line) for word in re.split(r"""[\s;&|()'"]+""", part)]
    for agent in agents:
        evidence = ((agent.extensions, extensions), (agent.features, features), (agent.commands, commands))
        if any(pattern.match(each) for pattern, found in evidence for each in found):
            return agent.name
    return None


def _mapping(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}


def _strings(value: object) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
