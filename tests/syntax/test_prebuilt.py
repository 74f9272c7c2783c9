import pytest

from analyzer import catalog
from analyzer.config import rules
from analyzer.model.structs import replace
from analyzer.syntax import prebuilt
from analyzer.syntax.hcl import grammar
from analyzer.syntax.prebuilt import Prebuilt


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(prebuilt, "FOLDER", tmp_path)
    return tmp_path


def test_a_built_table_serves_until_its_source_changes(folder):
    source, made = folder / "words.txt", []

    def make():
        made.append(source.read_text())
        return made[-1].split()

    table = Prebuilt("words", [source], make, list[str])
    source.write_text("a b")
    table.write(folder)
    assert table.load() == ["a", "b"]
    assert made == ["a b"]

    source.write_text("a c")
    before = set(folder.iterdir())
    assert table.load() == ["a", "c"]
    assert set(folder.iterdir()) == before


def test_json_loses_nothing_of_any_table(folder):
    for table in (grammar.prebuilt(), rules.prebuilt(), *map(catalog.prebuilt, catalog.table_names())):
        made = table.make()  # once, since Lark numbers the parser's states anew each time
        replace(table, make=lambda made=made: made).write(folder)
        assert table.load() == made, table.name
