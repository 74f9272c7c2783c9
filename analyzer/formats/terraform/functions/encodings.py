"""Encodings and hashes."""

from __future__ import annotations

import base64
import hashlib
import re
import uuid
import zlib
from urllib.parse import quote_plus, unquote_plus

from analyzer.formats.terraform import budget, values
from analyzer.formats.terraform.functions.registry import FunctionCall, on_trees, pure
from analyzer.formats.terraform.values import NotKnown
from analyzer.model.facts import terraform as facts
from analyzer.model.tree import Scalar, Tree

HASHES = ("md5", "sha1", "sha256", "sha512", "base64sha256", "base64sha512")
_NAMESPACES = {
    "dns": uuid.NAMESPACE_DNS,
    "url": uuid.NAMESPACE_URL,
    "oid": uuid.NAMESPACE_OID,
    "x500": uuid.NAMESPACE_X500,
}


def digest(name: str, data: bytes) -> str:
    found = hashlib.new(name.removeprefix("base64"), data, usedforsecurity=False)
    return base64.b64encode(found.digest()).decode() if name.startswith("base64") else found.hexdigest()


def _register_hash(name: str) -> None:
    @on_trees(name)
    def of_text(at: FunctionCall, text: Tree) -> Tree:
        try:
            result = Scalar(digest(name, values.to_string(text).encode(errors="replace")), at.span)
        except NotKnown:
            result = values.derive(name, [text], at.span)
        return _hash_of(text, result)


@on_trees("bcrypt")
def _salted(at: FunctionCall, text: Tree, cost: Tree | None = None) -> Tree:
    return _hash_of(text, values.derive(at.name, [text], at.span))


def _hash_of(text: Tree, result: Scalar) -> Tree:
    """A hash refers to what its input does, and holds none of its secrets."""
    return values.reorigin(result, (origin for origin in facts.origins(text) if isinstance(origin, facts.Reference)))


for _name in HASHES:
    _register_hash(_name)


def _bytes(encoded: str) -> bytes:
    return base64.b64decode(re.sub("[\r\n]", "", encoded), validate=True)


@pure("base64encode")
def _base64encode(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


@pure("base64decode")
def _base64decode(encoded: str) -> str:
    return _bytes(encoded).decode()


@pure("base64gunzip")
def _base64gunzip(encoded: str) -> str:
    try:
        data = zlib.decompressobj(wbits=31).decompress(_bytes(encoded), budget.STRING_LENGTH + 1)
    except zlib.error:
        raise ValueError from None
    budget.spend_on_text(len(data))
    return data.decode()


@pure("textencodebase64")
def _textencodebase64(text: str, encoding: str) -> str:
    data = b"\xfe\xff" + text.encode("utf-16-be") if encoding.upper() == "UTF-16" else text.encode(_codec(encoding))
    return base64.b64encode(data).decode()


@pure("textdecodebase64")
def _textdecodebase64(encoded: str, encoding: str) -> str:
    return _bytes(encoded).decode(_codec(encoding))


def _codec(name: str) -> str:
    """Python also has codecs that are no character sets."""
    if re.search("escape|puny|idna|7", name, re.IGNORECASE) and not re.search("[0-9]{2}", name):
        raise ValueError
    return name


@pure("urlencode")
def _urlencode(text: str) -> str:
    return quote_plus(text)


@pure("urldecode")
def _urldecode(text: str) -> str:
    if re.search("%(?![0-9a-fA-F]{2})", text):
        raise ValueError
    return unquote_plus(text)


@pure("uuidv5")
def _uuidv5(namespace: str, name: str) -> str:
    return str(uuid.uuid5(_NAMESPACES.get(namespace) or uuid.UUID(namespace), name))
