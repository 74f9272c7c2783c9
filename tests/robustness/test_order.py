"""The order of files, documents, blocks and keys changes nothing."""

import json
import random
import re
from pathlib import PurePosixPath

import pytest
import yaml

from tests.robustness.repositories import SAMPLES, load
from tests.support.scans import FIXTURES

LEAKY = [pytest.param(each, id=each.parent.name) for each in sorted(FIXTURES.glob("*/leaky"))]
_BLOCK_START = re.compile(r'^(?=(?:resource|data|variable|locals|module|output|provider) [{"])', re.MULTILINE)


def shuffled(items, dice):
    return dice.sample(list(items), len(items))


def reordered(data, dice):
    if isinstance(data, dict):
        return {key: reordered(data[key], dice) for key in shuffled(data, dice)}
    return [reordered(each, dice) for each in data] if isinstance(data, list) else data


def rearranged(files, dice):
    """Terraform's blocks, and the documents of plain manifests, are also dealt out to new files."""
    are_named = any(name.endswith(("kustomization.yaml", "Chart.yaml")) for name in files)
    result = {}
    for name, text in shuffled(files.items(), dice):
        parts, path = [], PurePosixPath(name)
        if path.suffix == ".tf":
            parts = [part + "\n" for part in _BLOCK_START.split(text)]
        elif path.suffix == ".json":
            text = json.dumps(reordered(json.loads(text), dice), indent=1)
        elif path.suffix == ".yaml" and "{{" not in text:
            documents = shuffled(list(yaml.safe_load_all(text)), dice)
            dumped = ["---\n" + yaml.safe_dump(reordered(each, dice), sort_keys=False) for each in documents]
            text, parts = "".join(dumped), dumped if "apiVersion" in text and not are_named else []
        for part in shuffled(parts, dice):
            new = str(path.with_stem(f"part-{dice.randrange(3)}"))
            result[new] = result.get(new, "") + part
        if not parts:
            result[name] = text
    return result


def account(result):
    findings = [
        (each.fingerprint, each.severity, each.message, [(p.target.id, p.access, p.certain) for p in each.paths])
        for each in result.findings
    ]
    return sorted(findings), sorted(each.id for each in result.sandboxes), result.complete


@pytest.mark.parametrize("sample", [*SAMPLES, *LEAKY, pytest.param(FIXTURES / "demo", id="demo")])
def test_order_changes_no_finding(scan, sample):
    files = load(sample)
    expected = account(scan(files))
    assert expected[0]
    for seed in range(3):
        assert account(scan(rearranged(files, random.Random(seed)))) == expected, seed
