"""One run of `fetch`: reads the files, downloads what they name, and reads again for what the downloads name."""

from __future__ import annotations

import re
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from analyzer.fetch import charts, hosts, limits, modules, repositories
from analyzer.fetch.hosts import HostRefused, Hosts
from analyzer.fetch.job import Job
from analyzer.fetch.limits import Deadline, FetchError
from analyzer.files import git_history, git_trees
from analyzer.files.downloads import Downloads
from analyzer.files.store import Store, entry_name
from analyzer.loader.repository import open_repository
from analyzer.loader.request import Request
from analyzer.loader.roots import work_tree_of
from analyzer.model.diagnostics import UsageError
from analyzer.model.remotes import Fetched, FetchOptions, GitFolder, Outcome, RegistryModule, Remote
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.pipeline import FORMATS, read_facts

# An exact version, a tag that is spelled as one, a commit or a digest.
_PINNED = re.compile(r"=? *v?[0-9]+\.[0-9]+\.[0-9]+([-+][\w.+-]+)?|[0-9a-f]{40,64}|sha256:[0-9a-f]{64}")


def fetch(request: Request, options: FetchOptions, announce: Callable[[str], None]) -> Iterator[Fetched]:
    """The outcome for each source, as soon as it is known. `announce` is told each host before it is contacted."""
    if request.reads_standard_input:
        raise UsageError("`fetch` reads files, not standard input")
    with ExitStack() as stack:
        requests, allowed = [request], list(options.allowed_hosts) or None
        if options.hosts_of is not None:
            base = _base(request, options.hosts_of, stack)
            requests.append(base)  # the scan of a change reads its downloads too
            allowed = [*options.allowed_hosts, *_named_hosts(base)]
        shared = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sandpath-")))
        run = _Run(options, Hosts(allowed, announce), shared, refresh=request.no_cache)
        yield from run.rounds([replace(side, no_cache=False) for side in requests])


def _base(request: Request, ref: str, stack: ExitStack) -> Request:
    """The request, to be read from the merge base with a ref."""
    if not ref:
        raise UsageError("the ref of --hosts-of is empty")
    root = work_tree_of(request)
    entries = git_trees.commit_entries(root, git_history.merge_base(root, ref))
    objects = stack.enter_context(closing(git_trees.Objects(root)))
    return replace(request, view=partial(git_trees.Snapshot, entries=entries, objects=objects), lenient=True)


def _named_hosts(base: Request) -> Iterator[str]:
    """The hosts of the sources that the committed files name themselves."""
    for remote in _wanted(replace(base, no_cache=True, tracked_only=True)):
        with suppress(FetchError):
            yield hosts.address_of(remote).host


def _wanted(request: Request) -> dict[Remote, list[Span]]:
    repository = open_repository(request, FORMATS)
    read_facts(repository)
    return repository.workspace.downloads.wanted


class _Run:
    def __init__(self, options: FetchOptions, hosts: Hosts, shared: Path, refresh: bool) -> None:
        self._options, self._hosts, self._shared, self._refresh = options, hosts, shared, refresh
        self._store = Store.of_user()
        self._end = time.monotonic() + limits.RUN_SECONDS
        self._seen: set[Remote] = set()
        self._outcomes: dict[str, Outcome] = {}
        self._attempts = 0

    def rounds(self, requests: Sequence[Request]) -> Iterator[Fetched]:
        for depth in range(limits.DEPTH + 1):
            attempts = self._attempts
            for remote, spans in [entry for request in requests for entry in _wanted(request).items()]:
                if remote not in self._seen:
                    self._seen.add(remote)
                    yield from self._settle(remote, spans[0], depth)
            if self._attempts == attempts:
                return

    def _settle(self, remote: Remote, span: Span, depth: int) -> Iterator[Fetched]:
        """Several folders of one package share its download, which is made and reported once."""
        name = entry_name(remote)
        if name not in self._outcomes:
            fetched = self._fetch(remote, span, depth)
            self._outcomes[name] = fetched.outcome
            yield fetched
        if self._outcomes[name] is not Outcome.FAILED and Downloads(self._store).folder(remote, span) is None:
            yield Fetched(remote, span, Outcome.FAILED, "the download lacks the folder that is named here")

    def _fetch(self, remote: Remote, span: Span, depth: int) -> Fetched:
        is_stored = self._store.find(remote) is not None
        version = remote.ref if isinstance(remote, GitFolder) else remote.version
        if is_stored and not self._refresh and _PINNED.fullmatch(version):
            return Fetched(remote, span, Outcome.CACHED)
        try:
            self._download(remote, self._deadline(depth))
        except (FetchError, OSError) as error:
            if is_stored and isinstance(error, HostRefused):
                return Fetched(remote, span, Outcome.CACHED)
            reason = str(error) if isinstance(error, FetchError) else f"it cannot be stored: {error.strerror}"
            return Fetched(remote, span, Outcome.FAILED, reason + ("; the earlier download stays" if is_stored else ""))
        return Fetched(remote, span, Outcome.DOWNLOADED)

    def _deadline(self, depth: int) -> Deadline:
        """The time for one more download. Raises `FetchError` if the run has reached a limit."""
        left = self._end - time.monotonic()
        if depth >= limits.DEPTH:
            raise FetchError(f"downloads name each other more than {limits.DEPTH} deep")
        if left <= 0 or self._attempts >= limits.RUN_DOWNLOADS:
            raise FetchError(f"one run is limited to {limits.RUN_DOWNLOADS} downloads and {limits.RUN_SECONDS} s")
        self._attempts += 1
        return Deadline(min(self._options.seconds, left))

    def _download(self, remote: Remote, deadline: Deadline) -> None:
        with self._store.adding(remote) as entry:
            job = Job(self._hosts, deadline, scratch=entry.scratch, shared=self._shared)
            if isinstance(remote, GitFolder):
                repositories.download(remote, entry.files, job)
            elif isinstance(remote, RegistryModule):
                entry.start = modules.download(remote, entry.files, job)
            else:
                charts.download(remote, entry.files, job)
