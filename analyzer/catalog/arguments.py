"""Finds the arguments of command lines that may be secrets, in source text where a command may span many lines.

It errs towards finding too much, so it serves to mask excerpts and never to join the holders of a secret.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from analyzer.catalog import Catalog
from analyzer.catalog.secrets import SecretFinder, SecretsTable, is_reference

Range = tuple[int, int]

# What parts two arguments: in a shell, across a continued line, or in a YAML, JSON or HCL list.
_GAP = r"""(?:\\?["'])?(?:[\s,]|\\\r?\n|(?<=\s)(?:-(?=\s)|[>|][-+]?(?=\r?\n)|#.*)){1,400}+"""
_START = r"""(?<![^\s"'\[,=(/;&|])"""
_ARGUMENT = re.compile(
    r"""(?:\\"[^"\n]*"|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*')[^\s,\]]*"""  # in quotes
    r"|(?<=\s- )[^\n]+"  # an item of a list
    r"""|(?:\$\{[^}\n]{0,200}\}|\\ |\S)+"""
)
_OPTION = re.compile(_START + r"--?(?P<name>[A-Za-z][\w.-]{1,80}+)(?:=|" + _GAP + ")")
_NAME_THEN_VALUE = re.compile(
    r"""\bname["']? *[:=] *["']?(?P<name>[\w.-]{2,80}+)""" + _GAP + r"""["']?value["']? *[:=] *"""
)
_USER = re.compile(r"(?:\$\{[^}]*\}|[^:%])*+[:%]")
_WORD = re.compile(r"""\$\{[^}\s]{0,200}\}|[^\s"',\[\]=]+""")
_NO_VALUE = re.compile(r"--?[a-z][a-z-]*|[.~]?/[a-z0-9_./-]*|[-&|;<>\\]*")
_PUNCTUATION = "\"'\\,;[]() \r"


class SecretArguments:
    """Searches source text by the options and commands that rules/catalog/secrets.yaml lists."""

    def __init__(self, catalog: Catalog) -> None:
        table = catalog.read(SecretsTable)
        self._finder = catalog.view(SecretFinder)
        self._before_passwords = [_spaced(row) for row in table.before_passwords]
        self._before_logins = [_spaced(row) for row in table.before_logins]
        self._passwords = table.password_patterns
        self._plain = re.compile("|".join(table.plain_arguments))
        keys = "|".join(table.command_keys)
        # A key that opens a mapping, such as a service called `test`, holds no command.
        self._command_key = re.compile(rf"""(?<![\w.-])(?i:{keys})["']? *[:=](?! *\r?\n *[\w.-]+:\s)""")

    def secrets(self, text: str) -> Iterator[Range]:
        """Where each possible secret stands. The ranges may overlap."""
        for start, end in (*self._announced(text), *self._logins(text), *self._unusual(text)):
            start, end = _trimmed(text, start, end)
            if start < end and not is_reference(text[start:end]):
                yield start, end

    def _announced(self, text: str) -> Iterator[Range]:
        """The arguments that the words around them give away."""
        for pattern in self._before_passwords:
            for _, start, end in _arguments_after(pattern, text):
                if not _NO_VALUE.fullmatch(text[start:end].strip(_PUNCTUATION)):
                    yield start, end
        for match, start, end in (*_arguments_after(_OPTION, text), *_arguments_after(_NAME_THEN_VALUE, text)):
            value = text[start:end].strip(_PUNCTUATION)
            if not _NO_VALUE.fullmatch(value) and self._finder.is_secret(match["name"], value):
                yield start, end
        for pattern in self._passwords:
            yield from (match.span("value") for match in pattern.finditer(text))

    def _logins(self, text: str) -> Iterator[Range]:
        """The second half of `user:password`."""
        for pattern in self._before_logins:
            for _, start, end in _arguments_after(pattern, text):
                if user := _USER.match(text, start, end):
                    yield user.end(), end

    def _unusual(self, text: str) -> Iterator[Range]:
        """The words of commands that are not plainly harmless, since any program may take a secret by position."""
        for start, end in self._commands(text):
            for word in _WORD.finditer(text, start, end):
                if not self._plain.fullmatch(word[0].strip(_PUNCTUATION + "{}")):
                    is_option = re.match(r"-[A-Za-z]", word[0])
                    yield word.start() + (2 if is_option else 0), word.end()

    def _commands(self, text: str) -> Iterator[Range]:
        """The commands, each from its key to the end of the line, or of a list, an indented block or a heredoc."""
        position = 0
        while key := self._command_key.search(text, position):
            line = text[text.rfind("\n", 0, key.start()) + 1 : key.end()]
            indent = len(line) - len(line.lstrip(" \t-"))
            heredoc = re.match(r" *<<-?(\w+)", text[key.end() : key.end() + 80])
            closer = rf"\n\s*{heredoc[1]}\b" if heredoc else rf"\n(?![ \t]{{{indent}}}[ \t-]|[ \t]*[\r\n#])"
            end = re.compile(closer).search(text, key.end())
            position = end.start() if end else len(text)
            yield key.end(), position


def _spaced(row: str) -> re.Pattern[str]:
    return re.compile(_START + "(?:" + row.replace(" ", f"(?:{_GAP})") + ")")


def _arguments_after(pattern: re.Pattern[str], text: str) -> Iterator[tuple[re.Match[str], int, int]]:
    """Each match, with the range of the argument that follows. No text is read as an argument twice."""
    end = 0
    for match in pattern.finditer(text):
        if match.end() >= end and (argument := _ARGUMENT.match(text, match.end())):
            end = argument.end()
            yield match, *argument.span()


def _trimmed(text: str, start: int, end: int) -> Range:
    """A range without the quotes and brackets around it."""
    value = text[start:end]
    closers = "\"'\\,] \r" + ("" if "{" in value else "}")
    return end - len(value.lstrip("\"'\\")), start + len(value.rstrip(closers))
