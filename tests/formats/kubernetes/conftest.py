from dataclasses import dataclass

import pytest

from analyzer.catalog import Catalog
from analyzer.files.tree import WorkTree
from analyzer.files.workspace import Workspace
from analyzer.formats.kubernetes.deployments import read
from analyzer.loader.clusters import form
from analyzer.model.diagnostics import Diagnostics
from analyzer.model.options import Options
from analyzer.model.tree import Mapping, plain


@dataclass
class Read:
    manifests: list
    workspace: Workspace

    @property
    def resources(self):
        return [resource for each in self.manifests for resource in each.resources]

    @property
    def deployments(self):
        return {each.deployment.name: _names(each.resources) for each in self.manifests}

    @property
    def clusters(self):
        return [_names(cluster.resources) for cluster in form(self.manifests, Diagnostics())]

    def one(self, kind, name=None):
        (found,) = [each for each in self.resources if each.kind == kind and name in (None, each.name)]
        return found

    def at(self, kind, path, name=None):
        tree = self.one(kind, name).tree
        for key in path.split("."):
            tree = tree.entries[key] if isinstance(tree, Mapping) else tree.items[int(key)]
        return tree

    def value(self, kind, path, name=None):
        return plain(self.at(kind, path, name))

    def said(self, level=None):
        found = self.workspace.diagnostics.sorted()
        return [f"{each.span}: {each.message}" for each in found if level in (None, each.level)]


def _names(resources):
    return sorted("/".join(filter(None, (each.kind, each.namespace, each.name))) for each in resources)


@pytest.fixture
def scan(repo):
    def run(files, paths=(".",), **options):
        workspace = Workspace(WorkTree(repo(files)), paths, passed_over=["examples"])
        return Read(read(workspace, Options(**options), Catalog()), workspace)

    return run
