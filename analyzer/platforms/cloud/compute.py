"""The identities that compute runs as, in a form that Google Cloud and Azure share."""

from __future__ import annotations

from msgspec import Struct

from analyzer.model.assumptions import Assumption
from analyzer.model.facts.terraform import Root
from analyzer.model.spans import Span
from analyzer.model.tree import Tree
from analyzer.platforms.cloud.assets import Asset


class IdentityUse(Struct, frozen=True):
    """The code in `compute` holds the identity that `identity` names, as seen from `root`.

    `span` is the line that says so. With `through_metadata` it takes a route to `metadata` as well. `scopes` are the
    OAuth scopes that limit a machine's tokens, if any do.

    `implied` marks an identity that no resource declares. On Google Cloud it is `compute` or `appspot`, the project's
    default service account, and `identity` is None. On Azure it is `system`, `kubelet` or an add-on's, and `identity`
    is its principal id.
    """

    compute: Asset
    identity: Tree | None
    root: Root
    span: Span
    assumption: Assumption | None = None
    through_metadata: bool = False
    implied: str | None = None
    scopes: tuple[Tree, ...] | None = None
