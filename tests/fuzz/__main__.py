"""Fuzzes one target with atheris. It goes on after a fault, and keeps one input for each place that fails."""

import argparse
import random
import sys
import time
import traceback
from pathlib import Path

import atheris

from tests.fuzz.mutations import mutate

_LONGEST_INPUT = 16_384
_SLOW_SECONDS = 10
# Traced code is several times slower, so a whole scan is guided only by the packages that its target is about.
_GUIDES = {
    "compose": ["analyzer.formats.compose", "analyzer.platforms.docker", "analyzer.link.proxies"],
    "kubernetes": ["analyzer.formats.kubernetes", "analyzer.platforms.kubernetes"],
    "terraform": ["analyzer.platforms.aws.iam", "analyzer.formats.terraform.plan", "analyzer.platforms.cloud.roles"],
    "configuration": ["analyzer.config", "analyzer.policy"],
}


def _mutate(data: bytes, most: int, seed: int) -> bytes:
    chance = random.Random(seed)
    if chance.random() < 0.25:
        return atheris.Mutate(data, most)
    return mutate(data.decode(errors="replace"), chance).encode()[:most]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("target")
    parser.add_argument("folder", type=Path, help="for the corpus and the faults")
    parser.add_argument("seeds", type=Path, nargs="*", help="further repositories to start from")
    parser.add_argument("--seconds", type=int, default=600)
    options = parser.parse_intermixed_args()
    # The hook stays in place, since much is imported only when it is needed.
    atheris.instrument_imports(include=_GUIDES.get(options.target, ["analyzer"])).__enter__()
    from tests.fuzz.targets import TARGETS, repositories

    if options.target not in TARGETS:
        parser.error(f"the targets are {', '.join(TARGETS)}")
    target, folder = TARGETS[options.target], options.folder.resolve() / options.target
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds([*repositories(), *options.seeds])):
        if len(seed) <= _LONGEST_INPUT:
            (folder / "corpus" / f"seed-{number}").write_bytes(seed)

    def run(data: bytes) -> None:
        started, modules = time.process_time(), len(sys.modules)
        try:
            target.run(data)
        except Exception as error:  # noqa: BLE001 - any is a fault
            frame = traceback.extract_tb(error.__traceback__)[-1]
            name = f"fault-{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}"
            (folder / name).write_bytes(data)
            (folder / f"{name}.txt").write_text("".join(traceback.format_exception(error)), errors="replace")
        if time.process_time() - started > _SLOW_SECONDS and modules == len(sys.modules):
            (folder / f"fault-slow-{len(data)}").write_bytes(data)

    flags = [f"-max_total_time={options.seconds}", f"-max_len={_LONGEST_INPUT}", f"-artifact_prefix={folder}/fault-"]
    flags += ["-timeout=300", "-report_slow_units=300", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], str(folder / "corpus"), *flags], run, custom_mutator=_mutate)
    atheris.Fuzz()


main()
