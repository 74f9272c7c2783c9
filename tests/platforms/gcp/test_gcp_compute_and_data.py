"""Twins: each case is one estate in which the sandbox gets to the target, and a near miss in which it does not."""

import pytest

import analyzer
from tests.support.gcp_resources import ANY, APART, BASE, OPEN, OUT, PAIR, block, deny_out, network, resource, rule, vm
from tests.support.scans import gains

OWN = '"own@p.iam.gserviceaccount.com"'


def peering(one, other):
    ends = f"network = google_compute_network.{one}.id", f"peer_network = google_compute_network.{other}.self_link"
    return resource(f"compute_network_peering.{one}{other}", *ends)


def nat(*lines):
    router = resource("compute_router.r", "network = google_compute_network.a.id")
    return router + resource("compute_router_nat.n", "router = google_compute_router.r.name", *lines)


def run(name, *lines, container=(), outer=()):
    inner = block("containers", 'image = "app"', *container)
    return resource(
        f"cloud_run_v2_service.{name}", block("template", f"service_account = {OWN}", inner, *lines), *outer
    )


def sql(*lines):
    settings = block("settings", block("ip_configuration", *lines))
    return resource("sql_database_instance.db", 'database_version = "POSTGRES_16"', settings)


def policy(action, priority):
    match = block("match", 'src_ip_ranges = ["10.0.0.0/8"]', block("layer4_configs", 'ip_protocol = "all"'))
    owner = "firewall_policy = google_compute_network_firewall_policy.p.name"
    lines = owner, f'action = "{action}"', f"priority = {priority}", 'direction = "INGRESS"', match
    return resource(f"compute_network_firewall_policy_rule.{action}", *lines)


PEERED = peering("a", "b") + peering("b", "a")
REDIS = resource("redis_instance.db", "authorized_network = google_compute_network.a.id")
PRIVATE = sql("private_network = google_compute_network.a.id")
ALL_NAT = nat('source_subnetwork_ip_ranges_to_nat = "ALL_SUBNETWORKS_ALL_IP_RANGES"')
CONNECTOR = resource("vpc_access_connector.c", 'network = "a"', 'ip_cidr_range = "10.8.0.0/28"')
THROUGH = "connector = google_vpc_access_connector.c.id"
DIRECT = block("network_interfaces", 'network = "a"', 'subnetwork = "a"', 'tags = ["box"]')
POLICY = resource("compute_network_firewall_policy.p") + resource(
    "compute_network_firewall_policy_association.p",
    "attachment_target = google_compute_network.a.id",
    "firewall_policy = google_compute_network_firewall_policy.p.name",
)
ANYONE = resource("cloud_run_v2_service_iam_member.db", 'role = "roles/run.invoker"', 'member = "allUsers"')
SECRET = resource("secret_manager_secret.db", 'secret_id = "db"')
FROM_SECRET = block("value_source", block("secret_key_ref", "secret = google_secret_manager_secret.db.secret_id"))
BUCKET = resource("storage_bucket.db")
GCS = "bucket = google_storage_bucket.db.name"
USER = resource("sql_user.u", "instance = google_sql_database_instance.db.name", 'password = "k3j4-h5g6-f7d8"')


def filestore(clients):
    shares = block("file_shares", block("nfs_export_options", f'ip_ranges = ["{clients}"]'))
    return vm("box") + resource("filestore_instance.db", block("networks", 'network = "a"'), shares)


def password(value):
    env = block("env", 'name = "DB_PASSWORD"', f'value = "{value}"')
    return PRIVATE + USER + run("box", block("vpc_access", DIRECT), container=[env])


def listed_nat(subnet):
    listed = block("subnetwork", f"name = google_compute_subnetwork.{subnet}.id")
    return vm("box") + nat('source_subnetwork_ip_ranges_to_nat = "LIST_OF_SUBNETWORKS"', listed)


def function(*lines):
    return (
        CONNECTOR
        + REDIS
        + resource("cloudfunctions2_function.box", block("service_config", f"service_account_email = {OWN}", *lines))
    )


def first_generation(annotations):
    spec = block("spec", f"service_account_name = {OWN}")
    template = block("template", spec, block("metadata", f"annotations = {{ {annotations} }}"))
    return CONNECTOR + REDIS + resource("cloud_run_service.box", template)


TWINS = {
    "implied deny": ("reach", OPEN, PAIR),
    "priority": ("reach", *(OPEN + rule("no", "deny", ANY, f"priority = {each}") for each in (1001, 1000))),
    "unknown priority": ("reach?", *(OPEN + rule("no", "deny", ANY, f"priority = {each}") for each in ("var.x", 1))),
    "disabled": ("reach", *(OPEN + rule("no", "deny", ANY, f"disabled = {each}") for each in ("true", "false"))),
    "protocol": ("reach", *(PAIR + rule("in", "allow", ANY, protocol=each) for each in ('"tcp"', '"icmp"'))),
    "source tag": ("reach", *(PAIR + rule("in", "allow", f'source_tags = ["{each}"]') for each in ("box", "web"))),
    "target tag": ("reach", *(PAIR + rule("in", "allow", ANY, f'target_tags = ["{each}"]') for each in ("db", "web"))),
    "account": (
        "reach",
        *(
            PAIR + rule("in", "allow", f'source_service_accounts = ["{each}@p.iam.gserviceaccount.com"]')
            for each in ("box", "web")
        ),
    ),
    "unknown range": ("reach?", PAIR + rule("in", "allow", "source_ranges = [var.x]"), PAIR),
    "egress deny": ("reach", OPEN + deny_out("10.2.0.0/16"), OPEN + deny_out("10.1.0.0/16")),
    "policy": ("reach", *(PAIR + POLICY + policy("allow", 5) + policy("goto_next", each) for each in (6, 4))),
    "both halves": ("reach", APART + PEERED, APART + peering("a", "b")),
    "no transit": ("reach", APART + PEERED, APART + "".join(peering(*each) for each in ("ac", "ca", "bc", "cb"))),
    "shared vpc": ("reach", *(vm("box", 'project = "q"', subnet=each) + PRIVATE for each in "ab")),
    "service access": ("reach", vm("box") + PRIVATE + PEERED, vm("box", subnet="b") + PRIVATE + PEERED),
    "private ranges": (
        "reach",
        vm("box") + PRIVATE + deny_out("10.1.0.0/24"),
        vm("box") + PRIVATE + deny_out("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"),
    ),
    "authorized networks": (
        "reach",
        *(run("box") + sql(block("authorized_networks", f'value = "{each}"')) for each in ("0.0.0.0/0", "8.8.8.8/32")),
    ),
    "open cache": ("write", vm("box") + REDIS, vm("box", subnet="b") + REDIS),
    "exports": ("write", filestore("10.1.0.0/24"), filestore("10.9.0.0/24")),
    "connector": ("reach", *(CONNECTOR + vm("db") + run("box", each) for each in (block("vpc_access", THROUGH), ""))),
    "function": ("write", function("vpc_connector = google_vpc_access_connector.c.name"), function()),
    "annotation": ("write", first_generation('"run.googleapis.com/vpc-access-connector" = "c"'), first_generation("")),
    "direct egress": (
        "write",
        *(
            REDIS + run("box", block("vpc_access", DIRECT)) + rule("out", "deny", OUT, f'target_tags = ["{each}"]')
            for each in ("web", "box")
        ),
    ),
    "ingress": (
        "reach",
        *(
            run("box") + ANYONE + run("db", outer=[f'ingress = "INGRESS_TRAFFIC_{each}"'])
            for each in ("ALL", "INTERNAL_ONLY")
        ),
    ),
    "node pool": (
        "write",
        *(
            REDIS
            + resource("container_cluster.k", f'network = "{each}"', f'subnetwork = "{each}"')
            + resource("container_node_pool.box", "cluster = google_container_cluster.k.id")
            for each in "ab"
        ),
    ),
    "secret": ("read", SECRET + run("box", container=[block("env", 'name = "A"', FROM_SECRET)]), SECRET + run("box")),
    "bucket mount": ("write", BUCKET + run("box", block("volumes", block("gcs", GCS))), BUCKET + run("box")),
}
EGRESS = {
    "address": (vm("box", public=True), vm("box")),
    "nat": (vm("box") + ALL_NAT, vm("box", subnet="b") + ALL_NAT),
    "listed subnet": (listed_nat("a"), listed_nat("b")),
    "region": tuple(
        vm("box").replace("google_compute_subnetwork.a.id", '"far"')
        + resource("compute_subnetwork.far", 'network = "a"', f'region = "{each}"')
        + ALL_NAT
        for each in ("us-east1", "us-west1")
    ),
    "deny": tuple(vm("box", public=True) + deny_out(each) for each in ("8.0.0.0/8", "0.0.0.0/0")),
    "route": tuple(
        network("d", "10.4", f"delete_default_routes_on_create = {each}") + vm("box", subnet="d", public=True)
        for each in ("false", "true")
    ),
    "all traffic": tuple(
        run("box", block("vpc_access", DIRECT, f'egress = "{each}"')) for each in ("PRIVATE_RANGES_ONLY", "ALL_TRAFFIC")
    ),
}


@pytest.fixture
def reached(repo):
    def find(text, via=None):
        repo({"main.tf": BASE + text})
        return {name.rpartition(".")[2]: access for name, access in gains(via, "box").items()}

    return find


@pytest.mark.parametrize("case", TWINS)
def test_twins(reached, case):
    access, leaky, sealed = TWINS[case]
    assert reached(leaky).get("db") == access
    assert "db" not in reached(sealed)


@pytest.mark.parametrize("case", EGRESS)
def test_egress(reached, case):
    assert [reached(each).get("internet") for each in EGRESS[case]] == ["reach", None]


def test_a_users_password_and_a_route_open_the_database(reached):
    assert reached(password("k3j4-h5g6-f7d8"), "secret")["db"] == "write"
    assert "db" not in reached(password("another-value-91"), "secret")


def test_a_cache_with_auth_is_only_reached(reached):
    assert reached(vm("box") + REDIS.replace("\n}", "\nauth_enabled = true\n}"))["db"] == "reach"


def test_a_read_only_mount_reads(reached):
    assert reached(BUCKET + run("box", block("volumes", block("gcs", GCS, "read_only = true"))))["db"] == "read"


def test_a_network_that_is_not_here_may_allow_it(reached):
    machines = (
        resource(f"compute_instance.{each}", block("network_interface", "subnetwork = var.x")) for each in ("box", "db")
    )
    assert reached("".join(machines)) == {"db": "reach?", "internet": "reach?", "metadata": "reach"}


def test_sandboxes_are_recognised(repo):
    runner = run("exec").replace('"app"', '"langgenius/dify-sandbox"')
    repo({"main.tf": BASE + runner + run("api") + resource("workbench_instance.lab")})
    found = {each.name for each in analyzer.scan().sandboxes}
    assert found == {"google_cloud_run_v2_service.exec", "google_workbench_instance.lab"}


@pytest.mark.parametrize("wrong", ["[]", "{}", "7", "null", "[[1]]", "var.x", '""'])
def test_fields_of_the_wrong_type_do_not_stop_a_scan(reached, wrong):
    fields = [f"{name} = {wrong}" for name in ("network", "priority", "direction", "allow", "deny", "source_ranges")]
    odd = resource("compute_firewall.odd", *fields) + resource("compute_instance.odd", f"network_interface = {wrong}")
    assert "db" in reached(OPEN + odd + resource("redis_instance.odd", f"authorized_network = {wrong}"))


def test_a_key_in_the_environment_opens_what_its_account_may_read(reached):
    account = resource("service_account.s", 'account_id = "reader"').replace('name = "s"\n', "")
    key = resource("service_account_key.k", "service_account_id = google_service_account.s.name")
    member = "member = google_service_account.s.member"
    grant = resource("storage_bucket_iam_member.m", GCS, 'role = "roles/storage.objectViewer"', member)
    env = block("env", 'name = "CREDENTIALS"', "value = base64decode(google_service_account_key.k.private_key)")
    resource_index = account + key + BUCKET + grant
    assert reached(resource_index + run("box", container=[env]), "secret")["db"] == "read"
    assert "db" not in reached(resource_index + run("box"))
