import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from analyzer.files.encoding import decode
from analyzer.files.tree import Refused, as_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_every_way_of_saving_gives_one_text(encoding, line_end):
    assert decode(f"name: café{line_end}b: 1{line_end}".encode(encoding)) == "name: café\nb: 1\n"


@pytest.mark.parametrize(("data", "text"), [(b"", ""), (b"caf\xe9\x81", "café\x81")])
def test_damaged_bytes_still_decode(data, text):
    assert decode(data) == text


def test_a_file_that_does_not_fit_in_memory_is_not_taken_for_empty(monkeypatch):
    monkeypatch.setattr("bs4.dammit.UnicodeDammit._to_unicode", lambda *_: bytes(1 << 60))
    with pytest.raises(MemoryError):
        decode(b"kind: Pod")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["kind: Pod # café\n", "\ufeffkind: Pod # \ud800\n"])
def test_utf_16_that_is_damaged_or_has_no_mark_is_refused(encoding, text):
    with pytest.raises(Refused, match="damaged or has no byte-order mark; save it as UTF-8"):
        as_text(text.encode(encoding, "surrogatepass"))


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")))
@example('<?xml version="1.0" encoding="koi8-r"?> é')
def test_valid_utf_8_is_never_taken_for_something_else(text):
    assert decode(text.encode()) == text
