import json
from functools import partial

from hypothesis import given, settings
from hypothesis import strategies as st

from analyzer.report.json_text import json_pieces, to_json

WORDS = st.text('ab "\\\né', max_size=4)
DOCUMENTS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(DOCUMENTS, max_size=3))
def test_the_text_is_that_of_the_standard_library_whether_a_list_is_lazy_or_not(items):
    expected = json.dumps({"runs": [{"items": items, "after": 1}]}, indent=2, ensure_ascii=False) + "\n"
    assert to_json({"runs": [{"items": items, "after": 1}]}) == expected
    lazy = [partial(lambda item: item, item) for item in items]
    assert to_json({"runs": [{"items": lazy, "after": 1}]}) == expected


def test_an_item_is_made_only_when_it_is_written():
    items = iter([["first"] * 20_000, "second"])
    assert any("first" in piece for piece in json_pieces({"items": [items.__next__, items.__next__]}))
    assert list(items) == ["second"]
