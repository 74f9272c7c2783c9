"""Terragrunt's own functions. None runs a program or looks at the environment: such results are unknown."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from pathlib import PurePosixPath

from msgspec import Struct

from analyzer.files.workspace import folder_of
from analyzer.formats.terraform import choices, values
from analyzer.formats.terraform.functions.files import CHECKOUT, locate
from analyzer.formats.terraform.functions.registry import FunctionCall
from analyzer.formats.terraform.values import Invalid, NotKnown
from analyzer.model.facts import terraform as facts
from analyzer.model.facts.terraform import PartialMapping
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree
from analyzer.model.values import Origin, Symbol, SymbolicString

UNIT_FILE = "terragrunt.hcl"

_OF_THE_RUN = frozenset(
    """run_cmd get_platform get_working_dir get_aws_account_alias get_aws_caller_identity_arn get_terraform_command
    get_aws_caller_identity_user_id get_terraform_cli_args get_terragrunt_source_cli_flag get_default_retryable_errors
    get_terraform_commands_that_need_vars get_terraform_commands_that_need_input constraint_check
    get_terraform_commands_that_need_locking get_terraform_commands_that_need_parallelism""".split()  # noqa: SIM905
)


class Functions(Struct, frozen=True):
    """Terragrunt's functions, as one file sees them.

    `folder` is that of the file which includes this one, or else its own; `unit` that of the unit being read.

    `included` gives the folder of the include with a name, and `read` the contents of another file.
    """

    folder: str
    unit: str
    included: Callable[[str | None], str]
    read: Callable[[str, bool], Tree]
    account: Callable[[], SymbolicString]

    def call(self, at: FunctionCall, arguments: list[Tree]) -> Tree | None:
        """The result of a call, or None if the function is not Terragrunt's."""
        try:
            if at.name in _OF_THE_RUN:
                return values.derive(at.name, arguments, at.span, keep_origins=False)
            if (path := self._path(at, arguments)) is not None:
                return Scalar(path, at.span)
            if at.name == "get_aws_account_id":
                return values.string(self.account(), at.span)
            if at.name == "deep_merge":
                return deep_merged(arguments)
            return self._of_first(at, *arguments[:2]) if arguments else None
        except NotKnown:
            return values.derive(at.name, arguments, at.span)

    def _path(self, at: FunctionCall, arguments: list[Tree]) -> str | None:
        def included() -> str:
            return self.included(values.to_string(arguments[0]) if arguments else None)

        paths: dict[str, Callable[[], str]] = {
            "get_terragrunt_dir": lambda: _absolute(self.folder),
            "get_original_terragrunt_dir": lambda: _absolute(self.unit),
            "get_parent_terragrunt_dir": lambda: _absolute(included()),
            "path_relative_to_include": lambda: _relative(self.folder, included()),
            "path_relative_from_include": lambda: _relative(included(), self.folder),
            "get_repo_root": lambda: _absolute(self._folders(at)[-1]),
            "get_path_from_repo_root": lambda: _relative(self.folder, self._folders(at)[-1]),
            "get_path_to_repo_root": lambda: _relative(self._folders(at)[-1], self.folder),
            "find_in_parent_folders": lambda: self._in_parents(at, *map(values.to_string, arguments[:2])),
        }
        return paths[at.name]() if at.name in paths else None

    def _folders(self, at: FunctionCall) -> list[str]:
        """This one and those around it, up to the top of its repository."""
        return [self.folder, *filter(at.files.workspace.tree.is_folder, map(str, PurePosixPath(self.folder).parents))]

    def _in_parents(self, at: FunctionCall, name: str = UNIT_FILE, fallback: str | None = None) -> str:
        tree = at.files.workspace.tree
        for folder in self._folders(at)[1:]:
            path = locate(at.files, Scalar(f"{_absolute(folder)}/{name}", at.span))
            if path and (tree.is_file(path) or tree.is_folder(path)):
                return _absolute(path)
        if fallback is None:
            raise Invalid("no folder above this one in the repository has the file that it looks for")
        return fallback

    def _of_first(self, at: FunctionCall, first: Tree, default: Tree | None = None) -> Tree | None:
        """The functions that take a name or a path, and perhaps a default."""
        if at.name == "get_env":
            if default and facts.literal(default) != "":
                return default
            name = values.to_string(first)
            symbol = Symbol(f"environment:{name}", name)
            return values.symbolic(symbol, at.span, [Origin(name, (symbol,))])
        if at.name == "sops_decrypt_file":
            name = locate(at.files, first) or posixpath.basename(values.to_string(first))
            symbol = Symbol(f"sops:{name}", name)
            return values.symbolic(symbol, at.span, [Origin(name, (symbol,), secret=True)])
        if at.name in ("read_terragrunt_config", "read_tfvars_file"):
            return self._read_file(at, first, default)
        return first if at.name == "mark_as_read" else None

    def _read_file(self, at: FunctionCall, written: Tree, default: Tree | None) -> Tree:
        path, tree = locate(at.files, written), at.files.workspace.tree
        if path and tree.is_folder(path):
            path = posixpath.normpath(f"{path}/{UNIT_FILE}")
        if path and tree.is_file(path):
            return self.read(path, at.name == "read_tfvars_file")
        if default is None:
            raise Invalid(f"the file that `{at.name}` reads is not in the repository")
        return default


def deep_merged(layers: list[Tree]) -> Tree:
    """Later layers win, but maps are merged and lists are joined."""
    if not layers:
        raise Invalid("there is nothing to merge")
    merged = layers[0]
    for layer in layers[1:]:
        if isinstance(merged, Sequence) and isinstance(layer, Sequence):
            merged = Sequence([*merged.items, *layer.items], layer.span)
        elif isinstance(merged, Mapping) and isinstance(layer, Mapping):
            both = PartialMapping(merged.entries | layer.entries, merged.keys | layer.keys, layer.span)
            for key, value in layer.entries.items():
                if key in merged.entries:
                    both.entries[key] = deep_merged([merged.entries[key], value])
            choices.add_rest(both, choices.rest_of(merged))
            choices.add_rest(both, choices.rest_of(layer))
            merged = both
        else:
            merged = layer
    return merged


def unit_folder(path: str) -> str:
    """The folder of a unit that is named by its folder or by its file."""
    return folder_of(path) if path.endswith(".hcl") else path


def _absolute(path: str) -> str:
    return posixpath.normpath(f"{CHECKOUT}/{path}")


def _relative(path: str, start: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{start}")
