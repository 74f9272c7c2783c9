"""Runs `helm template` on a copy of a chart: with no environment, plugins or cluster, and under limits."""

from __future__ import annotations

import contextlib
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from analyzer.catalog.manifests import ManifestsTable
from analyzer.files.encoding import decode
from analyzer.formats.kubernetes.helm.chart import Chart, HelmUnavailable, Unrenderable
from analyzer.formats.kubernetes.reader import Reader
from analyzer.model.spans import Span
from analyzer.syntax import limits

if sys.platform != "win32":
    import resource

SECONDS = 60
MEMORY_BYTES = 1024**3
# Processor time for a chart, by how many before it have used theirs up. After the last, no more are tried.
CPU_SECONDS = (5, 1)

_KILLED = 9  # the signal for a process that has used up its time
_PLACE = re.compile(r"([\w.-]+/(?:charts/[\w.-]+/)*templates/[^\s:()\"]+)(?::([0-9]{1,9}))?")


def find() -> str:
    program = shutil.which("helm")
    # A relative entry of PATH would be looked up in the scanned repository.
    if program is None or not Path(program).is_absolute():
        raise HelmUnavailable("helm is not on PATH")
    return program


def template(
    chart: Chart, files: Iterable[tuple[str, bytes]], values: bytes, release: str, namespace: str, reader: Reader
) -> str:
    if reader.slow_charts >= len(CPU_SECONDS):
        raise Unrenderable("helm did not finish with several others")
    table = reader.catalog.read(ManifestsTable)
    options = [f"--namespace={namespace}", f"--kube-version={table.kubernetes_versions[0]}", "--values=values.json"]
    command = [find(), "template", *options, "--", release, "./chart"]
    try:
        with tempfile.TemporaryDirectory(prefix="sandpath-") as temporary:
            home = Path(temporary)
            for name, data in (("values.json", values), *((f"chart/{name}", data) for name, data in files)):
                (home / name).parent.mkdir(parents=True, exist_ok=True)
                (home / name).write_bytes(data)
            succeeded, output = _run(command, home, CPU_SECONDS[reader.slow_charts])
    except subprocess.TimeoutExpired as expired:
        reader.slow_charts += 1
        raise Unrenderable(f"helm did not finish in {expired.timeout:g} s") from None
    except OSError as error:
        raise HelmUnavailable(f"helm could not be run ({error.strerror})") from None
    except ValueError:
        raise Unrenderable("helm could not be run (a name is not valid)") from None
    if succeeded:
        return output
    # helm's own words may quote a value, so only the sort of error and its place are passed on.
    reasons = (row.means for row in table.helm_errors if row.says in output)
    raise Unrenderable(next(reasons, "`helm template` fails"), _place(output, chart))


def _run(command: list[str], home: Path, seconds: int) -> tuple[bool, str]:
    folders = ("HOME", "USERPROFILE", "TMPDIR", "HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "HELM_PLUGINS")
    (home / "empty").mkdir()
    environment = dict.fromkeys(folders, str(home / "empty"))
    environment |= {"KUBECONFIG": str(home / "empty" / "none"), "HELM_NO_PLUGINS": "1", "TZ": "UTC", "GOMAXPROCS": "2"}
    with (home / "output").open("w+b") as output, (home / "errors").open("w+b") as errors:
        done = subprocess.run(
            command,
            cwd=home,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            timeout=SECONDS,
            preexec_fn=None if sys.platform == "win32" else partial(_set_limits, seconds),
        )
        if done.returncode == -_KILLED:
            raise subprocess.TimeoutExpired(command, seconds)
        # helm does not notice that its output was cut short.
        if output.tell() >= limits.FILE_BYTES:
            raise Unrenderable(f"its output is larger than the limit of {limits.FILE_BYTES >> 20} MiB")
        result = errors if done.returncode else output
        result.seek(0)
        return done.returncode == 0, decode(result.read(limits.FILE_BYTES))


def _set_limits(seconds: int) -> None:
    caps = {"RLIMIT_DATA": MEMORY_BYTES, "RLIMIT_FSIZE": limits.FILE_BYTES, "RLIMIT_CORE": 0, "RLIMIT_CPU": seconds}
    for name, most in caps.items():
        with contextlib.suppress(ValueError):  # the limit is lower already
            resource.setrlimit(getattr(resource, name), (most, most))


def _place(errors: str, chart: Chart) -> Span | None:
    match = _PLACE.search(errors[:10_000])
    if match is None:
        return None
    file = chart.template(match[1])
    line = int(match[2] or 1)
    return Span(file.path, line if not file.packed and 0 < line <= len(file.data.splitlines()) else 1)
