import gc
import os
import textwrap
import uuid

import pytest
from hypothesis import settings

from analyzer.cli import commands
from tests.support.history import History
from tests.support.rounds import rounds

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=rounds(60))
settings.load_profile("quick")

# As in the command itself: looking for cycles after every 700 new objects is much of what a small scan costs.
gc.set_threshold(200_000, 50)


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since some tests only wait: for a probe's timeout, or for a server."""
    return os.cpu_count() + 1


def pytest_collection_modifyitems(items):
    """An idle worker takes over the last of another's tests, and would set up their costly fixtures again."""
    items.sort(key=lambda item: item.path.name not in ("test_install.py", "test_rewording.py"))


def pytest_collection_finish():
    """The modules and the collected tests live until the end, so no later search for cycles needs to visit them."""
    gc.freeze()


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    """Keeps the user's downloads out of a test, and a test's out of the user's cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "caches" / uuid.uuid4().hex))


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """Writes files, given as {path: text or bytes}, into an empty working directory, and returns that directory."""
    root = tmp_path / "repo"
    root.mkdir()
    monkeypatch.chdir(root)

    def write(files):
        for name, content in files.items():
            path = root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
        return root

    return write


@pytest.fixture
def history(repo, monkeypatch):
    for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"):
        monkeypatch.delenv(name, raising=False)
    return History(repo)


@pytest.fixture
def sandpath(capsys):
    """Runs a command in this process, checks its exit status, and returns its output, or else its errors."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            commands.run(arguments)
        out, err = capsys.readouterr()
        assert ended.value.code == status, err
        return out or err

    return run
