"""Twins that are written once: `<<leaky|sealed>>` marks where the two differ."""

import re

from tests.support.eks import gain

_DIFFERENCE = re.compile(r"<<(.*?)\|(.*?)>>", re.DOTALL)


def block(address, *lines, word="resource"):
    kind, name = address.split(".")
    return f'{word} "{kind}" "{name}" {{\n' + "\n".join(lines) + "\n}\n"


def nested(path, *lines):
    inner = "\n".join(lines)
    for name in reversed(path.split(".")):
        inner = f"{name} {{\n{inner}\n}}"
    return inner


def both_gains(repo, files, target, source):
    """What the source gains on the target in the leaky twin, and in the sealed one."""
    found = []
    for side in (r"\1", r"\2"):
        named = {"main.tf": files} if isinstance(files, str) else files
        repo({path: _DIFFERENCE.sub(side, text) for path, text in named.items()})
        found.append(gain(target, source))
    return tuple(found)
