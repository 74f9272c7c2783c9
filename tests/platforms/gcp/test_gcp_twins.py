"""From a workload to a target, by ways that take several of Google Cloud's parts at once."""

import pytest

import analyzer
from tests.support.eks import egress, files, pod
from tests.support.twins import block, both_gains, nested

AGENT, OTHER = "google_service_account.agent", "google_service_account.other"
BASE = (
    'provider "google" { project = "acme" }\n'
    + block(AGENT, 'account_id = "agent"')
    + block(OTHER, 'account_id = "other"')
    + block("google_compute_network.a", 'name = "a"', "auto_create_subnetworks = false")
    + block("google_compute_network.b", 'name = "b"', "auto_create_subnetworks = false")
)
IN_A, IN_B = "network = google_compute_network.a.id", "network = google_compute_network.b.id"
BUCKET = block("google_storage_bucket.t", 'name = "target"')
ON_BUCKET = "bucket = google_storage_bucket.t.name"
VIEWER = "roles/storage.objectViewer"
SERVICE = block("google_cloud_run_v2_service.t", 'name = "target"')
INTERNAL = SERVICE.replace("\n}", '\ningress = "INGRESS_TRAFFIC_INTERNAL_ONLY"\n}')


def run(*lines):
    template = nested("template", f"service_account = {AGENT}.email", *lines)
    return block("google_cloud_run_v2_service.agent", 'name = "sandbox"', template)


def machine(name, network=IN_A, *lines):
    return block(f"google_compute_instance.{name}", f'name = "{name}"', nested("network_interface", network), *lines)


def grant(role, *lines, kind="project", member=f"{AGENT}.member", name="g"):
    on = lines or ['project = "acme"']
    return block(f"google_{kind}_iam_member.{name}", f'role = "{role}"', f"member = {member}", *on)


def when(expression):
    return grant(VIEWER, 'project = "acme"', nested("condition", f'expression = "{expression}"'))


def database(*lines):
    settings = nested("settings.ip_configuration", "ipv4_enabled = false", *lines)
    return block("google_sql_database_instance.t", 'name = "target"', settings)


def allow(network, source):
    return block("google_compute_firewall.f", network, f'source_ranges = ["{source}"]', 'allow { protocol = "tcp" }')


def spoke(name, hub):
    linked = nested("linked_vpc_network", f"uri = google_compute_network.{name}.self_link")
    return block(f"google_network_connectivity_spoke.{name}", f'hub = "{hub}"', linked)


TWINS = {
    "table": (
        "read",
        run()
        + block("google_bigquery_dataset.d", 'dataset_id = "d"')
        + block("google_bigquery_table.t", "dataset_id = google_bigquery_dataset.d.dataset_id", 'table_id = "target"')
        + grant("roles/bigquery.<<data|metadata>>Viewer", 'dataset_id = "d"', kind="bigquery_dataset"),
    ),
    "invoker": ("reach", run() + SERVICE + grant("roles/run.<<invoker|viewer>>")),
    "internal ingress": (
        "reach",
        run("<<" + nested("vpc_access", 'egress = "ALL_TRAFFIC"', nested("network_interfaces", IN_A)) + "|>>")
        + INTERNAL
        + grant("roles/run.invoker"),
    ),
    "public by a policy": (
        "reach",
        run()
        + SERVICE
        + block(
            "google_iam_policy.p",
            nested("binding", 'role = "roles/run.invoker"', 'members = ["<<allUsers|user:a@b.c>>"]'),
            word="data",
        )
        + block(
            "google_cloud_run_v2_service_iam_policy.p",
            'name = "target"',
            "policy_data = data.google_iam_policy.p.policy_data",
        ),
    ),
    "public with no account": (
        "read",
        machine("sandbox")
        + BUCKET
        + grant(VIEWER, ON_BUCKET, kind="storage_bucket", member='"<<allUsers|user:a@b.c>>"'),
    ),
    "every account of a project": (
        "read",
        run()
        + BUCKET
        + grant(
            VIEWER,
            member='"principalSet://cloudresourcemanager.googleapis.com/projects/<<acme|lab>>/type/ServiceAccount"',
        ),
    ),
    "its own custom role": (
        "write",
        run()
        + BUCKET
        + block("google_project_iam_custom_role.c", 'role_id = "c"', 'permissions = ["iam.roles.<<update|get>>"]')
        + grant("${google_project_iam_custom_role.c.id}"),
    ),
    "HMAC key": (
        "read",
        run(nested("containers.env", 'name = "KEY"', "value = google_storage_hmac_key.k.secret"))
        + block("google_storage_hmac_key.k", f"service_account_email = <<{OTHER}|{AGENT}>>.email")
        + BUCKET
        + grant(VIEWER, member=f"{OTHER}.member"),
    ),
    "managed folder": (
        "read",
        run() + BUCKET + grant("roles/storage.<<object|bucket>>Viewer", ON_BUCKET, kind="storage_managed_folder"),
    ),
    "disk": (
        "read",
        run() + block("google_compute_disk.t", 'name = "target"') + grant("roles/compute.<<storageAdmin|viewer>>"),
    ),
    "in": ("read", run() + BUCKET + when("resource.service in ['a', '<<storage|pubsub>>.googleapis.com']")),
    "extract": ("read", run() + BUCKET + when("resource.name.extract('/buckets/{b}/') == '<<target|own>>'")),
    "function's direct egress": (
        "reach",
        block(
            "google_cloudfunctions2_function.f",
            'name = "sandbox"',
            nested(
                "service_config",
                f"service_account_email = {AGENT}.email",
                nested("direct_vpc_network_interface", f"<<{IN_A}|{IN_B}>>"),
            ),
        )
        + database(f"private_{IN_A}"),
    ),
    "Private Service Connect": (
        "reach",
        machine("sandbox")
        + database()
        + block(
            "google_compute_forwarding_rule.e",
            f"<<{IN_A}|{IN_B}>>",
            "target = google_sql_database_instance.t.psc_service_attachment_link",
        ),
    ),
    "connectivity hub": (
        "reach",
        machine("sandbox")
        + machine("target", IN_B)
        + allow(IN_B, "0.0.0.0/0")
        + spoke("a", "h")
        + spoke("b", "<<h|i>>"),
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_twins(repo, name):
    access, terraform = TWINS[name]
    assert both_gains(repo, BASE + terraform, "target", "sandbox") == (access, None)


def cluster(*lines):
    subnet = block(
        "google_compute_subnetwork.a",
        IN_A,
        'ip_cidr_range = "10.0.0.0/24"',
        nested("secondary_ip_range", 'range_name = "pods"', 'ip_cidr_range = "10.64.0.0/14"'),
    )
    placed = "subnetwork = google_compute_subnetwork.a.id"
    return BASE + subnet + block("google_container_cluster.main", 'name = "main"', placed, *lines)


def test_a_rule_for_the_range_of_the_pods(repo):
    terraform = cluster(nested("ip_allocation_policy", 'cluster_secondary_range_name = "pods"'))
    terraform += machine("target") + allow(IN_A, "10.<<64|128>>.0.0/14")
    assert both_gains(repo, files(terraform, pod()), "target", "agent") == ("reach", None)


def test_nodes_that_are_provisioned_on_demand(repo):
    defaults = nested(
        "auto_provisioning_defaults",
        f"service_account = {AGENT}.email",
        'oauth_scopes = ["<<cloud-platform|monitoring>>"]',
    )
    terraform = cluster("remove_default_node_pool = true", nested("cluster_autoscaling", "enabled = true", defaults))
    assert both_gains(repo, files(terraform + BUCKET + grant(VIEWER), pod()), "target", "agent") == ("read", None)


def test_gke_sandbox_takes_a_pod_to_its_own_pool(repo):
    def pool(account, *lines):
        config = nested("node_config", f"service_account = {account}.email", *lines)
        return block(f"google_container_node_pool.{account[-5:]}", "cluster = google_container_cluster.main.id", config)

    pools = pool(AGENT) + pool(OTHER, 'sandbox_config { sandbox_type = "gvisor" }')
    terraform = cluster("remove_default_node_pool = true") + pools + BUCKET + grant(VIEWER)
    written = files(terraform, pod(runtimeClassName="<<runc|gvisor>>"))
    assert both_gains(repo, written, "target", "agent") == ("read", None)


def test_one_root_looks_up_the_account_of_another(repo):
    provider = 'variable "project" {}\nprovider "google" { project = var.project }\n'
    lookup = block("google_service_account.x", 'account_id = "<<agent|api>>"', word="data")
    reads = grant(VIEWER, ON_BUCKET, kind="storage_bucket", member="data.google_service_account.x.member")
    written = {
        "a/main.tf": provider + block(AGENT, 'account_id = "agent"') + run(),
        "b/main.tf": provider + lookup + BUCKET + reads,
    }
    assert both_gains(repo, written, "target", "sandbox") == ("read", None)


def test_a_pod_on_autopilot_invokes_an_internal_service(repo):
    member = '"serviceAccount:acme.svc.id.goog[<<agents|shop>>/worker]"'
    terraform = cluster("enable_autopilot = true") + INTERNAL + grant("roles/run.invoker", member=member)
    allowed = egress({"ports": [{"port": 80}, {"port": 443}]})
    assert both_gains(repo, files(terraform, pod(), allowed), "target", "agent") == ("reach", None)


@pytest.mark.parametrize(
    ("written", "is_reported"),
    [
        ({"main.tf": BASE + machine("agent", IN_A, nested("service_account", 'scopes = ["cloud-platform"]'))}, True),
        ({"main.tf": BASE + machine("agent", IN_A, nested("service_account", f"email = {OTHER}.email"))}, False),
        (files(cluster(), pod()), True),
        (files(cluster("enable_autopilot = true"), pod()), False),
    ],
    ids=range(4),
)
def test_metadata_is_reported_where_it_gives_more_than_the_chosen_identity(repo, written, is_reported):
    repo(written)
    found = analyzer.scan(sandboxes=["agent"]).findings
    assert any(path.target.name == "metadata" for each in found for path in each.paths) == is_reported
