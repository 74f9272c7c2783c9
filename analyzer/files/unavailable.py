"""Tells the files whose real content is not in the checkout."""

from __future__ import annotations

SOPS_VALUE = "ENC[AES256_GCM,"

_STARTS = {
    "\0GITCRYPT\0": "is encrypted with git-crypt, so it is not scanned; run `git-crypt unlock` first",
    "version https://git-lfs.github.com/spec/": "is a Git LFS pointer, so it is not scanned; run `git lfs pull` first",
    "$ANSIBLE_VAULT;": "is encrypted with Ansible Vault, so it is not scanned",
    f'{{\n\t"data": "{SOPS_VALUE}': "is encrypted as a whole with SOPS, so it is not scanned; decrypt it for the scan",
}


def why_unavailable(text: str) -> str | None:
    """Why this is not the file's real content, to follow its name."""
    return next((reason for start, reason in _STARTS.items() if text.startswith(start)), None)
