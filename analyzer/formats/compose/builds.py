"""What a service's `build` and its Dockerfile say about the image."""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple

from analyzer.formats.compose.merging import section, string, text_of
from analyzer.formats.compose.paths import repository_path
from analyzer.formats.compose.resources import Resources
from analyzer.model.facts.docker import Build, HostPath, Variable
from analyzer.model.tree import Mapping

_COMMENT = re.compile(r"^[ \t]*+#.*\n?", re.MULTILINE)
_CONTINUATION = re.compile(r"\\[ \t\r]*+\n")
_REFERENCE = re.compile(r"\$\{?(\w+)")
_WORD = re.compile(r'[^\s\[\]",]+')
_INSTRUCTION = re.compile(
    "run|cmd|label|expose|env|add|copy|entrypoint|volume|user|workdir|arg|onbuild|stopsignal|healthcheck|shell"
)


class _Stage(NamedTuple):
    base: str
    parent: int | None
    steps: list[tuple[str, str]]


def build_of(service: Mapping, resources: Resources) -> Build | None:
    build = section(service, "build")
    folder = string(build, "context") or string(build, "folder")
    if not folder:
        return None
    file = resources.path(posixpath.join(folder, string(build, "dockerfile") or "Dockerfile"))
    content = string(build, "dockerfile_inline") or str(resources.mounted_content(file) or "")
    base, steps = _target_stage(content, string(build, "target"))
    arguments = section(build, "args")
    return Build(
        names=(*_telling_parts(file, resources.path(string(build, "folder"))), string(build, "target")),
        base=base,
        scripts=(*_operands(steps, "run"), *(copy for copy in _operands(steps, "copy") if "--from=" in copy)),
        arguments=tuple(
            Variable(name, text_of(value), arguments.keys[name]) for name, value in arguments.entries.items()
        ),
        kept=frozenset(_REFERENCE.findall("\n".join(_operands(steps, "env")))),
        command=" ".join(_WORD.findall(" ".join(_operands(steps, "entrypoint")[-1:] + _operands(steps, "cmd")[-1:]))),
    )


def _telling_parts(dockerfile: HostPath, project_folder: HostPath) -> list[str]:
    """The name and folder of a Dockerfile. The project's own folder is left out: it says nothing about one service."""
    path, own = repository_path(dockerfile), repository_path(project_folder)
    if not path or not own:
        return []
    return [part for part in posixpath.relpath(f"/{path}", f"/{own}").split("/")[-2:] if part != ".."]


def _operands(steps: list[tuple[str, str]], wanted: str) -> tuple[str, ...]:
    return tuple(rest for instruction, rest in steps if instruction == wanted)


def _target_stage(dockerfile: str, target: str) -> tuple[str, list[tuple[str, str]]]:
    """The image that the target stage starts from, and the instructions of that stage and those it builds on."""
    stages, named = _stages(dockerfile)
    base = ""
    steps: list[tuple[str, str]] = []
    index = named.get(target.lower(), len(stages) - 1) if stages else None
    while index is not None:
        base, index, more = stages[index]
        steps = more + steps
    return base, steps


def _stages(dockerfile: str) -> tuple[list[_Stage], dict[str, int]]:
    """The stages of a Dockerfile, and the position of each that has a name."""
    stages: list[_Stage] = []
    named: dict[str, int] = {}
    for line in _CONTINUATION.sub(" ", _COMMENT.sub("", dockerfile)).splitlines():
        if not line.strip():
            continue
        first, *rest = line.split()
        instruction = first.lower()
        operands = [word.lower() for word in rest if not word.startswith("--")]
        if instruction == "from" and _is_image_and_alias(operands):
            stages.append(_Stage(base=operands[0], parent=named.get(operands[0]), steps=[]))
            if len(operands) == 3:
                named[operands[2]] = len(stages) - 1
        elif stages:
            # A line that is no instruction is part of a here-document.
            step = (instruction, " ".join(rest)) if _INSTRUCTION.fullmatch(instruction) else ("run", line)
            stages[-1].steps.append(step)
    return stages, named


def _is_image_and_alias(operands: list[str]) -> bool:
    """Whether these follow a real `FROM`, and not the `from` of a Python import in a here-document."""
    return bool(operands) and operands[1:2] in ([], ["as"])
