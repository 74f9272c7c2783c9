"""Blob containers that anyone may read."""

import pytest

from tests.support.azure_resources import block, pool, resource
from tests.support.scans import gains

DENYING = 'default_action = "Deny"'


@pytest.mark.parametrize(
    ("egress", "level", "setting", "gained"),
    [
        ("EgressEnabled", '"blob"', "", "read"),
        ("EgressEnabled", '"container"', "allow_nested_items_to_be_public = true", "read"),
        ("EgressEnabled", "var.level", "", "read?"),
        ("EgressEnabled", '"blob"', block("network_rules", DENYING, 'ip_rules = ["203.0.113.7"]'), "read?"),
        ("EgressEnabled", '"private"', "", None),
        ("EgressEnabled", '"blob"', "allow_nested_items_to_be_public = false", None),
        ("EgressEnabled", '"blob"', "public_network_access_enabled = false", None),
        ("EgressEnabled", '"blob"', block("network_rules", DENYING), None),
        ("EgressDisabled", '"blob"', "", None),
    ],
)
@pytest.mark.parametrize("link", ["id", "name"])
def test_an_anonymous_container_needs_only_the_internet(repo, egress, level, setting, gained, link):
    account = f"storage_account_{link} = azurerm_storage_account.sales.{link}"
    container = resource("storage_container.reports", account, f"container_access_type = {level}")
    repo({"main.tf": 'variable "level" {}\n' + pool(egress) + resource("storage_account.sales", setting) + container})
    found = gains(source="azapi_resource.box")
    assert found.get("azurerm_storage_container.reports") == found.get("azurerm_storage_account.sales") == gained
