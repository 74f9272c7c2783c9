from dataclasses import dataclass

import pytest

from analyzer.catalog import Catalog
from analyzer.files.tree import WorkTree
from analyzer.files.workspace import Workspace
from analyzer.formats.compose.projects import read
from analyzer.model.options import Options


@dataclass
class Result:
    projects: list
    workspace: Workspace

    def __getitem__(self, name):
        (project,) = self.projects
        return next(container for container in project.containers if container.name == name)

    def environment(self, name):
        return {variable.name: variable.value for variable in self[name].environment}

    @property
    def files(self):
        return [project.deployment.files for project in self.projects]

    def said(self, *levels):
        found = self.workspace.diagnostics.sorted()
        return [f"{each.span}: {each.message}" for each in found if not levels or each.level in levels]


@pytest.fixture
def load(repo):
    """Writes the files, or one `compose.yaml`, and reads the repository's Compose projects."""

    def run(files, paths=(".",), **options):
        root = repo({"compose.yaml": files} if isinstance(files, str) else files)
        workspace = Workspace(WorkTree(root), paths)
        return Result(read(workspace, Options(**options), Catalog()), workspace)

    return run
