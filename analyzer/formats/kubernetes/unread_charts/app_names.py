"""What a release of app-template lists in its values, and the names that the chart gives those objects."""

from __future__ import annotations

from analyzer.catalog.charts import AppTemplateVersion
from analyzer.formats.kubernetes.trees import entries, get, is_true, string
from analyzer.formats.kubernetes.unread_charts.building import Fields
from analyzer.formats.kubernetes.unread_charts.release import UnreadRelease
from analyzer.formats.kubernetes.unread_charts.values import is_off
from analyzer.model.tree import Mapping, Tree

ACCOUNTS = "serviceAccount"
CLAIM = "persistentVolumeClaim"

# Version 3 leaves the identifier out of the name of a lone object only in these sections.
_PLAIN_IF_ALONE = ("controllers", "service", "networkpolicies")


def enabled(tree: Tree | None, *path: str) -> dict[str, Mapping]:
    """The items of a section by their identifiers, less those that are turned off."""
    listed = entries(tree, *path).items()
    return {key: item for key, item in listed if isinstance(item, Mapping) and not is_off(item, "enabled")}


class App:
    """One release. A `section` is the dotted path of a mapping of objects by identifier, such as `rbac.roles`."""

    def __init__(self, release: UnreadRelease, values: Mapping, version: AppTemplateVersion) -> None:
        self.release = release
        self.values = values
        self.version = version
        self._short_name = string(values, "global", "nameOverride") or release.release_name
        override = string(values, "global", "fullnameOverride") or string(values, "fullnameOverride")
        self.full_name = override or release.full_name(self._short_name)
        self._sections = {ACCOUNTS: self._accounts(), CLAIM: self._claims()}

    def section(self, section: str) -> dict[str, Mapping]:
        if section not in self._sections:
            self._sections[section] = enabled(self.values, *section.split("."))
        return self._sections[section]

    def name(self, section: str, identifier: str) -> str:
        item = self.section(section).get(identifier)
        if forced := string(item, "forceRename"):
            return forced
        if self.version.major == 3:
            return self._name_in_version_3(section, identifier, item)
        name = self.full_name
        if (prefix := string(item, "prefix")) not in ("", name):
            name = f"{prefix}-{name}"
        is_told_apart = is_true(self.values, "global", "alwaysAppendIdentifierToResourceName")
        endings = (identifier if is_told_apart or len(self.section(section)) > 1 else "", string(item, "suffix"))
        for ending in filter(None, endings):
            name = name if f"-{name}".endswith(f"-{ending}") else f"{name}-{ending}"
        return name.lower()

    def referred_to(self, section: str, reference: Tree | None) -> object:
        """The name of the object that a mapping gives by its `identifier` or its `name`."""
        identifier = string(reference, "identifier")
        return self.name(section, identifier) if identifier else get(reference, "name")

    def selector(self, controller: str) -> Fields:
        """The labels of a controller's pods. Where there is one controller, it need not be named."""
        return {
            "app.kubernetes.io/name": self._short_name,
            "app.kubernetes.io/instance": self.release.release_name,
            self.version.controller_label: controller or next(iter(self.section("controllers"))),
        }

    def account_of(self, controller: Tree) -> object:
        """The name of the account that a controller's pods run as, or None for the namespace's default."""
        if given := self.referred_to(ACCOUNTS, get(controller, ACCOUNTS)):
            return given
        accounts = self.section(ACCOUNTS)
        if self.version.major == 3:
            is_used = "default" in accounts or not is_true(self.values, "enforceServiceAccountCreation")
            fallback = self.full_name if "default" in accounts else None
            return (get(self.values, ACCOUNTS, "name") or fallback) if is_used else None
        return self.name(ACCOUNTS, next(iter(accounts))) if len(accounts) == 1 else None

    def _name_in_version_3(self, section: str, identifier: str, item: Tree | None) -> str:
        if section == ACCOUNTS and (string(item, "name") or identifier == "default"):
            return string(item, "name") or self.full_name
        is_plain = section in _PLAIN_IF_ALONE and (len(self.section(section)) == 1 or is_true(item, "primary"))
        ending = string(item, "nameOverride") or ("-" if is_plain else identifier)
        return self.full_name if ending in ("-", self.full_name) else f"{self.full_name}-{ending}"

    def _accounts(self) -> dict[str, Mapping]:
        given = get(self.values, ACCOUNTS)
        if self.version.major == 3:
            own = {"default": given} if isinstance(given, Mapping) and is_true(given, "create") else {}
            extra = enabled(given, "extraServiceAccounts")
            return own | {key: item for key, item in extra.items() if not is_off(item, "create")}
        is_added = self.version.own_account and not is_off(self.values, "global", "createDefaultServiceAccount")
        return enabled(given) or ({self.full_name: Mapping({}, {}, self.release.span)} if is_added else {})

    def _claims(self) -> dict[str, Mapping]:
        """The items of `persistence` for which the chart makes a claim."""
        listed = enabled(self.values, "persistence").items()
        return {
            key: item for key, item in listed if string(item, "type") in ("", CLAIM) and not get(item, "existingClaim")
        }
