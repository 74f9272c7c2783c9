"""Small projects that the tests of changes and policy share."""

from analyzer import Severity

SEALED = """\
services:
  sandbox:
    image: alpine
    networks: [cell]
  db:
    image: postgres
    environment:
      POSTGRES_PASSWORD: orders-pw-93ab
    networks: [data]
networks:
  cell: {internal: true}
  data: {internal: true}
"""
LEAKY = SEALED.replace("[cell]", "[data]")
WITH_CACHE = LEAKY.replace("networks:\n  cell", "  cache:\n    image: mysql\n    networks: [data]\nnetworks:\n  cell")


def settings(text):
    return {"sandpath.yaml": f"version: 1\n{text}\n"}


def exception(targets="db", expires="2099-01-01"):
    entry = f"{{rule: network-path, source: sandbox, targets: [{targets}], reason: moving, expires: {expires}}}"
    return settings(f"exceptions: [{entry}]")


def inline(text, comment="network-path to db until 2099-01-01: moving"):
    return text.replace("alpine\n", f"alpine\n    # sandpath: ignore {comment}\n")


def failing(result):
    return sorted(each.rule.id for each in result.findings if each.severity >= Severity.HIGH)
