"""Puts a download into the test's own cache folder, as `sandpath fetch` would."""

import textwrap

from analyzer.files.store import Store


def store_download(remote, files):
    """`files` are {path: text or bytes}, from the top of the chart, the git repository or the module."""
    with Store.of_user().adding(remote) as entry:
        for name, content in files.items():
            path = entry.files / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
