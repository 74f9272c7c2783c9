"""The settings of several repositories as those of one scan."""

from __future__ import annotations

from collections.abc import Sequence

from analyzer.config import additions
from analyzer.config.settings import Settings
from analyzer.model.options import Options
from analyzer.model.policy import Policy
from analyzer.model.rules import Rule
from analyzer.model.structs import replace


def combine(each: Sequence[Settings]) -> Settings:
    """A path may cross repositories, so none of them can weaken a rule for the others: the strictest setting holds."""
    rules: dict[str, Rule] = {}
    for settings in each:
        for rule in settings.rules:
            if rule.info.id not in rules or rule.info.severity > rules[rule.info.id].info.severity:
                rules[rule.info.id] = rule
    return replace(
        each[0],
        rules=tuple(rules.values()),
        zones=tuple(zone for settings in each for zone in settings.zones),
        excluded=lambda path: any(settings.excluded(path) for settings in each),
        options=Options(tuple(choice for settings in each for choice in settings.options.choices)),
        catalog=additions.merged(*(settings.catalog for settings in each)),
        policy=Policy(
            tuple(suppression for settings in each for suppression in settings.policy.suppressions),
            tuple(intended for settings in each for intended in settings.policy.intended),
            tuple(statement for settings in each for statement in settings.policy.statements),
        ),
        disabled=tuple(id for id in each[0].disabled if id not in rules),
        allow_no_sandbox=all(settings.allow_no_sandbox for settings in each),
        blind_spots=tuple(acceptance for settings in each for acceptance in settings.blind_spots),
    )
