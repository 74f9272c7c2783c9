"""Paths through the summaries of Google's and Azure's modules, each with a twin that closes it."""

import pytest

import analyzer
from analyzer.model.diagnostics import Level


def google(name, module, body):
    package, _, folder = module.partition("//")
    source = f"terraform-google-modules/{package}/google" + (f"//modules/{folder}" if folder else "")
    return f'module "{name}" {{\nsource = "{source}"\nproject_id = "acme"\n{body}\n}}\n'


def azure(name, module, body):
    return f'module "{name}" {{\nsource = "Azure/avm-res-{module}/azurerm"\nname = "{name}"\n{body}\n}}\n'


@pytest.fixture
def gains(repo):
    """What `module.agent` surely gains on a target, and possibly with `?`."""

    def run(target, *parts):
        repo({"main.tf": "".join(parts)})
        result = analyzer.reach(sources=["module.agent"])
        assert [spot.message for spot in result.diagnostics if spot.level is not Level.NOTE and spot.span] == []
        paths = [path for path in result.paths if target in path.target.names]
        return {f"{path.access}{'' if path.certain else '?'}" for path in paths}

    return run


def google_network(rules=""):
    subnets = '[{ subnet_name = "apps", subnet_ip = "10.0.0.0/24", subnet_region = "europe-west1" }]'
    return google("vpc", "network", f'network_name = "main"\nsubnets = {subnets}\n{rules}')


def template(name, more=""):
    place = 'region = "europe-west1"\nsubnetwork = module.vpc.subnets["europe-west1/apps"].self_link'
    return google(name, "vm//instance_template", f'{place}\nname_prefix = "{name}"\ntags = ["{name}"]\n{more}')


@pytest.mark.parametrize(("target", "expected"), [("api", {"reach"}), ("other", set())])
@pytest.mark.parametrize(("kind", "ranges"), [("firewall_rules", "ranges"), ("ingress_rules", "source_ranges")])
def test_googles_firewall_rules_admit_a_template(gains, kind, ranges, target, expected):
    rule = f'name = "in", {ranges} = ["10.0.0.0/8"], target_tags = ["{target}"], allow = [{{ protocol = "tcp" }}]'
    network = google_network(f"{kind} = [{{ {rule} }}]")
    assert gains("module.api", network, template("agent"), template("api")) == expected


NAT = 'region = "europe-west1"\nnetwork = module.vpc.network_name\n'
DENY = 'egress_rules = [{ name = "out", destination_ranges = ["0.0.0.0/0"], deny = [{ protocol = "all" }] }]'
NO_ROUTE = "delete_default_internet_gateway_routes = true\n"
ROUTE = 'routes = [{ name = "out", destination_range = "0.0.0.0/0", tags = "%s", next_hop_internet = "true" }]'


@pytest.mark.parametrize(
    ("network", "expected"),
    [("", {"reach"}), (DENY, set()), (NO_ROUTE + ROUTE % "a,agent", {"reach"}), (NO_ROUTE + ROUTE % "a", set())],
)
@pytest.mark.parametrize(
    "gateway",
    [
        google("nat", "cloud-nat", f'{NAT}create_router = true\nrouter = "out"'),
        google("nat", "cloud-router", f'{NAT}name = "out"\nnats = [{{ name = "out" }}]'),
    ],
    ids=["nat", "router"],
)
def test_googles_gateways_lead_out(gains, gateway, network, expected):
    assert gains("internet", google_network(network), template("agent"), gateway) == expected


@pytest.mark.parametrize(("access", "expected"), [('[{ network_tier = "PREMIUM" }]', {"reach"}), ("[]", set())])
def test_a_template_leads_out_with_an_external_address(gains, access, expected):
    assert gains("internet", google_network(), template("agent", f"access_config = {access}")) == expected


@pytest.mark.parametrize(("roles", "expected"), [('["roles/storage.objectViewer"]', {"read"}), ("[]", set())])
@pytest.mark.parametrize("module", ["vm//compute_instance", "vm//umig"])
def test_machines_run_as_the_account_of_their_template(gains, module, roles, expected):
    bucket = 'resource "google_storage_bucket" "data" {\nproject = "acme"\nname = "data"\n}\n'
    machines = google("agent", module, "instance_template = module.base.self_link")
    base = template("base", f"service_account_project_roles = {roles}")
    assert gains("google_storage_bucket.data", google_network(), base, machines, bucket) == expected


GROUP = 'resource_group_name = "main"\n'
STORAGE = f'resource "azurerm_storage_account" "data" {{\nname = "data"\n{GROUP}}}\n'
SUBNET = 'module.vnet.subnets["apps"].resource_id'


def azure_network(subnet="", more=""):
    subnets = f'{{ apps = {{ name = "apps", address_prefix = "10.0.0.0/24", {subnet} }} }}'
    return azure(
        "vnet", "network-virtualnetwork", f'{GROUP}address_space = ["10.0.0.0/16"]\nsubnets = {subnets}\n{more}'
    )


def machine(name, more="", interface="", address="", subnet=SUBNET):
    addresses = f'{{ a = {{ name = "a", private_ip_subnet_resource_id = {subnet}, {address} }} }}'
    interfaces = f'{{ a = {{ name = "{name}", ip_configurations = {addresses}, {interface} }} }}'
    return azure(name, "compute-virtualmachine", f'{GROUP}os_type = "Linux"\nnetwork_interfaces = {interfaces}\n{more}')


def scale_set(name, more=""):
    interfaces = f'[{{ name = "a", ip_configuration = [{{ name = "a", subnet_id = {SUBNET} }}] }}]'
    return azure(name, "compute-virtualmachinescaleset", f"{GROUP}network_interface = {interfaces}\n{more}")


@pytest.mark.parametrize(("access", "expected"), [("Allow", {"reach"}), ("Deny", set())])
@pytest.mark.parametrize("on_subnet", [True, False])
@pytest.mark.parametrize("agent", [machine, scale_set])
def test_azures_security_groups_decide(gains, agent, on_subnet, access, expected):
    ends = 'source_address_prefix = "*", destination_address_prefix = "*", destination_port_range = "*"'
    rule = f'name = "in", priority = 100, direction = "Inbound", access = "{access}", protocol = "*", {ends}'
    group = azure("nsg", "network-networksecuritygroup", f"{GROUP}security_rules = {{ a = {{ {rule} }} }}")
    network = azure_network("network_security_group = { id = module.nsg.resource_id }" if on_subnet else "")
    link = "network_security_groups = { a = { network_security_group_resource_id = module.nsg.resource_id } }"
    api = machine("api", interface="" if on_subnet else link)
    assert gains("module.api", group, network, agent("agent"), api) == expected


@pytest.mark.parametrize(
    ("subnet", "address", "expected"),
    [
        ("", "", set()),
        ("default_outbound_access_enabled = true", "", {"reach"}),
        ("", "create_public_ip_address = true", {"reach"}),
    ],
)
def test_azures_subnets_are_private_by_default(gains, subnet, address, expected):
    assert gains("internet", azure_network(subnet), machine("agent", address=address)) == expected


@pytest.mark.parametrize(("reverse", "expected"), [("true", {"reach"}), ("false", set())])
def test_a_peering_needs_both_halves(gains, reverse, expected):
    far = azure("far", "network-virtualnetwork", f'{GROUP}address_space = ["10.1.0.0/16"]')
    subnet = """module "subnet" {
      source         = "Azure/avm-res-network-virtualnetwork/azurerm//modules/subnet"
      name           = "apps"
      parent_id      = module.far.resource_id
      address_prefix = "10.1.0.0/24"
    }\n"""
    peering = (
        f'name = "a", remote_virtual_network_resource_id = module.far.resource_id, create_reverse_peering = {reverse}'
    )
    near = azure_network(more=f"peerings = {{ a = {{ {peering} }} }}")
    api = machine("api", subnet="module.subnet.resource_id")
    assert gains("module.api", near, far, subnet, machine("agent"), api) == expected


@pytest.mark.parametrize(("ids", "expected"), [("[module.identity.resource_id]", {"read"}), ("[]", set())])
@pytest.mark.parametrize("agent", [machine, scale_set])
def test_a_machine_holds_the_identities_that_it_lists(gains, agent, ids, expected):
    role = "/providers/Microsoft.Authorization/roleDefinitions/2a2b9908-6ea1-4ae2-8e65-a410df84e7d1"
    grant = f'scope = azurerm_storage_account.data.id, role_definition_id_or_name = "{role}"'
    identity = azure(
        "identity", "managedidentity-userassignedidentity", f"{GROUP}role_assignments = {{ a = {{ {grant} }} }}"
    )
    holder = agent("agent", f"managed_identities = {{ user_assigned_resource_ids = {ids} }}")
    assert gains("azurerm_storage_account.data", azure_network(), STORAGE, identity, holder) == expected


@pytest.mark.parametrize(("flag", "is_missing"), [("true", False), ("false", True)])
def test_googles_subnets_keep_their_flow_logs(repo, flag, is_missing):
    network = google_network().replace("subnet_ip", f'subnet_flow_logs = "{flag}", subnet_ip')
    repo({"main.tf": network + template("agent", 'labels = { sandpath-zone = "sandbox" }')})
    assert any("no flow log" in finding.message for finding in analyzer.scan().findings) is is_missing
