"""The RBAC evaluator, and its agreement with a real API server."""

import csv
from pathlib import Path

import pytest
import yaml

from analyzer.catalog import Catalog
from analyzer.model.diagnostics import Diagnostics
from analyzer.model.facts.kubernetes import Cluster, Resource
from analyzer.model.inventory import Inventory
from analyzer.model.nodes import Deployment
from analyzer.model.tree import plain
from analyzer.model.values import Symbol, SymbolicString, Tristate
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.rbac.authorizer import Authorizer, Request, Subject, allows
from analyzer.platforms.kubernetes.rbac.permits import Permits
from analyzer.syntax import yaml_tree
from tests.support.manifests import RBAC, binding, grant, role, rule


def main_checkout():
    """This checkout, or the one of which it is a linked work tree."""
    here = Path(__file__).parents[3]
    link = here / ".git"
    return (here / link.read_text().removeprefix("gitdir:").strip()).parents[2] if link.is_file() else here


REFERENCE = main_checkout().parent / "shared/corpus/reference/rbac"
needs_reference = pytest.mark.skipif(not REFERENCE.is_dir(), reason="the API server's answers are not here")


def resources(text):
    for document in yaml_tree.parse(text, "rbac.yaml", yaml_tree.KUBECTL):
        for tree in document.entries["items"].items if "items" in document.entries else [document]:
            data = plain(tree)
            group, metadata = data["apiVersion"].rpartition("/")[0], data["metadata"]
            yield Resource(group, data["kind"], metadata["name"], metadata.get("namespace", ""), tree, tree.span)


def authorizer(found):
    cluster = Cluster(Deployment("test", "kubernetes", ()), "test", tuple(found))
    return Authorizer(Objects(cluster, Inventory(), Catalog(), Diagnostics()))


def answer(objects, *request):
    grants = authorizer(resources(yaml.safe_dump_all(objects))).grants(Subject.account("agents", "agent"))
    return allows(grants, Request(*request))


@needs_reference
def test_every_answer_is_the_api_servers():
    evaluator = authorizer(resources((REFERENCE / "semantics.yaml").read_text()))
    rows = list(csv.DictReader((REFERENCE / "answers.tsv").read_text().splitlines(), delimiter="\t"))
    wrong = []
    for row in rows:
        request = Request(*(row[key] for key in Request._fields))
        got = allows(evaluator.grants(Subject.account(row["sa_namespace"], row["sa"])), request)
        if got is not Tristate.of(row["allowed"] == "yes"):
            wrong.append(row)
    assert len(rows) == 756
    assert wrong == []


@needs_reference
@pytest.mark.parametrize("name", ["cluster-admin", "admin", "edit", "view", "system:node", "system:kubelet-api-admin"])
def test_a_built_in_role_allows_the_escalations_that_the_api_servers_does(name):
    bound = list(resources(yaml.safe_dump(binding("it", name))))
    real = [
        resource
        for resource in resources((REFERENCE / "builtin-rbac-v1.34.3.yaml").read_text())
        if resource.kind == "ClusterRole"
    ]

    def escalations(found):
        permits = Permits(Catalog()).of(authorizer(found).grants(Subject.account("agents", "agent")))
        return {(permit.escalation.gain, permit.escalation.resource) for permit in permits}

    assert escalations(bound) == escalations(bound + real)


@pytest.mark.parametrize(
    ("given", "asked", "allowed"),
    [
        (rule("get", "secrets"), ("get", "", "secrets", "shop", "db"), True),
        (rule("get", "secrets"), ("get", "", "secrets", "other", "db"), False),
        (rule("list", "secrets"), ("list", "", "secrets"), False),
        (rule("get", "secrets", "*"), ("get", "", "secrets", "shop", "db"), True),
        (rule("get", "secrets", "apps"), ("get", "", "secrets", "shop", "db"), False),
        (rule("get", "secrets", names="db"), ("get", "", "secrets", "shop", "db"), True),
        (rule("get", "secrets", names="*"), ("get", "", "secrets", "shop", "db"), False),
        (rule("list", "secrets", names="db"), ("list", "", "secrets", "shop"), False),
        (rule("*", "pods"), ("create", "", "pods/exec", "shop", "web"), False),
        (rule("*", "pods/*"), ("create", "", "pods/exec", "shop", "web"), False),
        (rule("*", "*/exec"), ("create", "", "pods/exec", "shop", "web"), True),
        (rule("*", "*"), ("create", "", "pods/exec", "shop", "web"), True),
        (rule("get", "nodes/proxy"), ("get", "", "nodes/proxy", "", "one"), False),
    ],
)
def test_a_rule_bound_in_a_namespace(given, asked, allowed):
    assert answer(grant("shop", given), *asked) is Tristate.of(allowed)


@pytest.mark.parametrize(
    ("kind", "name", "allowed"),
    [
        ("User", "system:serviceaccount:agents:agent", True),
        ("Group", "system:serviceaccounts:agents", True),
        ("Group", "system:serviceaccounts", True),
        ("Group", "system:authenticated", True),
        ("Group", "system:serviceaccounts:agents-two", False),
        ("User", "agent", False),
        ("ServiceAccount", "agent", False),
    ],
)
def test_subjects(kind, name, allowed):
    objects = grant("shop", rule("list", "secrets"), to={"kind": kind, "name": name})
    assert answer(objects, "list", "", "secrets", "shop") is Tristate.of(allowed)


def test_a_role_counts_only_in_its_own_namespace():
    objects = [role("other/reader", rule("list", "secrets")), binding("shop/it", "reader", kind="Role")]
    assert answer(objects, "list", "", "secrets", "shop") is Tristate.NO


@pytest.mark.parametrize(("name", "allowed"), [("view", False), ("edit", True), ("admin", True)])
def test_built_in_roles_gather_labelled_ones(name, allowed):
    extra = role("extra", rule("get", "widgets", "example.com"), labels={f"{RBAC}/aggregate-to-edit": "true"})
    assert answer([extra, binding("it", name)], "get", "example.com", "widgets") is Tristate.of(allowed)


def test_roles_that_gather_each_other_lose_their_own_rules_and_end():
    gathers = {"clusterRoleSelectors": [{"matchLabels": {"ring": "yes"}}]}
    ring = [role(name, rule("list", "secrets"), labels={"ring": "yes"}, aggregationRule=gathers) for name in "ab"]
    assert answer([*ring, binding("it", "a")], "list", "", "secrets") is Tristate.NO


@pytest.mark.parametrize("unknown", ["verb", "subject"])
def test_what_is_not_known_may_allow(unknown):
    given, bound = resources(yaml.safe_dump_all(grant(None, rule("list", "secrets"))))
    verb = given.tree.entries["rules"].items[0].entries["verbs"].items[0]
    subject = bound.tree.entries["subjects"].items[0].entries["name"]
    (verb if unknown == "verb" else subject).value = SymbolicString.of(Symbol("x", "x"))
    grants = authorizer([given, bound]).grants(Subject.account("agents", "agent"))
    assert allows(grants, Request("list", "", "secrets")) is Tristate.MAYBE
