"""The typed form of rules/catalog/kubernetes_network.yaml."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

from analyzer.catalog import Catalog, patterns
from analyzer.catalog.globs import Globs
from analyzer.model.addresses import Addresses
from analyzer.model.ports import Ports


class GeneratedPolicy(Struct, frozen=True):
    """The NetworkPolicy that a controller writes. `rules` and `off_field` are dotted paths in its object."""

    rules: str
    off_field: str
    off_value: str
    default: dict[str, Any]


class Conventions(Struct, frozen=True):
    private: Addresses
    public: Addresses
    metadata: Addresses
    metadata_names: tuple[str, ...]
    api_ports: Ports
    api_names: Globs
    cluster_domains: tuple[str, ...]
    web_ports: Ports
    internal_load_balancer: Globs
    generated: dict[tuple[str, str], GeneratedPolicy]
    unread: frozenset[str]
    served: dict[str, list[str]]
    store_hosts: tuple[tuple[Globs, Ports], ...]
    private_hosts: Globs


def conventions(catalog: Catalog) -> Conventions:
    table = catalog.table("kubernetes_network")
    private = Addresses.parse(*table["private_ranges"])
    return Conventions(
        private=private,
        public=Addresses.parse(*table["global_ranges"]) - private - Addresses.parse(*table["special_ranges"]),
        metadata=Addresses.parse(*table["metadata_addresses"]),
        metadata_names=tuple(table["metadata_names"]),
        api_ports=Ports.tcp(*table["api_server_ports"]),
        api_names=patterns(table["api_server_names"]),
        cluster_domains=tuple(table["cluster_domains"]),
        web_ports=Ports.tcp(*table["web_ports"]),
        internal_load_balancer=patterns(table["internal_load_balancers"]),
        generated={
            (row["group"], row["kind"]): GeneratedPolicy(
                row["rules"], row["unless"]["field"], row["unless"]["value"], row["default"]
            )
            for row in reversed(table["generated_policies"])
        },
        unread=frozenset(table["unread_policies"]),
        served=table["served_versions"],
        store_hosts=tuple((patterns(row["hosts"]), Ports.tcp(*row["ports"])) for row in table["store_hosts"]),
        private_hosts=patterns(table["private_hosts"]),
    )
