import pytest

import analyzer
from analyzer.files.downloads import Downloads
from analyzer.files.store import Store, entry_name
from analyzer.files.tree import WorkTree
from analyzer.files.workspace import Workspace, join
from analyzer.model.diagnostics import InputError
from analyzer.model.remotes import GitFolder, RemoteChart, is_downloaded
from analyzer.model.spans import Span
from tests.support.downloads import store_download
from tests.support.scans import leaks
from tests.support.servers import GRANT, module_call

AT = Span("main.tf", 3)
BASE = GitFolder("https://git.example/team/base.git", "v1", "deploy")


@pytest.fixture
def workspace(repo):
    return Workspace(WorkTree(repo({"main.tf": ""})), downloads=Downloads(Store.of_user()))


def test_a_download_is_read_but_is_no_file_of_the_repository(workspace):
    store_download(BASE, {"deploy/a/pod.yaml": "kind: Pod", "top.yaml": "a: 1"})
    folder = workspace.downloaded(BASE, AT)
    assert workspace.files_below(folder) == [f"{folder}/a/pod.yaml"]
    assert workspace.text(join(folder, "../top.yaml")) == "a: 1"
    assert is_downloaded(Span(f"{folder}/a/pod.yaml"))
    assert (workspace.read_files, workspace.candidates(".yaml")) == (set(), [])


def test_what_is_not_in_the_cache_is_recorded_as_wanted(workspace):
    store_download(GitFolder(BASE.url, "v2"), {"deploy/pod.yaml": ""})
    assert workspace.downloaded(BASE, AT) is None
    assert workspace.downloads.wanted == {BASE: [AT]}


def test_nothing_leads_out_of_a_download(workspace, tmp_path):
    store_download(BASE, {"deploy/pod.yaml": ""})
    (tmp_path / "outside").write_text("private")
    (Store.of_user().find(BASE).files / "deploy/link").symlink_to(tmp_path / "outside")
    folder = workspace.downloaded(BASE, AT)
    assert join(folder, "../../../main.tf") is None
    assert workspace.downloaded(GitFolder(BASE.url, "v1", "../.."), AT) is None
    with pytest.raises(InputError, match="leads outside"):
        workspace.text(f"{folder}/link")


@pytest.mark.parametrize("url", ["https://me:hunter2@h.example/c", "https://me:hun/ter2@h.example/c?key=hunter2"])
def test_credentials_are_no_part_of_a_name(url):
    chart = RemoteChart(url, "app", "1.0.0")
    assert str(chart) == "https://h.example/c/app 1.0.0"
    assert entry_name(chart) == entry_name(RemoteChart("https://h.example/c/", "app", "1.0.0"))
    assert "ter2" not in repr(chart)


@pytest.mark.parametrize("scan", ["several repositories", "staged"])
def test_a_downloaded_module_reads_its_own_files_in_every_kind_of_scan(history, tmp_path, scan):
    shipped = 'flatten([for name in fileset(path.module, "*.json") : jsondecode(file("${path.module}/${name}"))])'
    files = {"main.tf": GRANT["main.tf"].replace("var.actions", shipped), "actions.json": '["s3:PutObject"]'}
    store_download(GitFolder("https://git.example/agent.git", "v1"), files)
    history.commit({"README.md": ""})
    (history.root / "main.tf").write_text(module_call("git::https://git.example/agent.git?ref=v1"))
    history.git("add", "-A")
    history.git("init", "-q", tmp_path / "other")

    result = analyzer.scan(staged=True) if scan == "staged" else analyzer.scan([".", tmp_path / "other"])

    (write,) = (finding for finding in leaks(result) if finding.paths[0].target.name.endswith("orders"))
    assert (write.span.file, write.paths[0].certain) == ("main.tf" if scan == "staged" else "repo/main.tf", True)
    assert [deployment.files for deployment in result.coverage.deployments] == [(write.span.file,)]
