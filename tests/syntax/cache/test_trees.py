import dataclasses
import marshal
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import analyzer
from analyzer.files.tree import WorkTree
from analyzer.files.workspace import Workspace
from analyzer.loader import ahead
from analyzer.report import json_report
from analyzer.syntax import yaml_tree
from analyzer.syntax.cache import own, packing, store, trees, workers
from analyzer.syntax.hcl import native
from tests.support.scans import FIXTURES

PADDING = "# a file must be this long to be worth caching\n" * 30
HCL = r"""
resource "aws_db_instance" "orders" {
  password = "wombat-sesame"
  pin      = 731942685
  ratio    = 0.5
  escaped  = "quokka\n\"numbat\"\t$${x}"
  script   = <<-END
    export KEY=bilby-${var.x[0].y}
      %{ for a in b }${a}%{ endfor }
  END
  rest     = { null = !true ? [for k, v in a.*.b : -v if k] : f(x...) }
}
"""
YAML = """
base: &base {password: wombat-sesame, pin: 731942685, yes: on}
merged:
  <<: *base
  escaped: "quokka\\n\\"numbat\\""
  script: >
    export
    KEY=bilby
"""
SECRETS = ["wombat", "731942685", "quokka", "numbat", "bilby"]
READERS = [(native.parse, HCL + PADDING), (yaml_tree.parse, YAML + PADDING)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "sandpath"


def entries(folder):
    return [path for path in folder.iterdir() if not path.name.startswith("own-")]


def shape(tree):
    if dataclasses.is_dataclass(tree):
        return type(tree), [shape(getattr(tree, each.name)) for each in dataclasses.fields(tree)]
    if isinstance(tree, dict):
        return shape(list(tree.items()))
    return type(tree), [shape(each) for each in tree] if isinstance(tree, list | tuple) else tree


def cached(parse, text, file="file"):
    with trees.enabled():
        return shape(parse(text, file))


@pytest.mark.parametrize(("parse", "text"), READERS)
def test_a_tree_comes_back_whole_under_any_name_without_being_parsed(parse, text, monkeypatch):
    expected = shape(parse(text, "moved"))
    cached(parse, text)
    monkeypatch.delattr(native, "Scanner")
    monkeypatch.delattr(yaml_tree, "_Builder")
    assert cached(parse, text, "moved") == expected


def test_every_fixture_comes_back_whole():
    for path in [*FIXTURES.rglob("*.tf"), *FIXTURES.glob("*/leaky/**/*.yaml")]:
        parse, text = native.parse if path.suffix == ".tf" else yaml_tree.parse, path.read_text("utf-8") + PADDING
        assert cached(parse, text) == cached(parse, text) == shape(parse(text, "file")), path


@pytest.mark.parametrize(("parse", "text"), READERS)
def test_an_entry_holds_no_text_or_number_of_the_file(parse, text, folder):
    cached(parse, text)
    (entry,) = entries(folder)
    forms = [*(secret.encode() for secret in SECRETS), b"password", (731942685).to_bytes(4, "little")]
    assert [form for form in forms if form in entry.read_bytes()] == []


def test_a_value_that_the_file_does_not_spell_is_not_kept(folder):
    text = 'a = "\\u00e9"\n' + PADDING
    assert cached(native.parse, text) == shape(native.parse(text, "file"))
    assert entries(folder) == []


def test_dialects_are_kept_apart():
    with trees.enabled():
        found = [
            yaml_tree.parse("on\n" + PADDING, "f", each)[0].value for each in (yaml_tree.YAML_12, yaml_tree.KUBECTL)
        ]
    assert found == ["on", True]


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:40] + b"\xff" + data[41:]]
)
def test_a_damaged_entry_is_written_anew(damage, folder):
    expected = cached(*READERS[1])
    (entry,) = entries(folder)
    whole = entry.read_bytes()
    entry.write_bytes(damage(whole))
    assert cached(*READERS[1]) == expected
    assert len(entry.read_bytes()) == len(whole)


def test_an_entry_that_cannot_be_replaced_changes_nothing(folder):
    expected = cached(*READERS[1])
    (entry,) = entries(folder)
    entry.unlink()
    entry.mkdir()
    assert cached(*READERS[1]) == expected
    assert entries(folder) == [entry]


def test_an_entry_can_make_nothing_but_a_tree():
    with pytest.raises(pickle.UnpicklingError):
        packing.unpack(marshal.dumps(([], pickle.dumps(os.getcwd))), (), "", "file")


def test_the_entries_used_longest_ago_go_first(folder, monkeypatch):
    monkeypatch.setattr(store, "MOST_BYTES", 4 * 4096)
    kept = store.Store(store.folder())
    for age, name in enumerate(["not an entry", *(letter * 64 for letter in "abcde")]):
        kept.put(name, b"data")
        os.utime(folder / name, (age, age))
    assert kept.get("a" * 64) == b"data"
    kept.trim()
    assert sorted(path.name[0] for path in folder.iterdir()) == ["a", "d", "e", "n"]


@pytest.mark.parametrize("link", ["repo/.cache", "repo/.cache/sandpath"])
def test_a_link_in_the_scanned_tree_does_not_choose_the_folder(repo, tmp_path, monkeypatch, link):
    (tmp_path / "documents").mkdir(mode=0o700)
    (tmp_path / link).parent.mkdir(exist_ok=True)
    (tmp_path / link).symlink_to(tmp_path / "documents")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "repo" / ".cache"))
    assert store.folder() is None


@pytest.mark.parametrize("text", ["[" + "1, " * 600 + "]", "a: >\n" + "  b c d e\n" * 200], ids=["values", "words"])
def test_a_tree_that_is_costly_to_pack_is_not_kept(text, folder, monkeypatch):
    monkeypatch.setattr(packing, "_MOST_STRINGS", 1000)
    assert cached(yaml_tree.parse, text) == shape(yaml_tree.parse(text, "file"))
    assert entries(folder) == []


def test_workers_are_given_a_bounded_amount_of_what_can_be_kept(repo, monkeypatch):
    repo({"a.tf": "a = 1\n"} | {f"{name}.tf": PADDING for name in "bcd"})
    monkeypatch.setattr(ahead, "_MOST_READ", 2 * len(PADDING) + 100)
    assert [job.args[1] for job in ahead.jobs(Workspace(WorkTree(Path.cwd())))] == ["b.tf", "c.tf"]


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked on Linux only")
def test_only_a_worker_that_still_runs_is_killed(monkeypatch):
    (worker,) = workers.start([], 1)
    os.waitpid(worker, 0)
    killed = []
    monkeypatch.setattr(os, "kill", lambda *given: killed.append(given))
    workers.stop([worker])
    assert killed == []


def test_a_scan_that_adds_much_trims_the_cache(folder, monkeypatch):
    monkeypatch.setattr(store, "MOST_BYTES", 0)
    monkeypatch.setattr(trees, "_TRIM_EVERY", len(YAML))
    cached(*READERS[1])
    assert entries(folder) == []


@pytest.mark.parametrize("place", ["repo/.cache", "other/.cache", "a-file/cache", "shared"])
def test_no_cache_is_used_where_others_could_write_or_where_it_cannot_be_made(repo, tmp_path, monkeypatch, place):
    (tmp_path / "other" / ".git").mkdir(parents=True)
    (tmp_path / "shared" / "sandpath").mkdir(parents=True)
    (tmp_path / "shared" / "sandpath").chmod(0o777)
    (tmp_path / "a-file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / place))
    assert store.folder() is None
    assert cached(*READERS[1]) == shape(yaml_tree.parse(READERS[1][1], "file"))


def test_our_own_tables_are_loaded_again_when_their_source_changes(tmp_path):
    source = tmp_path / "table"
    source.write_text("one")
    assert [own.loaded([source], source.read_text), own.loaded([source], list)] == ["one", "one"]
    source.write_text("three")
    assert own.loaded([source], source.read_text) == "three"


def test_concurrent_scans_agree_with_one_that_has_no_cache(repo, folder):
    demo = FIXTURES / "demo" / "leaky"
    repo({str(path.relative_to(demo)): path.read_text("utf-8") + PADDING for path in demo.rglob("*.*")})
    command = [sys.executable, "-m", "analyzer", "scan", "--format=json"]
    environment = os.environ | {"PYTHONPATH": str(Path(FIXTURES).parent)}
    plain = subprocess.run([*command, "--no-cache"], capture_output=True, env=environment)
    assert (plain.returncode, entries(folder)) == (1, [])
    for _ in ("writing", "reading"):
        running = [subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) for _ in range(3)]
        assert {each.communicate()[0] for each in running} == {plain.stdout}
    assert len(entries(folder)) == len(list(demo.rglob("*.*")))


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked on Linux only")
def test_workers_parse_what_is_left_and_change_no_result(repo, monkeypatch):
    demo = FIXTURES / "demo" / "leaky"
    files = {str(path.relative_to(demo)): path.read_text("utf-8") + PADDING for path in demo.rglob("*.*")}
    repo(files | {"z/broken.tf": "a = {" + PADDING})
    expected = json_report.render_scan(analyzer.scan())
    start, pack, packed_here = workers.start, packing.pack, []

    def start_and_wait(jobs, count):
        started = start(jobs, count)
        for worker in started:
            os.waitid(os.P_PID, worker, os.WEXITED | os.WNOWAIT)
        return started

    monkeypatch.setattr(trees, "_WORTH_WORKERS", 0)
    monkeypatch.setattr(workers, "spare_cores", lambda: 2)
    monkeypatch.setattr(workers, "start", start_and_wait)
    monkeypatch.setattr(packing, "pack", lambda *given: packed_here.append(1) or pack(*given))
    with trees.enabled():
        assert json_report.render_scan(analyzer.scan()) == expected
    assert len(packed_here) == 1 < len(files)
