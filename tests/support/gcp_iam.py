"""Shorthand for writing the grants and deny policies of one Google Cloud project."""

BASE = """
provider "google" { project = "acme" }
resource "google_service_account" "agent" { account_id = "agent" }
resource "google_service_account" "other" { account_id = "other" }
resource "google_storage_bucket" "data" { name = "acme-data" }
"""
AGENT = "google_service_account.agent.member"
VIEWER = "roles/storage.objectViewer"


def block(kind, name, *lines):
    return f'resource "google_{kind}" "{name}" {{\n' + "\n".join(lines) + "\n}\n"


def grant(role, kind="project", on='project = "acme"', member=AGENT, when=None):
    condition = f"condition {{\n expression = <<E\n{when}\nE\n}}" if when else ""
    name = "g" + "".join(filter(str.isalnum, role + member))
    return block(f"{kind}_iam_member", name, on, f'role = "{role}"', f"member = {member}", condition)


def deny(*lines, permission="storage.googleapis.com/objects.get", who="principalSet://goog/public:all", project="acme"):
    rule = "\n".join([f'denied_principals = ["{who}"]', f'denied_permissions = ["{permission}"]', *lines])
    parent = f'parent = urlencode("cloudresourcemanager.googleapis.com/projects/{project}")'
    return grant(VIEWER) + block("iam_deny_policy", "d", parent, f"rules {{\ndeny_rule {{\n{rule}\n}}\n}}")
