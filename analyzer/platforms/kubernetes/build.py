"""Turns the objects of each cluster into nodes, edges and what the linker needs to know."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import chain

from msgspec import Struct

from analyzer.catalog import Catalog
from analyzer.model.blockers import Blocker
from analyzer.model.diagnostics import Diagnostics
from analyzer.model.facts import Facts
from analyzer.model.facts.kubernetes import Cluster
from analyzer.model.facts.run_time import DescribedPod
from analyzer.model.inventory import Inventory
from analyzer.model.nodes import Node
from analyzer.model.structs import replace
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes import (
    copies,
    databases,
    engines,
    escapes,
    kagent,
    live,
    posture,
    releases,
    schema,
    toolhive,
)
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
from analyzer.platforms.kubernetes.run_time import build as run_time
from analyzer.platforms.kubernetes.run_time import launchers, unused
from analyzer.platforms.kubernetes.scalers import Scalers
from analyzer.platforms.kubernetes.secrets import SecretInjection
from analyzer.platforms.kubernetes.storage import Storage
from analyzer.platforms.kubernetes.volumes import Use, Volumes
from analyzer.platforms.kubernetes.workloads import Workload, endpoint, read_started, read_workloads, workload_spec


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

    @property
    def all_pods(self) -> list[Endpoint]:
        """The pods of the workloads, then those of the databases."""
        return [*self.endpoints.values(), *(store.pods for store in self.stores)]


class Built(Struct, frozen=True, eq=False):
    """One cluster with all its own edges, for the bridges to other platforms."""

    objects: Objects
    endpoints: dict[Workload, Endpoint]
    pools: Pools
    network: Network
    data: Data
    injection: SecretInjection
    contents: Contents
    identities: Identities
    admin: Node


def declare(facts: Facts, inventory: Inventory, catalog: Catalog, diagnostics: Diagnostics) -> None:
    """Adds each cluster's workloads, network and Secrets."""
    clusters = [cluster for cluster in facts.of(Cluster) if cluster.resources]
    for cluster in clusters:
        described = run_time.described_in(cluster, clusters, facts.of(DescribedPod))
        facts.add([_declare(Objects(cluster, inventory, catalog, diagnostics), described)])


def connect(facts: Facts, inventory: Inventory, catalog: Catalog, diagnostics: Diagnostics) -> None:
    """Adds what each cluster's pods are handed, and what they may do: secrets, volumes, escapes and RBAC."""
    facts.add(map(_connect, facts.take(Declared)))


def _declare(objects: Objects, described: list[DescribedPod]) -> Declared:
    workloads = read_workloads(objects)
    schema.check(objects, workloads)
    authorizer = Authorizer(objects)
    workloads += read_started(objects, run_time.pods(objects, authorizer, workloads, described))
    pools = Pools(objects, workloads)
    endpoints = {workload: endpoint(objects, workload, pools.host_of(workload)) for workload in workloads}
    stores = databases.read_databases(objects, workloads)
    network = _connect_pods(objects, endpoints, stores)
    _describe_workloads(objects, endpoints, network, authorizer)
    toolhive.describe(objects, workloads)
    kagent.describe(objects, workloads)
    data = _read_secrets(objects, stores, network)
    return Declared(
        objects=objects,
        workloads=workloads,
        endpoints=endpoints,
        pools=pools,
        network=network,
        authorizer=authorizer,
        stores=stores,
        data=data,
    )


def _connect(cluster: Declared) -> Built:
    injection = _inject_secrets(cluster)
    api_routes = {workload.node: cluster.network.api_route(pods) for workload, pods in cluster.endpoints.items()}
    accounts = _connect_accounts(cluster, api_routes)
    storage, uses = _connect_storage(cluster)
    posture.describe(cluster.objects, cluster.authorizer, uses)
    contents = Contents(cluster.objects, cluster.pools, accounts, cluster.data, injection, storage)
    _connect_escapes(cluster, uses, contents)
    gains = Gains(cluster.objects, contents, cluster.pools, cluster.network.spoofing)
    identities = _connect_rbac(cluster, accounts, contents, gains, api_routes)
    for workload, own in uses.items():
        cluster.objects.inventory.interiors[workload.node] = partial(
            live.interior, cluster.objects, accounts, workload, own
        )
    unused.report(cluster.objects, accounts, cluster.network.unused_policies())
    return Built(
        objects=cluster.objects,
        endpoints=cluster.endpoints,
        pools=cluster.pools,
        network=cluster.network,
        data=cluster.data,
        injection=injection,
        contents=contents,
        identities=identities,
        admin=gains.admin,
    )


def _connect_pods(
    objects: Objects, endpoints: Mapping[Workload, Endpoint], stores: list[databases.Database]
) -> Network:
    """Adds the connections that network policies allow and the mesh does not refuse."""
    pods = [*endpoints.values(), *(store.pods for store in stores)]
    return connect_network(objects, pods, mesh=partial(guard, objects, list(endpoints)))


def _describe_workloads(
    objects: Objects, endpoints: Mapping[Workload, Endpoint], network: Network, authorizer: Authorizer
) -> None:
    """Tells the linker what each workload runs, and how the network looks to it."""
    scalers = Scalers(objects)
    for workload, pods in endpoints.items():
        usual = (network.services.names(workload.namespace, name) for name in releases.service_names(workload.root))
        spec = workload_spec(objects, workload, (*network.listening.hostnames(pods), *chain.from_iterable(usual)))
        spec = replace(spec, indicators=(*spec.indicators, *scalers.signs(workload.root)))
        spec = replace(spec, service_ports=network.listening.service_ports(pods))
        if launchers.starts_sandboxes(objects, authorizer, workload):
            spec = replace(spec, starts_sandboxes=True)
        objects.inventory.workloads.append(spec)
        objects.inventory.pod_views[workload.node] = network.view_from(pods)


def _read_secrets(objects: Objects, stores: list[databases.Database], network: Network) -> Data:
    """The Secrets and ConfigMaps of the files, and the Secrets that operators make for their databases."""
    data = Data(objects)
    for store in stores:
        databases.publish(objects, store, network, data)
    return data


def _inject_secrets(cluster: Declared) -> SecretInjection:
    """Hands each pod its variables and files, and tells the linker what each Secret and ConfigMap holds."""
    injection = SecretInjection(cluster.objects, cluster.data, cluster.workloads)
    _add_granted_secrets(cluster.authorizer, cluster.data)
    _add_controller_secrets(cluster.workloads, cluster.data)
    cluster.data.publish()
    cluster.data.publish_unused(take.data for takes in injection.takes.values() for take in takes)
    return injection


def _add_granted_secrets(authorizer: Authorizer, data: Data) -> None:
    """A Secret that a role names is there, whether or not a file declares it."""
    for binding in authorizer.bindings:
        if binding.role is None or is_wide(binding.scope):
            continue
        for rule, _ in authorizer.roles.rules(binding.role):
            if rule.resources.known == {"secrets"} and rule.groups.has("", "*") is Tristate.YES:
                for name in sorted(rule.names.known - {"*"}):
                    data.get(SECRET, (binding.scope, name), rule.span or binding.span)


def _add_controller_secrets(workloads: Iterable[Workload], data: Data) -> None:
    """A Secret that a workload names for its controller is there too."""
    for workload in workloads:
        if workload.kind.controller_secret and (name := workload.root.at(workload.kind.controller_secret)).string():
            data.get(SECRET, (workload.namespace, name.string()), name.span)


def _connect_accounts(cluster: Declared, api_routes: Mapping[Node, Tristate]) -> Accounts:
    """Connects each service account to the pods and Secrets that hold its token."""
    accounts = Accounts(cluster.objects, cluster.authorizer)
    for workload in cluster.workloads:
        accounts.add(workload, api_routes[workload.node])
    accounts.connect_secrets(cluster.data)
    accounts.connect_sharers()

    def blockers(source: Node, target: Node | None) -> Iterable[Blocker]:
        return between(cluster.objects, cluster.authorizer, accounts, source, target)

    cluster.objects.graph.add_blockers(blockers)
    return accounts


def _connect_storage(cluster: Declared) -> tuple[Storage, dict[Workload, list[Use]]]:
    """Connects pods to what they mount, and copies to their origins. Returns each workload's mounts too."""
    volumes = Volumes(cluster.objects, cluster.workloads)
    uses = {workload: list(volumes.uses(workload)) for workload in cluster.workloads}
    storage = Storage(cluster.objects, cluster.pools, volumes.claims.values(), chain.from_iterable(uses.values()))
    copies.connect(cluster.objects, volumes, storage, uses)
    copies.connect_databases(cluster.objects, cluster.stores)
    return storage, uses


def _connect_escapes(cluster: Declared, uses: Mapping[Workload, list[Use]], contents: Contents) -> None:
    for workload in cluster.workloads:
        host = cluster.pools.host_of(workload)
        escapes.connect(cluster.objects, workload, uses[workload], host=host, pod_files=contents.pod_files(host))
        engines.describe(cluster.objects, workload, uses[workload], cluster.pools, contents.pod_files)


def _connect_rbac(
    cluster: Declared, accounts: Accounts, contents: Contents, gains: Gains, api_routes: Mapping[Node, Tristate]
) -> Identities:
    """Adds what each identity may do, and the last of the contents that a permission can lead to."""
    identities = Identities(cluster.objects, cluster.authorizer, accounts, contents, gains)
    identities.connect_anonymous(api_routes.items())
    identities.connect_kubelets(cluster.pools.hosts)
    if identities.anyone_may("specs"):
        contents.add_specs()
    for store in cluster.stores:
        contents.add_database(store.pods)
    for pods in cluster.all_pods:
        contents.add_served(pods, cluster.network.listening.hostnames(pods))
    return identities
