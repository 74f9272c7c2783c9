"""JSON that is valid Unicode and safe to print, written piece by piece so that a large report is never held whole."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import islice
from operator import call

from analyzer.report.escaping import safe_json

_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False, indent=2, default=call)
_TOKENS_IN_A_PIECE = 10_000


def to_json(document: object) -> str:
    return "".join(json_pieces(document))


def json_pieces(document: object) -> Iterator[str]:
    """A function in the document stands for its result, and is called only when that is about to be written."""
    tokens = _ENCODER.iterencode(document)
    while piece := "".join(islice(tokens, _TOKENS_IN_A_PIECE)):
        yield safe_json(piece)
    yield "\n"
