"""Shorthand for scanning one Compose project and comparing what comes out."""

from pathlib import Path

import yaml

import analyzer

FIXTURES = Path(__file__).parents[2] / "fixtures"
DB = {"image": "postgres:17", "environment": {"POSTGRES_PASSWORD": "orders-pw-93ab"}}
INTERNAL = {"internal": True}


def project(services, **sections):
    """A Compose file. A service with no image gets one."""
    filled = {name: {"image": "alpine", **service} for name, service in services.items()}
    return yaml.safe_dump({"services": filled, **sections}, sort_keys=False)


def gains(via=None, source="sandbox", **options):
    """{target: access} for what the source gets to. A possible gain ends in `?`, and one by way of a pivot in `+`."""
    result = analyzer.reach(sources=[source], **options)
    assert not result.unread(), result.diagnostics
    return {
        path.target.name: f"{path.access}{'' if path.certain else '?'}{'+' if path.pivots else ''}"
        for path in result.paths
        if via is None or path.via == via
    }


def leaks(result):
    """The findings of a scan, less those about the sandboxes' own settings, which tests/link/test_posture.py covers."""
    return [each for each in result.findings if not each.paths or each.paths[0].via != "posture"]


def findings(*paths, **options):
    """{(rule, severity, worst target)} of the leaks."""
    result = analyzer.scan(*paths, **options)
    assert not result.unread(), result.diagnostics
    return {(each.rule.id, str(each.severity), each.paths[0].target.name) for each in leaks(result)}


def blind_spots(result):
    return [each.message for each in result.diagnostics if each.level == "warning"]
