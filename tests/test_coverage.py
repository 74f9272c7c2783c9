import runpy
from pathlib import Path

import analyzer


def test_the_page_and_the_list_are_fresh():
    tool = runpy.run_path(str(Path(__file__).parent.parent / "tools" / "coverage_page.py"))
    for path, content in tool["files"]().items():
        assert path.read_text(encoding="utf-8") == content, "run tools/coverage_page.py"


def notes(repo, *types):
    repo({"main.tf": "".join(f'resource "{kind}" "r{at}" {{}}\n' for at, kind in enumerate(types))})
    return [each.message for each in analyzer.scan().diagnostics if "not modelled" in each.message]


def test_types_that_are_not_modelled_are_counted_in_one_note(repo):
    assert notes(repo, "acme_queue", "acme_bus", "acme_queue", "google_storage_bucket") == [
        "2 resource types are not modelled, so only what the arguments name is followed: "
        "`acme_queue` (2), `acme_bus` (1)"
    ]


def test_types_with_no_bearing_on_trust_are_not_counted(repo):
    assert notes(repo, "random_id", "azurerm_monitor_action_group", "aws_s3_bucket") == []
