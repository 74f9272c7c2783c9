"""Times Sandpath, Trivy and Checkov in turn on copies of the same folders, as whole processes with no network."""

import argparse
import os
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

OURS = "Sandpath"
AIMS = {"Trivy": 3, "Checkov": 8}  # how many times faster than each peer
# Trivy asks the module registry whatever its flags say.
OFFLINE = ["unshare", "--net"] + (["--map-root-user"] if os.name == "posix" and os.geteuid() else [])


class Input(NamedTuple):
    folder: Path
    path: str
    sandbox: str


class Sample(NamedTuple):
    wall: float
    megabytes: float
    stopped: bool


def parse_input(argument: str) -> Input:
    place, _, sandbox = argument.partition("=")
    folder, _, path = place.partition(":")
    if not sandbox or not Path(folder, path).is_dir():
        raise argparse.ArgumentTypeError(f"{argument} is not FOLDER[:PATH]=SANDBOX with a folder that is there")
    return Input(Path(folder).resolve(), path or ".", sandbox)


def measure(command: list[str], folder: Path, cache: Path, patience: float) -> Sample:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            [*OFFLINE, *command],
            cwd=folder,
            env=environment | {"XDG_CACHE_HOME": str(cache)},
            stdout=subprocess.DEVNULL,
            stderr=log,
            start_new_session=True,
        )
        stopper = threading.Timer(patience, os.killpg, [process.pid, signal.SIGKILL])
        stopper.start()
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        stopper.cancel()
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        complaints = log.read().decode(errors="replace")
    stopped = wall >= patience
    if not stopped and (process.returncode not in (0, 1) or complaints.startswith("unshare") or "FATAL" in complaints):
        sys.exit(f"{shlex.join(command)} exited with {process.returncode} in {folder}\n{complaints}")
    return Sample(wall, usage.ru_maxrss * 1024 / 1e6, stopped)


def edit(folder: Path) -> None:
    """Add a comment, never seen before, to the largest file."""
    files = (path for path in folder.rglob("*") if path.suffix in (".tf", ".yaml", ".yml"))
    with max(files, key=lambda path: path.stat().st_size).open("a", encoding="utf-8") as file:
        file.write(f"\n# {time.time_ns()}\n")


def rounds(given: Input, options: argparse.Namespace, work: Path) -> Iterator[tuple[str, Sample]]:
    folder, cache = work / "input", work / "cache"
    shutil.copytree(given.folder, folder, copy_function=shutil.copyfile)
    quiet = ["--quiet", "--skip-check-update", "--skip-version-check", "--disable-telemetry"]
    commands = {
        OURS: [options.sandpath, "scan", given.path, "--sandbox", given.sandbox],
        "Trivy": [options.trivy, "config", *quiet, given.path],
        "Checkov": [options.checkov, "--directory", given.path, "--quiet", "--compact", "--skip-download"],
    }
    for number in range(options.runs + 1):
        edit(folder / given.path)
        for name, command in list(commands.items()):
            sample = measure(command, folder, cache, options.patience)
            if sample.stopped:
                del commands[name]
            if number or sample.stopped:  # the first round only warms the caches
                yield name, sample


def summary(samples: list[Sample]) -> Sample:
    walls, megabytes, stopped = zip(*samples, strict=True)
    return Sample(statistics.median(walls), max(megabytes), any(stopped))


def table(heads: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (heads, ["---"] * len(heads), *rows))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "inputs",
        nargs="+",
        type=parse_input,
        metavar="FOLDER[:PATH]=SANDBOX",
        help="a folder, the path in it that every program scans, and the selector of its sandbox",
    )
    parser.add_argument("--runs", type=int, default=5, help="measured rounds, after one that warms the caches")
    parser.add_argument("--patience", type=float, default=60, help="seconds after which a program is stopped for good")
    parser.add_argument("--sandpath", default=str(Path(sys.executable).with_name("sandpath")))
    parser.add_argument("--trivy", default="trivy")
    parser.add_argument("--checkov", default="checkov", help="from an environment of its own")
    options = parser.parse_args()
    for program in ("unshare", options.sandpath, options.trivy, options.checkov):
        if not shutil.which(program):
            parser.error(f"{program} is not installed")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    return options


def main() -> int:
    options = parse_arguments()
    columns = [OURS, *AIMS]
    figures, ratios, met = [], [], True
    for given in options.inputs:
        samples = defaultdict(list)
        with tempfile.TemporaryDirectory() as work:
            for name, sample in rounds(given, options, Path(work)):
                samples[name].append(sample)
        found = {name: summary(samples[name]) for name in columns}
        label = given.folder.parent.name if given.folder.name == "input" else given.folder.name
        over = {name: "over " if each.stopped else "" for name, each in found.items()}
        figures.append(
            [label, *(f"{over[key]}{each.wall:.2f} s, {each.megabytes:.0f} MB" for key, each in found.items())]
        )
        ratios.append([label])
        for peer, aim in AIMS.items():
            ratio = found[peer].wall / found[OURS].wall
            ratios[-1].append(f"{over[peer]}{ratio:.1f}")
            met &= ratio >= aim and found[OURS].megabytes < found[peer].megabytes
    aims = [f"{peer} (aim {aim})" for peer, aim in AIMS.items()]
    print(table(["input", *columns], figures), table(["times faster", *aims], ratios), sep="\n", end="")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
