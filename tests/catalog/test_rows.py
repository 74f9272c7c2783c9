import pkgutil
import re
from importlib import import_module

import msgspec
import pytest

import analyzer
from analyzer.catalog import Catalog, table_names
from analyzer.catalog.folders import FoldersTable
from analyzer.catalog.globs import CasedGlobs, Globs
from analyzer.catalog.host import HostTable
from analyzer.catalog.rows import Assumed, Row, Table, TcpPorts, convert
from analyzer.config import additions
from analyzer.model.assumptions import assume
from analyzer.model.ports import Ports
from analyzer.syntax import yaml_tree


class Sample(Row, frozen=True):
    names: Globs = Globs()
    cased: CasedGlobs = CasedGlobs()
    pattern: re.Pattern[str] | None = None
    ports: TcpPorts | None = None
    assumes: Assumed | None = None


def test_every_table_with_a_class_converts_and_has_no_second_class():
    for module in pkgutil.walk_packages(analyzer.__path__, "analyzer."):
        if module.name != "analyzer.__main__":
            import_module(module.name)
    tables = Table.__subclasses__()
    files = [table.file for table in tables]
    assert set(additions.TABLES) < set(files) <= set(table_names())
    assert len(files) == len(set(files))
    for table in tables:
        assert isinstance(Catalog().read(table), table)


def test_fields_are_ready_to_match():
    row = convert({"names": ["db*"], "cased": ["DB*"], "pattern": "a+", "ports": [81, 80]}, Sample)
    assert row.names.match("DB1") and not row.names.match("web")
    assert row.cased.match("DB1") and not row.cased.match("db1")
    assert row.pattern.fullmatch("aa")
    assert row.ports == Ports.tcp(80, 81)
    assert convert({"assumes": "it is on"}, Sample).assumes == assume("it is on")


@pytest.mark.parametrize("row", [{"name": []}, {"names": "db"}, {"names": [1]}, {"pattern": "("}, {"ports": ["80"]}])
def test_a_wrong_field_is_refused_by_name(row):
    with pytest.raises(msgspec.ValidationError, match=next(iter(row))):
        convert(row, Sample)


def test_added_rows_come_first_and_stay_in_their_catalog():
    catalog = Catalog({"host": {"runtimes": [{"name": "ours", "names": ["runsc-ours"]}]}})
    assert catalog.read(HostTable).runtimes[0].name == "ours"
    assert len(Catalog().read(HostTable).runtimes) == len(catalog.read(HostTable).runtimes) - 1
    assert catalog.read(FoldersTable) is catalog.read(FoldersTable)


@pytest.mark.parametrize("name", additions.TABLES)
def test_users_may_add_any_row_like_a_built_in_one(name):
    text = (analyzer.catalog.rules_folder() / "catalog" / f"{name}.yaml").read_text(encoding="utf-8")
    (tree,) = yaml_tree.parse(f"{name}:\n" + re.sub(r"(?m)^", "  ", text), "sandpath.yaml")
    assert additions.parse(tree) == {name: analyzer.catalog.prebuilt(name).load()}
