"""Every reader gives the same result for a file however people save it."""

import re
import sys

import pytest

import analyzer
from analyzer.model.diagnostics import Level, UsageError
from analyzer.report.json_report import render_scan
from tests.robustness.repositories import BASELINE, SAMPLES, gist, load
from tests.support.checkout import PROJECT, run

PROSE = "Größe, año, façade"
YAML = (".yaml",)
TAKES_TABS = (".tf", ".tfvars", ".hcl", ".json", ".conf", ".tftpl")
TAKES_COMMENTS = (".yaml", ".tf", ".tfvars", ".hcl", ".env", ".conf")


def windows(text):
    return text.replace("\n", "\r\n")


def commented(name, text, comment):
    return f"{text}# {comment}\n" if name.endswith(TAKES_COMMENTS) else text


def tabbed(name, text):
    if name.endswith(TAKES_TABS):
        text = re.sub(r"(?m)^(  )+", lambda found: "\t" * (len(found[0]) // 2), text)
        return text.replace(" ", "\t") if name.endswith(".conf") else re.sub(r" += ", "\t=\t", text)
    return re.sub(r"(?m)^( *\w+): (?=[\w\[{])", "\\1:\t", text) if name.endswith(YAML) else text


SAVED = {
    "CRLF": lambda _, text: windows(text),
    "a byte-order mark": lambda _, text: text.encode("utf-8-sig"),
    "UTF-16 from PowerShell": lambda _, text: ("\ufeff" + windows(text)).encode("utf-16-le"),
    "big-endian UTF-16": lambda _, text: ("\ufeff" + text).encode("utf-16-be"),
    "Windows-1252": lambda name, text: commented(name, text, PROSE).encode("cp1252"),
    "other scripts": lambda name, text: commented(name, text, f"{PROSE}, песочница, 沙箱, صندوق, 🏖"),
    "no last line end": lambda _, text: text.rstrip("\n"),
    "blank lines at the end": lambda name, text: text + "\n  \n\n" * (not name.endswith(".txt")),
    "tabs": tabbed,
}


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_sample_is_read_whole_and_has_findings(scan, sample):
    files = load(sample)
    result = scan(files)
    assert result.findings and not result.diagnostics
    unread = {name for name in files if name not in result.coverage.files}
    assert all(name.startswith(("sandpath.", "security/", "legacy/")) for name in unread), unread


def test_the_policy_sample_uses_its_rule_catalog_exception_and_baseline(scan):
    result = scan(load("policy"))
    rules = {each.rule.id for each in result.findings}
    assert "mail-relay" in rules
    assert not rules & {"network-path", "open-egress"}


@pytest.mark.parametrize("sample", SAMPLES)
def test_how_files_are_saved_changes_no_byte_of_the_report(scan, sample):
    files = load(sample)
    expected = render_scan(scan(files))
    for form, save in SAVED.items():
        assert render_scan(scan({name: save(name, text) for name, text in files.items()})) == expected, form


@pytest.mark.parametrize("sample", SAMPLES)
def test_each_file_in_utf_16_with_no_mark_is_an_error_that_says_what_to_do(scan, sample):
    files = load(sample)
    for name, text in files.items():
        if name.startswith("legacy/"):  # excluded by the configuration
            continue
        message = f"{name}` holds NUL characters, as UTF-16 does that is damaged or has no byte-order mark; save it as"
        saved = files | {name: text.encode("utf-16-le")}
        if name.startswith(("sandpath.", "security/")) or name.endswith(BASELINE):
            with pytest.raises(UsageError, match=re.escape(f"{message} UTF-8")):
                scan(saved)
        elif not name.endswith(".txt"):  # a secret's file may be binary
            errors = [error.message for error in scan(saved).diagnostics if error.level is Level.ERROR]
            assert f"`{message} UTF-8" in errors, name


@pytest.mark.parametrize("sample", SAMPLES)
def test_empty_documents_and_files(scan, sample):
    files = load(sample)
    padded = {
        name: f"---\n# nothing\n---\n{text}---\n" if name.endswith(YAML) else text for name, text in files.items()
    }
    folders = {name.rpartition("/")[0] or "." for name in files if not name.startswith("security/")}
    empty = {f"{folder}/empty.{ending}": "" for folder in folders for ending in ("yaml", "json", "auto.tfvars")}
    assert gist(scan(padded | empty)) == gist(scan(files))


@pytest.mark.parametrize("sample", SAMPLES)
def test_spaces_and_accents_in_folder_names(enter, sample):
    files, folder = load(sample), "My Projects/café 沙箱 (old) [1]"
    files.pop(BASELINE, None)
    enter(files)
    expected = analyzer.scan()
    enter({f"{folder}/{name}": text for name, text in files.items()})
    result = analyzer.scan(folder)
    assert repr(sorted(gist(result)[0])).replace(f"{folder}/", "") == repr(sorted(gist(expected)[0]))
    assert not result.diagnostics
    assert all(each.span.file.startswith(folder) for each in result.findings)


@pytest.mark.parametrize("sample", ["compose", "terraform", "terragrunt", "plan", "manifests", "kustomize"])
def test_values_and_names_in_other_scripts(scan, sample):
    def translated(text):
        return text.replace("orders-Zq81", "пароль-密码-Zq81").replace(
            "agent", "agént" if ".tf" in str(files) else "agent"
        )

    files = load(sample)
    found, *rest = gist(scan({name: translated(text) for name, text in files.items()}))
    expected, *expected_rest = gist(scan(files))
    assert (repr(sorted(found)).replace("agént", "agent"), rest) == (repr(sorted(expected)), expected_rest)


@pytest.mark.parametrize("spelling", ["export {}={}", '{}="{}"', "{}='{}'", "export\t{}='{}' # note", "  {} = {} "])
def test_export_and_quotes_in_env_files(scan, spelling):
    def respelt(text):
        return re.sub(
            r"""(?m)^(?:export )?(\w+)=["']?(.*?)["']?$""", lambda found: spelling.format(*found.groups()), text
        )

    files = load("compose")
    changed = {name: respelt(text) for name, text in files.items() if name.endswith(".env")}
    assert render_scan(scan(files | changed)) == render_scan(scan(files))


@pytest.mark.parametrize(
    ("first", "second", "rule"),
    [
        (r"C:\Users\me\data:/data", "c:/Users/me/data:/in", "shared-mount"),
        (r"C:\data:C:\data", r"C:\data\orders:D:\in", "shared-mount"),
        (r".\data:/data", "./data:/in", "shared-mount"),
        (r"C:\data:/data", r"D:\data:/in", None),
        (r"\\.\pipe\docker_engine:\\.\pipe\docker_engine", "./a:/a", "host-escape"),
        ("//./pipe/docker_engine://./pipe/docker_engine", "./a:/a", "host-escape"),
        ("//var/run/docker.sock:/var/run/docker.sock", "./a:/a", "host-escape"),
        (r"{type: npipe, source: \\.\pipe\docker_engine, target: \\.\pipe\engine}", "./a:/a", "host-escape"),
        (r"\\.\pipe\printer:\\.\pipe\printer", "./a:/a", None),
    ],
)
def test_drive_letters_and_named_pipes(scan, first, second, rule):
    service = "  {0}:\n    image: a\n    network_mode: none\n    labels: [sandpath-zone={0}]\n    volumes:\n    - {1}\n"
    result = scan(
        {"compose.yaml": "services:\n" + service.format("sandbox", first) + service.format("production", second)}
    )
    assert {each.rule.id for each in result.findings if str(each.severity) != "low"} == {rule} - {None}
    assert not result.diagnostics


def test_any_locale_and_time_zone(enter):
    samples = ("compose", "kustomize", "manifests", "plan", "terraform", "terragrunt")
    files = {f"é-{each}/{name}": commented(name, text, PROSE) for each in samples for name, text in load(each).items()}
    root = enter(files | load("policy"))
    command = (sys.executable, "-m", "analyzer", "scan", "--format=json", f"--baseline={BASELINE}")
    reports = {
        run(*command, cwd=root, expect=1, PYTHONPATH=str(PROJECT), **variables)
        for variables in (
            {"LC_ALL": "C.UTF-8", "TZ": "UTC", "PYTHONHASHSEED": "1"},
            {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "TZ": "AAA-14", "PYTHONHASHSEED": "2"},
            {"LC_ALL": "tr_TR.ISO-8859-9", "PYTHONIOENCODING": "cp1252", "TZ": "AAA+12", "PYTHONHASHSEED": "3"},
        )
    }
    assert len(reports) == 1
    assert "é-compose/app/compose.yaml" in reports.pop()
