"""Terraform and OpenTofu: finds root modules and evaluates them to facts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from analyzer.catalog import Catalog
from analyzer.formats import Format, Part
from analyzer.formats.terraform import entries, roots
from analyzer.formats.terraform.entries import TerraformChoice
from analyzer.formats.terraform.plan.discovery import find_plans
from analyzer.formats.terraform.roots import Applied
from analyzer.model.facts import Facts
from analyzer.model.facts.terraform import Root

_ENDINGS = (".tf", ".tf.json", ".tofu", ".tofu.json", "terragrunt.hcl", "terragrunt.stack.hcl", ".hcl.json")


def _read(parts: Sequence[Part], catalog: Catalog, facts: Facts) -> Iterator[Applied | Root]:
    if any(map(_has_roots, parts)):
        for applied in roots.read_all([(part.workspace, part.options) for part in parts], catalog):
            yield applied
            yield applied.root


def _has_roots(part: Part) -> bool:
    workspace = part.workspace
    return bool(part.options.chosen(TerraformChoice) or workspace.candidates(*_ENDINGS) or find_plans(workspace))


FORMAT = Format(_read, entries.TYPES)
