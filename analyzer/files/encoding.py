"""Bytes to text, for files as people really save them."""

import json
import logging

from bs4.dammit import UnicodeDammit

# The first that fits the whole file is taken. The DOS code page fits any bytes, so nothing is left to a guess.
_ENCODINGS = ("utf-8", "windows-1252", "cp850")

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # it warns about every empty file


def decode(data: bytes) -> str:
    """The text with `\\n` line ends and no byte-order mark."""
    encoding = json.detect_encoding(data)  # YAML has the same rule as JSON for telling UTF-16 and UTF-32
    if encoding.startswith("utf-8"):
        text = UnicodeDammit(data, _ENCODINGS).unicode_markup or ""
    else:
        # UnicodeDammit reads UTF-16 with one bad byte as Windows-1252, in which no manifest would be recognised.
        text = data.decode(encoding, errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")
