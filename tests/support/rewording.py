"""Runs commands with every sentence of `analyzer` reworded, or as it is, and prints the status and output of each.

python rewording.py reworded|plain < '[[folder, [argument, ...]], ...]'
"""

import ast
import contextlib
import gc
import io
import itertools
import json
import os
import re
import sys
from importlib.machinery import PathFinder, SourceFileLoader

# Literals with spaces that are matched against input, or written into it.
DATA = re.compile(
    r"api key|any group|nesting depth|version https://git-lfs|\{internal: true|S $"
    r"|(create )?update patch$|true yes y|false no n"
)
HCL_FRAGMENTS = "analyzer.formats.terraform.summaries.language"
PROSE = re.compile(r"[A-Za-z] | [A-Za-z]|`")
WORD = re.compile(r"(?<!\S)[A-Za-z]+(?![^\s,:;])")
PLACES = itertools.count()


def reworded(text):
    """Every word and quote gets a mark that no other place has, and that sorts in no order of the old words."""
    place = next(PLACES)
    mark = f"{'qazwsx'[place % 6]}{place}"
    return WORD.sub(lambda word: mark + word[0].replace("and", "plus") + mark, text).replace("`", f"'{mark}'")


class Rewording(ast.NodeTransformer):
    """Leaves alone only what is marked `Stable`, patterns, lists of words or of Compose's keys, and long texts."""

    def __init__(self, source):
        self.lines = source.split(b"\n")

    def visit_Call(self, call):
        name = getattr(call.func, "id", None)
        is_word_list = getattr(call.func, "attr", None) == "split" and not call.args
        return call if name in ("Stable", "record") or is_word_list else self.generic_visit(call)

    def visit_JoinedStr(self, node):
        return node if self.is_raw(node) else self.generic_visit(node)

    def visit_Constant(self, node):
        text = node.value
        is_prose = isinstance(text, str) and PROSE.search(text) and "\n" not in text.rstrip("\n")
        if is_prose and not DATA.match(text) and not self.is_raw(node):
            node.value = reworded(text)
        return node

    def is_raw(self, node):
        return re.match(rb"""(rf?|fr)["']""", self.lines[node.lineno - 1][node.col_offset :])


class Loader(SourceFileLoader):
    def get_code(self, name):
        """Neither reads nor writes the cache of bytecode."""
        source = self.get_data(self.path)
        return compile(Rewording(source).visit(ast.parse(source)), self.path, "exec", dont_inherit=True)


class Finder(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        spec = super().find_spec(name, path, target) if name.partition(".")[0] == "analyzer" else None
        if spec and spec.origin and name != HCL_FRAGMENTS:
            spec.loader = Loader(name, spec.origin)
        return spec


def outcome(folder, arguments):
    from analyzer.cli.commands import run

    os.chdir(folder)
    output, status = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True), 0
    with contextlib.redirect_stdout(output):
        try:
            run(arguments)
        except SystemExit as end:
            status = end.code
    return status, output.buffer.getvalue().decode()


if __name__ == "__main__":
    gc.set_threshold(200_000)
    if sys.argv[1] == "reworded":
        sys.meta_path.insert(0, Finder)
    print(json.dumps([outcome(*command) for command in json.load(sys.stdin)]))
