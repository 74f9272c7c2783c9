"""Files to commit and change, and shorthand for scanning the change."""

import analyzer
from tests.support.projects import LEAKY
from tests.support.scans import FIXTURES

POD = """\
apiVersion: v1
kind: Pod
metadata: {name: sandbox, namespace: agents}
spec: {containers: [{name: main, image: alpine}]}
---
apiVersion: v1
kind: Pod
metadata: {name: db, namespace: shop}
spec: {containers: [{name: main, image: postgres}]}
"""
DENY = """\
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-all
  namespace: agents
spec: {podSelector: {}, policyTypes: [Egress]}
"""


def changed(**options):
    return analyzer.scan(diff_base="main", **options)


def demo(twin):
    folder = FIXTURES / "demo" / twin
    return {file.relative_to(folder).as_posix(): file.read_text() for file in sorted(folder.glob("*/*"))}


def labelled(service, zone):
    return LEAKY.replace(f"  {service}:\n", f"  {service}:\n    labels: {{sandpath-zone: {zone}}}\n")
