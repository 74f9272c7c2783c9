"""What a service's `build` and its Dockerfile say about the image."""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple

from analyzer.formats.compose.merging import section, string, text_of
from analyzer.formats.compose.paths import repository_path
from analyzer.formats.compose.resources import Resources
from analyzer.model.facts.docker import Build, Variable
from analyzer.model.tree import Mapping

_COMMENT = re.compile(r"^[ \t]*+#.*\n?", re.MULTILINE)
_CONTINUATION = re.compile(r"\\[ \t\r]*+\n")
_REFERENCE = re.compile(r"\$\{?(\w+)")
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
    path = repository_path(file)
    content = string(build, "dockerfile_inline") or str(resources.mounted_content(file) or "")
    base, steps = _stage(content, string(build, "target"))
    arguments = section(build, "args")
    # The project's own folder is named for the whole project, which says nothing about one service.
    own = repository_path(resources.path(string(build, "folder")))
    parts = posixpath.relpath(f"/{path}", f"/{own}").split("/")[-2:] if path and own else []
    return Build(
        (*(part for part in parts if part != ".."), string(build, "target")),
        base,
        tuple(rest for instruction, rest in steps if instruction == "run"),
        tuple(Variable(name, text_of(value), arguments.keys[name]) for name, value in arguments.entries.items()),
        frozenset(name for instruction, rest in steps if instruction == "env" for name in _REFERENCE.findall(rest)),
    )


def _stage(dockerfile: str, target: str) -> tuple[str, list[tuple[str, str]]]:
    """The image that the target stage starts from, and the instructions of that stage and those it builds on."""
    stages: list[_Stage] = []
    named: dict[str, int] = {}
    for line in _CONTINUATION.sub(" ", _COMMENT.sub("", dockerfile)).splitlines():
        first, *rest = line.split() or [""]
        instruction = first.lower()
        operands = [word.lower() for word in rest if not word.startswith("--")]
        if instruction == "from" and operands and operands[1:2] in ([], ["as"]):
            stages.append(_Stage(operands[0], named.get(operands[0]), []))
            if len(operands) == 3:
                named[operands[2]] = len(stages) - 1
        elif stages and _INSTRUCTION.fullmatch(instruction):
            stages[-1].steps.append((instruction, " ".join(rest)))
        elif stages and first:  # a line of a here-document
            stages[-1].steps.append(("run", line))
    base, steps = "", []
    index = named.get(target.lower(), len(stages) - 1) if stages else None
    while index is not None:
        base, index, more = stages[index]
        steps += more
    return base, steps
