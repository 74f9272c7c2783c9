"""Shorthand for writing Google Cloud networks, machines and firewall rules in Terraform."""


def resource(address, *lines):
    kind, name = address.split(".")
    return "\n".join([f'resource "google_{kind}" "{name}" {{', f'name = "{name}"', *lines, "}", ""])


def block(kind, *lines):
    return "\n".join([f"{kind} {{", *lines, "}"])


def network(name, prefix, *lines):
    placed = f"network = google_compute_network.{name}.id", f'ip_cidr_range = "{prefix}.0.0/24"'
    vpc = resource(f"compute_network.{name}", "auto_create_subnetworks = false", *lines)
    return vpc + resource(f"compute_subnetwork.{name}", *placed)


def vm(name, *lines, subnet="a", public=False):
    interface = f"subnetwork = google_compute_subnetwork.{subnet}.id", "access_config {}" if public else ""
    account = block("service_account", f'email = "{name}@p.iam.gserviceaccount.com"', "scopes = []")
    return resource(
        f"compute_instance.{name}", f'tags = ["{name}"]', account, block("network_interface", *interface), *lines
    )


def rule(name, action, *lines, net="a", protocol='"all"'):
    traffic = block(action, f"protocol = {protocol}")
    return resource(f"compute_firewall.{name}", f"network = google_compute_network.{net}.name", traffic, *lines)


BASE = 'provider "google" {\nproject = "p"\nregion = "us-east1"\n}\nvariable "x" {}\n'
BASE += network("a", "10.1") + network("b", "10.2") + network("c", "10.3")
ANY, OUT = 'source_ranges = ["10.0.0.0/8"]', 'direction = "EGRESS"'
PAIR, APART = vm("box") + vm("db"), vm("box") + vm("db", subnet="b") + rule("in", "allow", ANY, net="b")
OPEN = PAIR + rule("in", "allow", ANY)


def deny_out(*ranges):
    return rule("out", "deny", OUT, f"destination_ranges = {list(ranges)}".replace("'", '"'))
