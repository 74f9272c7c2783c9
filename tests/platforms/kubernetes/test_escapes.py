"""Ways from a pod to its node, and from there to other pods."""

import pytest

from tests.support.manifests import all_gains, gains, namespace, obj, pod, said, secret, write

PRIVILEGED = {"securityContext": {"privileged": True}}
WORK = {"volumeMounts": [{"name": "work", "mountPath": "/work"}]}

pytestmark = pytest.mark.usefixtures("repo")


def capable(name):
    return {"securityContext": {"capabilities": {"add": [name]}}}


def on_node(path, read_only=False, **fields):
    mounts = [{"name": "it", "mountPath": "/host", "readOnly": read_only}]
    return pod("box", {"volumeMounts": mounts}, volumes=[{"name": "it", "hostPath": {"path": path}}], **fields)


def helped(**helper):
    return pod(
        "box", initContainers=[{"name": "helper", **PRIVILEGED, **helper}], volumes=[{"name": "work", "emptyDir": {}}]
    )


@pytest.mark.parametrize(
    ("box", "access"),
    [
        (pod("box"), None),
        (pod("box", PRIVILEGED), "control"),
        (pod("box", PRIVILEGED, hostUsers=False), None),
        (pod("box", PRIVILEGED, runtimeClassName="gvisor"), None),
        (pod("box", PRIVILEGED, runtimeClassName="kata"), "control?"),
        (pod("box", PRIVILEGED, runtimeClassName="kata-qemu"), None),
        (on_node("/", runtimeClassName="kata-qemu"), "control"),
        (pod("box", capable("SYS_MODULE")), "control"),
        (pod("box", capable("SYS_ADMIN"), runtimeClassName="kata-qemu"), None),
        (pod("box", capable("NET_ADMIN"), hostNetwork=True), None),
        (pod("box", capable("SYS_PTRACE"), shareProcessNamespace=True), None),
        (pod("box", capable("SYS_PTRACE"), hostPID=True), "control"),
        (pod("box", hostPID=True), "read"),
        (pod("box", securityContext={"windowsOptions": {"hostProcess": True}}), "control"),
        (helped(restartPolicy="Always", **WORK), "control"),
        (helped(restartPolicy="Always"), "control?"),
        (helped(**WORK), "control?"),
        (helped(), None),
        (on_node("/"), "control"),
        (on_node("/", runtimeClassName="gvisor"), "control"),
        (on_node("/proc/sys/kernel"), "control"),
        (on_node("/run/containerd/containerd.sock", read_only=True), "control"),
        (on_node("/var/run/docker.sock", runtimeClassName="gvisor"), "control?"),
        (on_node("/etc", read_only=True), "read"),
        (on_node("/root/.ssh", read_only=True), "read"),
        (on_node("/var/log"), "read?"),
        (on_node("/var/log", read_only=True), None),
        (on_node("/etc/localtime"), None),
        (on_node("/srv/cache"), None),
        (on_node("/srv/../etc/cron.d"), "control"),
    ],
)
def test_what_a_pod_gains_on_its_node(box, access):
    write(box)
    assert gains("escape").get("host") == access


@pytest.mark.parametrize(("name", "handler", "access"), [("safe", "runsc", None), ("gvisor", "runc", "control")])
def test_a_runtime_class_is_its_handler(name, handler, access):
    write(obj("node.k8s.io/v1", "RuntimeClass", name, handler=handler), pod("box", PRIVILEGED, runtimeClassName=name))
    assert gains("escape").get("host") == access


def test_pod_security_rejects_the_pod_and_that_is_said():
    write(namespace("default", "baseline"), pod("box", PRIVILEGED))
    assert gains("escape") == {}
    assert "Pod Security rejects" in said("note")[0]


def test_pod_security_does_not_see_through_a_claim():
    volume = obj("v1", "PersistentVolume", "root", spec={"hostPath": {"path": "/"}})
    claim = obj("v1", "PersistentVolumeClaim", "root", spec={"volumeName": "root"})
    box = pod("box", volumes=[{"name": "root", "persistentVolumeClaim": {"claimName": "root"}}])
    write(namespace("default", "restricted"), volume, claim, box)
    assert gains("escape")["host"] == "control"


def test_the_kubelets_folder_holds_other_pods_tokens_and_secrets():
    web = pod("shop/web", serviceAccountName="shopper", volumes=[{"name": "it", "secret": {"secretName": "login"}}])
    write(on_node("/var/lib/kubelet/pods", read_only=True), web, secret("shop/login"), secret("shop/unused", key="x"))
    found = gains("escape")
    assert found.items() >= {"host": "read", "web": "read", "shopper": "control", "login": "read"}.items()
    assert "unused" not in found


def avoiding(pool):
    terms = [{"matchExpressions": [{"key": "pool", "operator": "NotIn", "values": [pool]}]}]
    return {
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    }


POOL = {"nodeSelector": {"pool": "agents"}}
TAINTED = POOL | {"tolerations": [{"key": "agents", "operator": "Exists"}]}


@pytest.mark.parametrize(
    ("mine", "theirs", "access"),
    [
        ({}, {}, "control+"),
        ({}, {"nodeSelector": {"kubernetes.io/os": "linux"}}, "control+"),
        ({}, POOL, "control?+"),
        (POOL, {}, "control+"),
        (POOL, {"nodeSelector": {"pool": "shop"}}, None),
        (POOL, avoiding("agents"), None),
        (TAINTED, {}, "control?+"),
        (TAINTED, {"tolerations": [{"operator": "Exists"}]}, "control+"),
        ({"nodeName": "one"}, {"nodeName": "two"}, None),
    ],
)
def test_a_node_leads_to_the_pods_that_can_be_scheduled_there(mine, theirs, access):
    write(pod("box", PRIVILEGED, **mine), pod("shop/web", **theirs))
    assert all_gains("escape").get("web") == access
