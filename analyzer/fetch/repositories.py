"""Downloads one commit of a git repository with the user's `git`. Nothing is checked out, so nothing of it is run."""

from __future__ import annotations

import os
import re
from pathlib import Path

from analyzer.fetch import archives, hosts, programs
from analyzer.fetch.job import Job
from analyzer.fetch.limits import Exceeded, FetchError
from analyzer.model.remotes import GitFolder

_REF = re.compile(r"\w[\w./+@=-]*", re.ASCII)
_SETTINGS = (f"core.hooksPath={os.devnull}", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false")
_VARIABLES = {"GIT_ALLOW_PROTOCOL": "https:http:ssh:git", "GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}
# In a hook, these would point git at the user's own repository.
_LOCATING = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|\w*OBJECT_DIRECTOR\w+|(SHALLOW|GRAFT)_FILE)"
)
# These outrank the commit's own attributes, which could run a filter or keep files out of the archive.
_ATTRIBUTES = "* -filter -export-ignore -export-subst -ident -text -working-tree-encoding\n"


def download(remote: GitFolder, folder: Path, job: Job) -> None:
    address, ref = hosts.address_of(remote), remote.ref or "HEAD"
    if not _REF.fullmatch(ref):
        raise FetchError("its ref is no name of a branch, tag or commit")
    job.hosts.contact(address.host)
    clone, archive = job.scratch / "clone", job.scratch / "commit.tar"
    environment = {name: value for name, value in os.environ.items() if not _LOCATING.fullmatch(name)} | _VARIABLES
    settings = [*_SETTINGS, *(["http.followRedirects=false"] if job.hosts.are_limited else [])]
    options = [f"--git-dir={clone}", *(word for setting in settings for word in ("-c", setting))]

    def git(*arguments: str) -> None:
        programs.run(
            ["git", *options, *arguments], job, environment, login=address.login if address.scheme != "ssh" else ""
        )

    git("init", "--quiet", "--bare", "--template=")
    (clone / "info").mkdir(exist_ok=True)
    (clone / "info" / "attributes").write_text(_ATTRIBUTES)
    fetch, commit = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules"), "FETCH_HEAD"
    try:
        git(*fetch, "--depth=1", "--", remote.url, ref)
    except Exceeded:
        raise
    except FetchError:
        # A server of static files has no shallow fetch, and a commit can often be had only with its branch.
        if re.fullmatch("[0-9a-f]{4,64}", ref):
            git(*fetch, "--", remote.url, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            commit = ref
        else:
            git(*fetch, "--", remote.url, ref)
    git("archive", "--format=tar", f"--output={archive}", commit)
    archives.unpack(archive, folder, job)
