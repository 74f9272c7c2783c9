"""Puts our facts and the output of `docker compose config` in one form, so that they can be compared."""

import json
import os
import shutil
import subprocess
from functools import cache

from analyzer.model.facts.docker import Base, HostPath, Volume
from analyzer.model.values import Tristate

HOME = "/home/deployer"


@cache
def program():
    if path := shutil.which("docker-compose"):
        return (path,)
    path = shutil.which("docker")
    if path and subprocess.run([path, "compose", "version"], capture_output=True, env={}).returncode == 0:
        return (path, "compose")
    return None


def run_config(folder, files=()):
    command = [*program(), *(f"--file={file}" for file in files), "--profile=*", "config", "--format=json"]
    # Only the variables that every shell has.
    return subprocess.run(command, cwd=folder, env={"HOME": HOME, "PWD": str(folder)}, capture_output=True, text=True)


def theirs(output):
    config = json.loads(output.replace("$$", "$"))
    return {name: _their_service(service, config) for name, service in config["services"].items()}


def ours(project, root):
    return {container.name: _our_service(container, root) for container in project.containers}


def _their_service(service, config):
    def network(key, options):
        entry = config["networks"][key]
        flags = entry.get("external", False), entry.get("internal", False)
        return entry["name"], *flags, entry.get("driver", "bridge"), sorted((options or {}).get("aliases", []))

    def mount(entry):
        source = entry.get("source")
        if source and entry["type"] == "volume":
            source = config["volumes"][source]["name"]
        elif source:
            source = os.path.normpath(source)
        return source, entry.get("read_only", False), entry.get("volume", {}).get("subpath", "")

    def blobs(kind, folder):
        for use in service.get(kind, []):
            target = os.path.join(folder, use.get("target", use["source"]))  # noqa: PTH118 - a path in a container
            yield target, (use["source"], config[kind][use["source"]].get("file"))

    return {
        **{key: service.get(key, "") for key in ("image", "container_name", "network_mode", "pid", "ipc", "user")},
        **{key: sorted(set(service.get(key, []))) for key in _LISTS},
        **{key: service.get(key, False) for key in ("privileged", "use_api_socket")},
        "runtime": service.get("runtime", ""),
        "command": [word for word in (service.get("entrypoint") or []) + (service.get("command") or []) if word],
        "healthcheck": service.get("healthcheck", {}).get("test", []),
        "environment": {name: value or "" for name, value in service.get("environment", {}).items()},
        "labels": service.get("labels", {}),
        "replicas": service.get("deploy", {}).get("replicas", service.get("scale")),
        "networks": {key: network(key, options) for key, options in service.get("networks", {}).items()},
        "ports": sorted(
            (port.get("host_ip", ""), port.get("published", ""), port["target"], port["protocol"])
            for port in service.get("ports", [])
        ),
        "mounts": {entry["target"]: mount(entry) for entry in service.get("volumes", [])}
        | {each.partition(":")[0]: (None, False, "") for each in service.get("tmpfs", [])},
        "blobs": dict([*blobs("secrets", "/run/secrets"), *blobs("configs", "/")]),
        "devices": sorted(device["source"] for device in service.get("devices", [])),
    }


_LISTS = ("cap_add", "cap_drop", "security_opt", "device_cgroup_rules", "profiles", "volumes_from")


def _unset(text):
    """The value in a shell that sets nothing else."""
    pieces = text.pieces if text else ()
    return "".join(piece if isinstance(piece, str) else HOME * (piece.name == "HOME") for piece in pieces)


def _our_service(container, root):
    def place(source):
        if isinstance(source, Volume):
            return _unset(source.name)
        if isinstance(source, HostPath):
            start = {Base.REPOSITORY: str(root), Base.HOME: HOME}.get(source.base, "")
            return os.path.normpath("/".join((start, *source.parts)) or "/")
        return None

    def network(attachment):
        entry = attachment.network
        return (
            _unset(entry.name),
            entry.external,
            entry.internal is Tristate.YES,
            entry.driver,
            sorted(attachment.aliases),
        )

    def values(located):
        return sorted(_unset(each.value) for each in located)

    def words(located):
        return [_unset(word) for word in located.value] if located else []

    def is_on(switch):
        return bool(switch) and switch.value is Tristate.YES

    modes = {key: getattr(container, key) for key in ("network_mode", "pid", "ipc")}
    return {
        **{key: _unset(getattr(container, key)) for key in ("image", "container_name", "user")},
        **{key: _unset(mode and mode.value) for key, mode in modes.items()},
        "cap_add": values(container.cap_add),
        "cap_drop": values(container.cap_drop),
        "security_opt": values(container.security_options),
        "device_cgroup_rules": values(container.device_rules),
        "profiles": sorted(container.profiles),
        "volumes_from": sorted(each.source + ":ro" * each.read_only for each in container.volumes_from),
        "privileged": is_on(container.privileged),
        "use_api_socket": is_on(container.api_socket),
        "runtime": container.runtime,
        "command": [word for word in words(container.command) if word],
        "healthcheck": words(container.healthcheck),
        "environment": {variable.name: _unset(variable.value) for variable in container.environment},
        "labels": dict(container.labels),
        "replicas": container.replicas,
        "networks": {each.network.key: network(each) for each in container.networks},
        "ports": sorted(port for each in container.published for port in _single_ports(each)),
        "mounts": {
            each.target: (place(each.source), each.read_only is Tristate.YES, each.subpath) for each in container.mounts
        },
        "blobs": {each.target: (each.blob.key, place(each.blob.file)) for each in container.blobs},
        "devices": values(container.devices),
    }


def _single_ports(published):
    ((protocol, first, last),) = published.ports.ranges
    _, low, high = published.host_ports.ranges[0] if published.host_ports else (None, 0, 0)
    for offset in range(last - first + 1):
        outside = "" if not low else f"{low}-{high}" if first == last and high > low else str(low + offset)
        yield _unset(published.host_ip), outside, first + offset, protocol
