"""Terraform modules from git and from registries, and with them what holds for every download."""

import io
import json
import threading
import zipfile

import pytest

import analyzer
from analyzer.fetch import limits
from analyzer.fetch.web import basic
from analyzer.files.store import Store
from analyzer.model.remotes import GitFolder, RegistryModule
from tests.support.scans import blind_spots, leaks
from tests.support.servers import GRANT, module_call, tarball

ADDRESS = "acme/agent/aws"


def grants(**options):
    """Where the scan reports the sandbox's write to the bucket."""
    found = leaks(analyzer.scan(**options))
    return [str(finding.span) for finding in found if finding.paths[0].target.name.endswith("orders")]


def entries():
    return sorted(path.name for path in Store.of_user().folder.iterdir() if path.name != ".gitignore")


def wrapper(source):
    call = f'module "inner" {{\n  source = "{source}"\n  actions = var.actions\n}}\n'
    return {"main.tf": call + 'variable "actions" {}\noutput "role" { value = module.inner.role }\n'}


@pytest.mark.parametrize("smart", [True, False])
def test_fetch_then_scan_finds_a_grant_in_a_module(repo, serve, sandpath, smart):
    site = serve()
    root = repo({"main.tf": module_call(site.git("agent", GRANT, smart))})
    assert (grants(), site.requests) == ([], [])
    assert "sandpath fetch" in blind_spots(analyzer.scan())[0]

    status, output = sandpath("fetch")

    assert (status, output) == (
        0,
        f"contacting  {site.host}\ndownloaded  {site.url}/agent v1.0.0\ndone: 1 downloaded\n",
    )
    site.requests.clear()
    assert [place.partition(":")[0] for place in grants()] == ["main.tf"]
    assert analyzer.scan().coverage.files == ("main.tf",)
    assert grants(no_cache=True) == []
    assert sandpath("fetch")[1].endswith("done: 1 cached\n")
    assert (site.requests, [path.name for path in root.iterdir()]) == ([], ["main.tf"])


def test_what_a_download_names_is_downloaded_down_to_a_depth(repo, serve, sandpath, monkeypatch):
    site = serve()
    inner = site.git("inner", {"modules/a/main.tf": wrapper("../b")["main.tf"], "modules/b/main.tf": GRANT["main.tf"]})
    repo({"main.tf": module_call(site.git("outer", wrapper(inner.replace(".git?", ".git//modules/a?"))))})
    with monkeypatch.context() as patch:
        patch.setattr(limits, "DEPTH", 1)
        status, output = sandpath("fetch")
    assert (status, "more than 1 deep" in output, grants()) == (3, True, [])
    assert sandpath("fetch")[1].endswith("done: 1 downloaded, 1 cached\n")
    assert grants()


@pytest.mark.parametrize("length", [None, 10])
def test_a_commit_that_is_no_tip_can_be_named(repo, serve, sandpath, length):
    site = serve()
    source = site.git("agent", GRANT)
    commit = site.run_git("agent", "rev-parse", "HEAD")[:length]
    site.git("agent", {"main.tf": ""})
    repo({"main.tf": module_call(source.replace("v1.0.0", commit))})
    assert sandpath("fetch")[0] == 0
    assert grants()


def test_a_branch_is_downloaded_anew_and_stays_if_that_fails(repo, serve, sandpath):
    site = serve()
    repo({"main.tf": module_call(site.git("agent", {"main.tf": ""}).replace("v1.0.0", "main"))})
    assert (sandpath("fetch")[0], grants()) == (0, [])
    site.git("agent", GRANT)
    assert (sandpath("fetch")[0], bool(grants())) == (0, True)
    site.authorization = "another"
    status, output = sandpath("fetch")
    assert (status, "the earlier download stays" in output, bool(grants())) == (3, True, True)


def test_it_goes_on_after_a_failure_and_leaves_no_half_entry(repo, serve, sandpath):
    site = serve()
    good = site.git("agent", GRANT)
    sources = {"a": good.replace("agent", "absent"), "b": good, "c": good.replace(".git?", ".git//absent?")}
    repo({f"{name}/main.tf": module_call(source) for name, source in sources.items()})
    status, output = sandpath("fetch")
    assert (status, output.splitlines()[-1]) == (3, "incomplete: 1 downloaded, 2 failed")
    assert "(a/main.tf:1): git says" in output
    assert "(c/main.tf:1): the download lacks the folder" in output
    assert len(entries()) == 1


@pytest.mark.parametrize(("password", "expected"), [("s3cret-word", 0), ("wrong-word", 3)])
def test_credentials_in_a_url_are_used_and_never_shown(repo, serve, sandpath, password, expected):
    site = serve()
    site.authorization = basic("deployer:s3cret-word")
    repo({"main.tf": module_call(site.git("agent", GRANT).replace("://", f"://deployer:{password}@"))})
    status, output = sandpath("fetch")
    kept = [str(path).encode() + path.read_bytes() for path in Store.of_user().folder.rglob("*") if path.is_file()]
    assert status == expected
    assert password not in output + sandpath("scan", "--strict")[1] + repr(kept)


def test_the_users_own_git_credentials_are_used(repo, serve, sandpath, home):
    site = serve()
    site.authorization = basic("me:word")
    (home / ".gitconfig").write_text("[credential]\nhelper = store\n")
    (home / ".git-credentials").write_text(f"http://me:word@{site.host}\n")
    repo({"main.tf": module_call(site.git("agent", GRANT))})
    assert sandpath("fetch")[0] == 0


def test_a_repository_can_neither_run_a_filter_nor_hide_a_file(repo, serve, sandpath, home):
    site = serve()
    source = site.git("agent", GRANT | {".gitattributes": "*.tf filter=mark export-ignore\n"})
    (home / ".gitconfig").write_text(f'[filter "mark"]\nsmudge = touch {home}/ran\n')
    repo({"main.tf": module_call(source)})
    assert sandpath("fetch")[0] == 0
    assert (bool(grants()), (home / "ran").exists()) == (True, False)


@pytest.mark.parametrize(
    "source",
    [
        "git::ext::true",
        "git::file://{folder}/agent.git",
        "git::{folder}/agent.git",
        "git::--upload-pack=true",
        "git::ssh://-oProxyCommand=true/agent.git",
        "git::http://{host}/agent.git?ref=--upload-pack=true",
        "git::http://{host}/agent.git?ref=main:refs/heads/other",
        "git::http://127.0.0.1:/@{host}/agent.git",
    ],
)
def test_what_is_no_plain_url_and_ref_never_gets_to_git(repo, serve, sandpath, monkeypatch, source):
    site = serve()
    site.git("agent", GRANT)
    repo({"main.tf": module_call(source.format(folder=site.folder, host=site.host))})
    monkeypatch.setattr("analyzer.fetch.programs.run", lambda *_, **__: pytest.fail("git was run"))
    status, output = sandpath("fetch")
    assert (status, "contacting" in output) == (3, False)


def test_a_server_that_stalls_is_given_up(repo, serve, sandpath):
    site, registry, over = serve(), serve(tls=True), threading.Event()
    site.pages["/agent.git/info/refs"] = registry.pages["/.well-known/terraform.json"] = lambda: over.wait() and b""
    sources = {"a": f"git::{site.url}/agent.git", "b": f"{registry.host}/{ADDRESS}"}
    repo({f"{name}/main.tf": module_call(source) for name, source in sources.items()})
    try:
        status, output = sandpath("fetch", "--timeout=1")
    finally:
        over.set()
    assert (status, output.count("did not finish in 1 s"), entries()) == (3, 2, [])


def test_a_registry_gives_the_newest_version_that_fits(repo, serve, sandpath):
    registry, site = serve(tls=True), serve()
    locations = dict.fromkeys(["1.2.0", "1.11.0-rc1", "2.0.0"], "/absent") | {"1.10.0": site.git("agent", GRANT)}
    registry.module(ADDRESS, locations)
    repo({"main.tf": module_call(f"{registry.host}/{ADDRESS}", "~> 1.2")})
    status, output = sandpath("fetch")
    assert (status, f"contacting  {site.host}" in output, bool(grants())) == (0, True, True)
    repo({"main.tf": module_call(f"{registry.host}/{ADDRESS}", "3.0.0")})
    assert (grants(), "no such version" in sandpath("fetch")[1]) == ([], True)


@pytest.mark.parametrize("kept_in", ["variable", "login", "settings"])
def test_a_token_goes_to_its_registry_only(repo, serve, sandpath, home, monkeypatch, kept_in):
    registry, storage = serve(tls=True), serve(tls=True)
    registry.authorization = "Bearer t0ken"
    registry.module(ADDRESS, {"1.0.0": "/package.tgz//*"})
    registry.pages["/package.tgz"] = (302, {"Location": f"{storage.url}/package.tgz"}, b"")
    storage.pages["/package.tgz"] = tarball({"agent-1.0.0/main.tf": GRANT["main.tf"]})
    if kept_in == "variable":
        monkeypatch.setenv(f"TF_TOKEN_{registry.host.replace('.', '_')}", "t0ken")
    elif kept_in == "login":
        (home / ".terraform.d").mkdir()
        stored = {"credentials": {registry.host: {"token": "t0ken"}}}
        (home / ".terraform.d/credentials.tfrc.json").write_text(json.dumps(stored))
    else:
        (home / ".terraformrc").write_text(f'credentials "{registry.host}" {{\n  token = "t0ken"\n}}\n')
    repo({"main.tf": module_call(f"{registry.host}/{ADDRESS}")})
    assert (sandpath("fetch")[0], bool(grants())) == (0, True)
    assert storage.requests == [("/package.tgz", None)]


@pytest.fixture
def fetch_package(repo, serve, sandpath):
    """Fetches a module whose package is given. Gives the output, and the files that were stored."""

    def fetch(package):
        registry = serve(tls=True)
        registry.module(ADDRESS, {"1.0.0": "/package"})
        registry.pages["/package"] = package
        repo({"main.tf": module_call(f"{registry.host}/{ADDRESS}")})
        output = sandpath("fetch")[1]
        entry = Store.of_user().find(RegistryModule(f"{registry.host}/{ADDRESS}"))
        paths = list(entry.files.rglob("*")) if entry else []
        assert not any(path.is_symlink() for path in paths)
        return output, {str(path.relative_to(entry.files)): path.read_text() for path in paths if path.is_file()}

    return fetch


def test_a_link_becomes_a_copy_or_is_left_out(fetch_package, home):
    (home / "private").write_text("private")
    links = {"b.tf": "a.tf", "a.tf": "shared/x.tf", "more": "shared", "out": str(home / "private"), "shared/up": ".."}
    _, files = fetch_package(tarball({"shared/x.tf": "x"}, links))
    assert files == dict.fromkeys(["shared/x.tf", "a.tf", "b.tf", "more/x.tf"], "x")


def test_a_zip_is_unpacked(fetch_package):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("a/main.tf", "x")
    assert fetch_package(data.getvalue())[1] == {"a/main.tf": "x"}


@pytest.mark.parametrize(
    ("package", "said"),
    [
        (tarball({"main.tf": "", "../../../escaped": ""}), "outside its folder"),
        (tarball({"main.tf": "x" * 2**21}), "larger than the limit of 1 MiB"),
        (b"x" * 2**21, "larger than the limit of 1 MiB"),
        (tarball({f"{number}.tf": "" for number in range(11)}), "more than 10 files"),
        (tarball(GRANT)[:-40], "no valid archive"),
        ((200, {"Content-Length": "999"}, b"short"), "broke off"),
        ((302, {"Location": "/package"}, b""), "redirected more than"),
        ((302, {"Location": "file:///package"}, b""), "no valid URL"),
    ],
    ids=["climbing", "inflating", "large", "many", "cut", "short", "circle", "file"],
)
def test_a_bad_package_is_refused_whole(fetch_package, monkeypatch, package, said):
    monkeypatch.setattr(limits, "DOWNLOAD_BYTES", 2**20)
    monkeypatch.setattr(limits, "DOWNLOAD_FILES", 10)
    assert said in fetch_package(package)[0]
    assert entries() == []


def test_a_change_contacts_only_the_hosts_that_its_base_names(history, serve, sandpath):
    known, registry, new = serve(), serve(tls=True), serve()
    elsewhere = new.git("agent", GRANT)
    registry.module("acme/old/aws", {"1.0.0": known.git("old", {"main.tf": ""})})
    registry.module(ADDRESS, {"1.0.0": elsewhere})
    known.pages["/moved.git/info/refs"] = (
        302,
        {"Location": f"{new.url}/agent.git/info/refs?service=git-upload-pack"},
        b"",
    )
    base = {"a": known.git("empty", {"main.tf": ""}), "b": f"{registry.host}/acme/old/aws"}
    added = {
        "a": known.git("agent", GRANT),
        "direct": elsewhere,
        "nested": known.git("outer", wrapper(elsewhere.replace("v1.0.0", "main"))),
        "redirected": f"git::{known.url}/moved.git",
        "located": f"{registry.host}/{ADDRESS}",
    }
    history.propose(*({f"{name}/main.tf": module_call(url) for name, url in side.items()} for side in (base, added)))

    status, output = sandpath("fetch", "--hosts-of=main")

    assert (status, output.splitlines()[-1], new.requests) == (3, "incomplete: 4 downloaded, 4 failed", [])
    assert f"--allow-host {new.host}" in output
    assert Store.of_user().find(GitFolder(f"{known.url}/empty", "v1.0.0"))
    assert grants(diff_base="main") == ["a/main.tf:2"]
    assert sandpath("fetch", "--hosts-of=absent")[0] == 2
