"""The scan of a change knows a note again by its place or its subject, never by its words."""

import ast
from pathlib import Path

import analyzer


def test_every_note_is_given_a_place_or_a_subject():
    notes = [
        (f"{file}:{call.lineno}", call)
        for file in Path(analyzer.__file__).parent.rglob("*.py")
        if ".note(" in (source := file.read_text(encoding="utf-8"))
        for call in ast.walk(ast.parse(source))
        if isinstance(call, ast.Call) and getattr(call.func, "attr", None) == "note"
    ]
    assert notes
    assert [place for place, call in notes if len(call.args) + len(call.keywords) < 3] == []
