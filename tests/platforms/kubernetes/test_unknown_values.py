"""A value that is only known at deployment makes a path possible, never absent."""

import pytest

from tests.support.manifests import gains, grant, pod, rule, said, write

pytestmark = pytest.mark.usefixtures("repo")


@pytest.mark.parametrize(
    "box",
    [
        pod("box", {"securityContext": {"privileged": "${PRIVILEGED}"}}),
        pod("box", {"securityContext": {"capabilities": {"add": ["${CAPABILITY}"]}}}),
        pod("box", volumes=[{"name": "it", "hostPath": {"path": "${FOLDER}"}}]),
    ],
)
def test_an_unknown_setting_may_lead_to_the_node(box):
    write(box)
    assert gains("escape")["host"] == "control?"


def test_an_unknown_account_may_be_any_of_its_namespace():
    here = grant("shop", rule("get", "secrets", names="near"), to="agents/agent", name="here")
    there = grant("shop", rule("get", "secrets", names="far"), to="other/agent", name="there")
    write(pod("agents/box", serviceAccountName="${ACCOUNT}"), here, there)
    found = gains("identity")
    assert (found.get("near"), found.get("far")) == ("read?", None)


def test_an_unknown_claim_is_a_blind_spot():
    write(pod("box", volumes=[{"name": "it", "persistentVolumeClaim": {"claimName": "${CLAIM}"}}]))
    assert any("a claim whose name is not known" in message for message in said("warning", sandboxes=["box"]))
