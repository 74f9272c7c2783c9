import pytest

from analyzer.files.encoding import decode


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_every_way_of_saving_gives_one_text(encoding, line_end):
    assert decode(f"name: café{line_end}b: 1{line_end}".encode(encoding)) == "name: café\nb: 1\n"


@pytest.mark.parametrize(("data", "text"), [(b"", ""), (b"\xff\xfea", "\ufffd"), (b"a\x81", "a\ufffd")])
def test_damaged_bytes_still_decode(data, text):
    assert decode(data) == text
