"""Bytes to text, for files as people really save them."""

import logging

from bs4.dammit import UnicodeDammit

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # it warns about every empty file


def decode(data: bytes) -> str:
    """The text with `\\n` line ends and no byte-order mark. What cannot be decoded comes out with NUL characters."""
    text = UnicodeDammit(data, user_encodings=("utf-8", "windows-1252", "latin-1")).unicode_markup
    if text is None:  # any bytes are Latin-1, but the library takes a lack of memory for a wrong encoding
        raise MemoryError
    return text.replace("\r\n", "\n").replace("\r", "\n")
