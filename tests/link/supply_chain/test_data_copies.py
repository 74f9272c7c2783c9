"""Replicas, dumps, clones and snapshots, in Compose and Kubernetes."""

import pytest

from tests.support.pairs import LIVE, SPARE, check, compose, egress, kube, pod, service

ORIGIN = "«live¦made»"
POSTGRES = [
    f"{name}: {{image: 'postgres:17', environment: {{POSTGRES_PASSWORD: pw-{name}-7c1e9}}, {zone}}}"
    for name, zone in (("live", LIVE), ("made", SPARE))
]
CLAIMS = "".join(
    kube("PersistentVolumeClaim", name, labels=f"{{sandpath-zone: {zone}}}")
    for name, zone in (("shop/live", "production"), ("shop/made", "none"))
)
SNAPSHOTS = "snapshot.storage.k8s.io/v1"
MOUNTING = "image: alpine, volumeMounts: [{name: data, mountPath: /data}]"
WITH_COPY = (
    pod("agent", MOUNTING, "volumes: [{name: data, persistentVolumeClaim: {claimName: copy}}]") + egress() + CLAIMS
)
CNPG = "postgresql.cnpg.io/v1"


def cloud_native(spec):
    clusters = (
        kube("Cluster", f"shop/{name}", "spec: {instances: 1}", CNPG, f"{{sandpath-zone: {zone}}}")
        for name, zone in (("live", "production"), ("made", "none"))
    )
    login = "image: alpine, envFrom: [{secretRef: {name: copy-app}}]"
    return {
        "all.yaml": pod("agent", login)
        + egress("agents")
        + "".join(clusters)
        + kube("Cluster", "copy", f"spec: {spec}", CNPG, "{sandpath-zone: none}")
    }


CASES = {
    "Compose, a Redis replica": (
        compose(
            *(
                f"{name}: {{image: redis, command: 'redis-server --requirepass pw-{name}-7c1e9', {zone}}}"
                for name, zone in (("live", LIVE), ("made", SPARE))
            ),
            f"copy: {{image: redis, command: 'redis-server --replicaof {ORIGIN} 6379', networks: [cell, "
            f"default], {SPARE}}}",
        ),
        "live",
    ),
    "Compose, a PostgreSQL replica": (
        compose(
            *POSTGRES,
            f"copy: {{image: bitnami/postgresql, environment: {{POSTGRESQL_MASTER_HOST: {ORIGIN}, "
            f"POSTGRESQL_PASSWORD: pw-copy-7c1e9}}, networks: [cell, default], {SPARE}}}",
            sandbox="environment: {PGPASSWORD: pw-copy-7c1e9}",
        ),
        "live",
    ),
    "Compose, a dump that is loaded": (
        compose(
            *POSTGRES,
            "copy: {image: postgres, environment: {POSTGRES_PASSWORD: pw-copy-7c1e9}, networks: [cell, "
            f"default], {SPARE}}}",
            f"refresh: {{image: postgres, command: [sh, -c, 'pg_dump -h {ORIGIN} shop | psql -h copy shop'], {SPARE}}}",
            sandbox="environment: {PGPASSWORD: pw-copy-7c1e9}",
        ),
        "live",
    ),
    "Compose, a dump in a volume": (
        compose(
            *POSTGRES,
            f"backup: {{image: postgres, command: 'pg_dump -h {ORIGIN} -f /dumps/shop.sql', "
            f"volumes: ['dumps:/dumps'], {SPARE}}}",
            sandbox="volumes: ['dumps:/seed:ro']",
            rest="volumes: {dumps: }",
        ),
        "live",
    ),
    "Compose, a dump that seeds a store": (
        compose(
            *POSTGRES,
            f"backup: {{image: postgres, command: 'pg_dump -h {ORIGIN} -f /d/shop.sql', volumes: ['dumps:/d'], "
            f"{SPARE}}}",
            "copy: {image: postgres, environment: {POSTGRES_HOST_AUTH_METHOD: trust}, networks: [cell], "
            f"volumes: ['dumps:/docker-entrypoint-initdb.d:ro'], {SPARE}}}",
            rest="volumes: {dumps: }",
        ),
        "live",
    ),
    "Compose, a backup image": (
        compose(
            *POSTGRES,
            "backup: {image: prodrigestivill/postgres-backup-local, environment: {POSTGRES_HOST: "
            f"{ORIGIN}}}, volumes: ['dumps:/backups'], {SPARE}}}",
            sandbox="volumes: ['dumps:/seed:ro']",
            rest="volumes: {dumps: }",
        ),
        "live",
    ),
    "Kubernetes, a clone from another namespace": (
        {
            "all.yaml": WITH_COPY
            + kube(
                "PersistentVolumeClaim",
                "copy",
                f"spec: {{dataSourceRef: {{kind: PersistentVolumeClaim, namespace: shop, name: {ORIGIN}}}}}",
            )
            + kube("ReferenceGrant", "shop/agents", "spec: {}", "gateway.networking.k8s.io/v1beta1")
        },
        "shop/live",
    ),
    "Kubernetes, a snapshot's content": (
        {
            "all.yaml": WITH_COPY
            + kube("PersistentVolumeClaim", "copy", "spec: {dataSource: {kind: VolumeSnapshot, name: seed}}")
            + kube("VolumeSnapshot", "seed", "spec: {source: {volumeSnapshotContentName: b}}", SNAPSHOTS)
            + kube(
                "VolumeSnapshot",
                "shop/nightly",
                f"spec: {{source: {{persistentVolumeClaimName: {ORIGIN}}}}}",
                SNAPSHOTS,
            )
            + "".join(
                kube(
                    "VolumeSnapshotContent",
                    name,
                    f"spec: {{source: {{snapshotHandle: snap-1}}, volumeSnapshotRef: {{{ref}}}}}",
                    SNAPSHOTS,
                )
                for name, ref in (("a", "namespace: shop, name: nightly"), ("b", "namespace: agents, name: seed"))
            )
        },
        "shop/live",
    ),
    "Kubernetes, an ephemeral clone of a database's claim": (
        {
            "all.yaml": pod(
                "agent",
                MOUNTING,
                "volumes: [{name: data, ephemeral: {volumeClaimTemplate: {spec: {dataSource: {kind: "
                f"PersistentVolumeClaim, name: {ORIGIN}}}}}}}}}}}]",
            )
            + egress()
            + pod("db", MOUNTING, "volumes: [{name: data, persistentVolumeClaim: {claimName: live}}]", "production")
        },
        "db",
    ),
    "Kubernetes, a job that loads a dump": (
        {
            "all.yaml": pod("agent")
            + egress("preview")
            + "".join(
                pod(name, f"image: postgres, env: [{{name: {variable}}}]", zone=zone) + service(name, 5432)
                for name, variable, zone in (
                    ("shop/live", "POSTGRES_PASSWORD, value: pw-live-7c1e9", "production"),
                    ("shop/made", "POSTGRES_PASSWORD, value: pw-made-7c1e9", "none"),
                    ("preview/copy", "POSTGRES_HOST_AUTH_METHOD, value: trust", "none"),
                )
            )
            + pod(
                "shop/refresh",
                f"image: postgres, command: [sh, -c, 'pg_dump -h {ORIGIN}.shop.svc shop | psql -h copy.preview.svc']",
                zone="none",
            )
        },
        "shop/live",
    ),
    "CloudNativePG, a base backup": (
        cloud_native(
            "{bootstrap: {pg_basebackup: {source: it}}, externalClusters: [{name: it, "
            f"connectionParameters: {{host: {ORIGIN}-rw.shop.svc}}}}]}}"
        ),
        "shop/live",
    ),
    "CloudNativePG, an archive": (
        cloud_native(
            "{bootstrap: {recovery: {source: it}}, externalClusters: [{name: it, "
            f"barmanObjectStore: {{serverName: {ORIGIN}}}}}]}}"
        ),
        "shop/live",
    ),
    "Velero": (
        {
            "all.yaml": WITH_COPY.replace("claimName: copy", "claimName: live")
            + kube("Restore", "velero/it", "spec: {namespaceMapping: {«shop¦samples»: agents}}", "velero.io/v1")
        },
        "shop/live",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_read_of_a_copy_exposes_its_origin(repo, case):
    files, target = CASES[case]
    check(repo, files, "data-copy", target)
