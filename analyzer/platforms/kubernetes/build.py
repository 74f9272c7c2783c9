"""Turns the objects of each cluster into nodes, edges and what the linker needs to know."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from msgspec import Struct

from analyzer.catalog import Catalog
from analyzer.model.blockers import Blocker
from analyzer.model.diagnostics import Diagnostics
from analyzer.model.facts import Facts
from analyzer.model.facts.kubernetes import Cluster
from analyzer.model.inventory import Inventory
from analyzer.model.nodes import Node
from analyzer.model.structs import replace
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes import copies, databases, escapes, posture, run_time, schema, tools
from analyzer.platforms.kubernetes.accounts import Accounts
from analyzer.platforms.kubernetes.blockers import between
from analyzer.platforms.kubernetes.contents import Contents, is_wide
from analyzer.platforms.kubernetes.data import SECRET, Data
from analyzer.platforms.kubernetes.mesh.guard import guard
from analyzer.platforms.kubernetes.network.build import Network
from analyzer.platforms.kubernetes.network.build import connect as connect_network
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.pod import Endpoint
from analyzer.platforms.kubernetes.pools import Pools
from analyzer.platforms.kubernetes.rbac.authorizer import Authorizer
from analyzer.platforms.kubernetes.rbac.gains import Gains
from analyzer.platforms.kubernetes.rbac.identities import Identities
from analyzer.platforms.kubernetes.secrets import SecretInjection
from analyzer.platforms.kubernetes.storage import Storage
from analyzer.platforms.kubernetes.volumes import Volumes
from analyzer.platforms.kubernetes.workloads import Workload, endpoint, program, read_workloads


class Declared(Struct, frozen=True, eq=False):
    """One cluster before its pods are handed anything, when controllers can still fill its Secrets."""

    objects: Objects
    workloads: list[Workload]
    endpoints: dict[Workload, Endpoint]
    pools: Pools
    network: Network
    authorizer: Authorizer
    stores: list[databases.Database]
    data: Data


class Built(Struct, frozen=True, eq=False):
    """One cluster, for the joins to other platforms."""

    objects: Objects
    endpoints: dict[Workload, Endpoint]
    pools: Pools
    network: Network
    data: Data
    injection: SecretInjection
    contents: Contents
    identities: Identities


def declare(facts: Facts, inventory: Inventory, catalog: Catalog, diagnostics: Diagnostics) -> None:
    """Adds each cluster's workloads, network and Secrets."""
    for cluster in facts.of(Cluster):
        if cluster.resources:
            facts.add([_declare(Objects(cluster, inventory, catalog, diagnostics))])


def connect(facts: Facts, inventory: Inventory, catalog: Catalog, diagnostics: Diagnostics) -> None:
    """Adds what each cluster's pods are handed, and what they may do: secrets, volumes, escapes and RBAC."""
    facts.add(map(_connect, facts.take(Declared)))


def _declare(objects: Objects) -> Declared:
    inventory = objects.inventory
    workloads = read_workloads(objects)
    schema.check(objects, workloads)
    pools = Pools(objects, workloads)
    endpoints = {workload: endpoint(objects, workload, pools.host_of(workload)) for workload in workloads}
    stores = databases.read_databases(objects, workloads)
    mesh = partial(guard, objects, workloads)
    network = connect_network(objects, [*endpoints.values(), *(store.pods for store in stores)], mesh)
    authorizer = Authorizer(objects)
    for workload, pods in endpoints.items():
        runs = program(objects, workload, network.hostnames(pods))
        is_control_plane = run_time.starts_sandboxes(objects, authorizer, workload)
        inventory.workloads.append(replace(runs, starts_sandboxes=True) if is_control_plane else runs)
        inventory.pod_views[workload.node] = network.view_from(pods)
    tools.describe(objects, workloads)

    data = Data(objects)
    for store in stores:
        databases.publish(objects, store, network, data)
    return Declared(objects, workloads, endpoints, pools, network, authorizer, stores, data)


def _connect(declared: Declared) -> Built:
    objects, workloads, endpoints, pools = declared.objects, declared.workloads, declared.endpoints, declared.pools
    network, authorizer, stores, data = declared.network, declared.authorizer, declared.stores, declared.data
    injection = SecretInjection(objects, data, workloads)
    _add_granted_secrets(authorizer, data)
    data.publish()
    data.publish_unused(take.bundle for takes in injection.takes.values() for take in takes)

    accounts = Accounts(objects, authorizer)
    routes = {workload.node: network.api_route(pods) for workload, pods in endpoints.items()}
    for workload in workloads:
        accounts.add(workload, routes[workload.node])
    accounts.connect_secrets(data)
    accounts.connect_sharers()

    def blockers(source: Node, target: Node | None) -> Iterable[Blocker]:
        return between(objects, authorizer, accounts, source, target)

    objects.graph.add_blockers(blockers)

    volumes = Volumes(objects, workloads)
    uses = {workload: list(volumes.uses(workload)) for workload in workloads}
    storage = Storage(objects, pools, volumes.claims.values(), (use for each in uses.values() for use in each))
    copies.connect(objects, volumes, storage, uses)
    copies.connect_databases(objects, stores)
    posture.describe(objects, authorizer, uses)

    contents = Contents(objects, pools, accounts, data, injection, storage)
    for workload in workloads:
        host = pools.host_of(workload)
        escapes.connect(objects, workload, uses[workload], host, contents.pod_files(host))

    identities = Identities(objects, authorizer, accounts, contents, Gains(objects, contents, pools, network.spoofing))
    identities.connect_anonymous(routes.items())
    identities.connect_kubelets(pools.hosts)
    if identities.anyone_may("specs"):
        contents.add_specs()
    for store in stores:
        contents.add_database(store.pods)
    for pods in (*endpoints.values(), *(store.pods for store in stores)):
        contents.add_served(pods, network.hostnames(pods))
    run_time.report(objects, accounts, network.unused_policies())
    return Built(objects, endpoints, pools, network, data, injection, contents, identities)


def _add_granted_secrets(authorizer: Authorizer, data: Data) -> None:
    """A Secret that a role names is there, whether or not a file declares it."""
    for binding in authorizer.bindings:
        rules = authorizer.roles.rules(binding.role) if binding.role and not is_wide(binding.scope) else []
        for rule, _ in rules:
            if rule.resources.known == {"secrets"} and rule.groups.has("", "*") is Tristate.YES:
                for name in sorted(rule.names.known - {"*"}):
                    data.get(SECRET, (binding.scope, name), rule.span or binding.span)
