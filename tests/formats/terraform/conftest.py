from dataclasses import dataclass

import pytest

from analyzer.catalog import Catalog
from analyzer.catalog.folders import FoldersTable
from analyzer.files.tree import WorkTree
from analyzer.files.workspace import Workspace
from analyzer.formats.terraform import roots
from analyzer.model.facts import terraform as facts
from analyzer.model.options import Options
from analyzer.model.tree import Mapping, Sequence
from analyzer.model.values import SymbolicString


@dataclass
class Read:
    roots: list
    workspace: Workspace

    @property
    def root(self):
        (only,) = self.roots
        return only

    @property
    def addresses(self):
        return [each.address for each in self.root.resources]

    @property
    def diagnostics(self):
        return [f"{each.level} {each.span}: {each.message}" for each in self.workspace.diagnostics.sorted()]

    def output(self, name="v"):
        return _shown(self.root.outputs[name])


def _shown(tree):
    """Plain data, with `${name}` for a symbol, a tuple for a choice, and `{"?": x}` for what may not exist."""
    if tree.assumption:
        return {"?": _certain(tree)}
    return _certain(tree)


def _certain(tree):
    if isinstance(tree, facts.Choice):
        return tuple(_certain(option) for option in tree.options)
    if isinstance(tree, Sequence):
        return [_shown(item) for item in tree.items]
    if isinstance(tree, Mapping):
        return {key: _shown(value) for key, value in tree.entries.items()}
    return str(tree.value) if isinstance(tree.value, SymbolicString) else tree.value


@pytest.fixture
def shown():
    return _shown


@pytest.fixture
def read(repo):
    """Reads files, or the text of main.tf, into roots."""

    def run(files, paths=(".",), var_files=()):
        folder = repo({"main.tf": files} if isinstance(files, str) else files)
        workspace = Workspace(WorkTree(folder), paths, Catalog().read(FoldersTable).passed_over)
        return Read(roots.read(workspace, Options(var_files=var_files), Catalog()), workspace)

    return run


@pytest.fixture
def evaluate(read):
    """Evaluates an expression as the output `v`. The variables `a`, `b` and the sensitive `secret` are unknown."""

    def run(expression, beside=""):
        variables = 'variable "a" {}\nvariable "b" {}\nvariable "secret" { sensitive = true }\n'
        return read({"main.tf": f'{variables}output "v" {{\n  value = {expression}\n}}\n{beside}\n'.encode()})

    return run
