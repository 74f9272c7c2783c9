import time

from analyzer.formats.kubernetes.helm.lines import TemplateLines


def test_a_long_template_of_like_lines_is_traced_quickly():
    lines = [line for n in range(10_000) for line in (f"field{n}:", "  type: string", f"  description: is {n}")]
    started = time.process_time()
    traced = TemplateLines("\n".join(lines)).trace(lines)
    assert time.process_time() - started < 5
    assert traced[-3:] == [(29_998, False), (29_999, True), (30_000, False)]


def test_each_of_many_documents_is_traced_to_its_own_lines():
    documents = [["kind: Pod", "metadata:", f"  name: p{n}"] for n in range(3000)]
    started = time.process_time()
    template = TemplateLines("\n---\n".join(map("\n".join, documents)))
    assert [template.trace(document)[0] for document in documents] == [(4 * n + 1, False) for n in range(3000)]
    assert time.process_time() - started < 5
