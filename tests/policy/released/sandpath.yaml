# Sandpath's configuration. It works without one; what is declared here no longer depends on being recognised.
version: 1

zones:
  # What runs untrusted code. Paths start here.
  sandbox:
    - "cell"  # it is labelled `sandpath-zone: sandbox` (k8s/pods.yaml:2)
    - "aws_lambda_function.job"  # it is labelled `sandpath-zone: sandbox` (infra/main.tf:8)

  # What sandboxes must not get to.
  production:
    - "ledger"  # it is marked `prod` (k8s/pods.yaml:8)
    - "api"  # it is labelled `sandpath-zone: production` (compose.yaml:6)
    - "db"  # it is a data store that no sandbox owns (compose.yaml:11)
    - "aws_s3_bucket.reports"  # it is a data store that no sandbox owns (infra/main.tf:13)

  # What is no sandbox and no production, whatever it looks like.
  none:

# Files to leave out of the scan, as in .gitignore.
exclude:

# Paths to let pass until a date.
exceptions:
  - {rule: network-path, source: grader, targets: [db], reason: until it moves, expires: 2099-01-31}
  # - {rule: network-path, source: runner, targets: [db], reason: until it moves, expires: 2030-01-31}

# What must hold.
boundaries:
  - {from: cell, never: db}
  # - {from: runner, never: db}

intended:
  - {source: grader, target: api, access: read, reason: it reads its inputs}

custom: security
