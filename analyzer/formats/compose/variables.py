"""The final environment and labels of a service, with its env files and label files read."""

from __future__ import annotations

import re
from functools import partial

from analyzer.catalog.secrets import MASK
from analyzer.formats.compose.environment import ProjectVariables, absence, read_variables, use_sample
from analyzer.formats.compose.interpolation import VariableValue, shell_variable, value_of
from analyzer.formats.compose.merging import members, section, string, strings, text_of
from analyzer.formats.compose.paths import repository_path
from analyzer.formats.compose.resources import Resources
from analyzer.model.diagnostics import Code
from analyzer.model.facts.docker import EnvFile, Variable
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping
from analyzer.model.values import Symbol, SymbolicString

_MISTYPED = re.compile(r"[^\s:]+[\s:]")


def environment_of(service: Mapping, resources: Resources) -> tuple[tuple[Variable, ...], tuple[EnvFile, ...]]:
    """The variables and env files of a service. Later files win over earlier ones, and `environment` over all."""
    context, project = resources.context, resources.model.environment
    written = section(service, "environment")
    own = {name: _variable(name, text_of(value), written.keys[name]) for name, value in written.entries.items()}

    def outer(name: str) -> VariableValue:
        binding = project.lookup(name)
        if binding.given or name not in own or own[name].value == binding.passed:
            return binding
        return VariableValue(own[name].value, own[name].value, own[name].span)

    bindings: dict[str, VariableValue] = {}
    variables: dict[str, Variable] = {}
    files = []
    for entry in members(service, "env_file").values():
        if string(entry, "path") == "/dev/null":
            continue
        file = _env_file(entry, resources)
        files.append(file)
        path = repository_path(file.path)
        if path and (source := file.sample if file.missing else path):
            blank = shell_variable if path in project.files else partial(_blank, path)
            raw = string(entry, "format") == "raw"
            for name in read_variables(
                context, source, bindings, outer, blank=blank if file.missing else None, raw=raw
            ):
                variables[name] = Variable(name, value_of(name, bindings[name]), bindings[name].span or file.span, file)
    return tuple((variables | own).values()), tuple(files)


def labels_of(service: Mapping, resources: Resources) -> dict[str, str]:
    """The labels of a service, over those of its label files, which see no variables but their own."""
    context = resources.context
    bindings: dict[str, VariableValue] = {}
    for entry in members(service, "label_file").values():
        path = repository_path(resources.path(string(entry, "path")))
        if path and context.is_readable(path):
            read_variables(context, path, bindings, ProjectVariables(()).lookup)
        else:
            context.diagnostics.blind_spot(
                Code.MISSING_FILE, "this label file is not in the repository, so it is not read", entry.span
            )
    return {name: str(binding.setting) for name, binding in bindings.items()} | strings(service, "labels")


def _variable(name: str, value: SymbolicString, span: Span) -> Variable:
    """A variable. `NAME:value`, written for `NAME=value`, is one name, whose value is masked as reports show names."""
    mistyped = _MISTYPED.match(name)
    if mistyped and value == shell_variable(name):
        return Variable(mistyped[0] + MASK, SymbolicString.of(replace(value.symbols[0], name=MASK)), span)
    return Variable(name, value, span)


def _env_file(entry: Mapping, resources: Resources) -> EnvFile:
    context = resources.context
    place = resources.path(string(entry, "path"))
    path = repository_path(place)
    if path and context.is_readable(path):
        return EnvFile(place, entry.span)
    sample = use_sample(context, path) if path else None
    if not sample:
        cause = absence(context, path) if path else "this env file is not known to lie inside the repository"
        context.diagnostics.note(Code.MISSING_FILE, f"{cause}, so its variables are unknown", entry.span)
    optional = string(entry, "required").lower() == "false"
    return EnvFile(place, entry.span, missing=True, sample=sample, optional=optional)


def _blank(path: str, name: str) -> SymbolicString:
    return SymbolicString.of(Symbol(f"file:{path}:{name}", name))
