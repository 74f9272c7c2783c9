"""Runs `helm template` on a copy of a chart: with no environment, plugins or cluster, and under limits."""

from __future__ import annotations

import contextlib
import posixpath
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from msgspec import Struct

from analyzer.files.encoding import decode
from analyzer.formats.kubernetes.helm.actions import Files
from analyzer.formats.kubernetes.helm.chart import HelmUnavailable, Unrenderable
from analyzer.formats.kubernetes.reader import Reader
from analyzer.model.structs import repr_without
from analyzer.syntax import limits

if sys.platform != "win32":
    import resource

SECONDS = 60
MEMORY_BYTES = 1024**3
# Processor time for a chart, by how many before it have used theirs up. After the last, no more are tried.
CPU_SECONDS = (5, 1)

_KILLED = 9  # the signal for a process that has used up its time


class Invocation(Struct, frozen=True, kw_only=True):
    """A release with its values as JSON, and the `version` and `apis` of the cluster that it is rendered for."""

    release: str
    namespace: str
    values: bytes
    version: str
    apis: tuple[str, ...]

    __repr__ = repr_without("values")


class HelmFailed(Exception):
    """Helm refuses a chart. Its `errors` may quote secrets."""

    def __init__(self, errors: str) -> None:
        super().__init__()
        self.errors = errors


def find() -> str:
    program = shutil.which("helm")
    # A relative entry of PATH would be looked up in the scanned repository.
    if program is None or not Path(program).is_absolute():
        raise HelmUnavailable("helm is not on PATH")
    return program


def template(files: Files, invocation: Invocation, reader: Reader) -> str:
    """What helm prints for a chart. Raises `HelmFailed` or `Unrenderable`."""
    with Rendering(files, invocation, reader) as rendering:
        return rendering.output()


class Rendering:
    """One run of helm. It starts with its `with` block, beside whatever that does, and does not outlive it."""

    def __init__(self, files: Files, invocation: Invocation, reader: Reader) -> None:
        self.files, self.invocation, self._reader = files, invocation, reader

    def __enter__(self) -> Rendering:
        if self._reader.slow_charts >= len(CPU_SECONDS):
            raise Unrenderable("helm did not finish with several others")
        self._seconds = CPU_SECONDS[self._reader.slow_charts]
        try:
            with contextlib.ExitStack() as stack:
                self._home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sandpath-")))
                _write_copy(self.files, self.invocation, self._home)
                self._process = stack.enter_context(_start(self.invocation, self._home, self._seconds))
                stack.callback(self._process.kill)
                self._clean_up = stack.pop_all()
        except OSError as error:
            raise HelmUnavailable(f"helm could not be run ({error.strerror})") from None
        except ValueError:
            raise Unrenderable("helm could not be run (a name is not valid)") from None
        return self

    def __exit__(self, *_: object) -> None:
        self._clean_up.close()

    def output(self) -> str:
        """Waits for what helm prints. Raises `HelmFailed` or `Unrenderable`."""
        try:
            status = self._process.wait(SECONDS)
        except subprocess.TimeoutExpired:
            raise self._too_slow(SECONDS) from None
        if status == -_KILLED:
            raise self._too_slow(self._seconds)
        # helm does not notice that its output was cut short.
        if (self._home / "output").stat().st_size >= limits.FILE_BYTES:
            raise Unrenderable(f"its output is larger than the limit of {limits.FILE_BYTES >> 20} MiB")
        if status:
            raise HelmFailed(decode((self._home / "errors").read_bytes()))
        return decode((self._home / "output").read_bytes())

    def _too_slow(self, seconds: float) -> Unrenderable:
        self._reader.slow_charts += 1
        return Unrenderable(f"helm did not finish in {seconds:g} s")


def _write_copy(files: Files, invocation: Invocation, home: Path) -> None:
    copy = {"values.json": invocation.values} | {f"chart/{name}": data for name, data in files.items()}
    for folder in {"empty", *map(posixpath.dirname, copy)}:
        (home / folder).mkdir(parents=True, exist_ok=True)
    for name, data in copy.items():
        (home / name).write_bytes(data)


def _start(invocation: Invocation, home: Path, seconds: int) -> subprocess.Popen[bytes]:
    options = [f"--namespace={invocation.namespace}", f"--kube-version={invocation.version}", "--values=values.json"]
    options.append(f"--api-versions={','.join(invocation.apis)}")
    folders = ("HOME", "USERPROFILE", "TMPDIR", "HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "HELM_PLUGINS")
    environment = dict.fromkeys(folders, str(home / "empty"))
    environment |= {"KUBECONFIG": str(home / "empty" / "none"), "HELM_NO_PLUGINS": "1", "TZ": "UTC"}
    # A rendering is short, so Go need not collect garbage until it has a good part of the memory that it may use.
    environment |= {"GOMAXPROCS": "1", "GOGC": "off", "GOMEMLIMIT": str(MEMORY_BYTES // 4)}
    with (home / "output").open("wb") as output, (home / "errors").open("wb") as errors:
        return subprocess.Popen(
            [find(), "template", *options, "--", invocation.release, "./chart"],
            cwd=home,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            preexec_fn=None if sys.platform == "win32" else partial(_set_limits, seconds),
        )


def _set_limits(seconds: int) -> None:
    caps = {"RLIMIT_DATA": MEMORY_BYTES, "RLIMIT_FSIZE": limits.FILE_BYTES, "RLIMIT_CORE": 0, "RLIMIT_CPU": seconds}
    for name, most in caps.items():
        with contextlib.suppress(ValueError):  # the limit is lower already
            resource.setrlimit(getattr(resource, name), (most, most))
