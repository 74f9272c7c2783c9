"""What pyproject.toml cannot say: that rules/ is installed inside the package, and that the build makes tables."""

import compileall
import shutil
import sys
from pathlib import Path

from setuptools import find_namespace_packages, find_packages, setup
from setuptools.command.build_py import build_py

PROJECT = Path(__file__).resolve().parent


class BuildWithTables(build_py):
    """Adds the tables of analyzer/syntax/prebuilt.py to the wheel, or to the checkout for an editable install."""

    def run(self):
        super().run()
        sys.path.insert(0, str(PROJECT))
        from analyzer import catalog
        from analyzer.config import rules
        from analyzer.syntax import prebuilt
        from analyzer.syntax.hcl import grammar

        folder = prebuilt.FOLDER if self.editable_mode else Path(self.build_lib, prebuilt.FOLDER.relative_to(PROJECT))
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for table in (grammar.prebuilt(), rules.prebuilt(), *map(catalog.prebuilt, catalog.table_names())):
            table.write(folder)
        if self.editable_mode:  # as pip does for a wheel, for machines on which Python may not write bytecode later
            compileall.compile_dir(PROJECT / "analyzer", quiet=1)


setup(
    cmdclass={"build_py": BuildWithTables},
    package_dir={"analyzer": "analyzer", "analyzer.rules": "rules"},
    packages=[
        *find_packages(include=["analyzer", "analyzer.*"]),
        "analyzer.rules",
        *(f"analyzer.rules.{name}" for name in find_namespace_packages("rules")),
    ],
)
