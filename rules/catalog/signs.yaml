# The signs that a workload is a sandbox, or is none, for every format. Their weights add up.
sandbox_at: 10
candidate_at: 6

# `says` reads after "it", and `{}` stands for a detail. Signs of one `group` are not independent: the heaviest counts.
# A platform or the linker reports a sign by its `id`. A row may also find itself, by patterns for the last segment of an
# image (`images`), a Dockerfile, start-up script or command (`scripts`), a variable's name (`variables`) or a mount point (`mounts`).
signs:
  # What it is.
  - {id: kind, weight: 30, says: "{}"}
  - {id: described, weight: 10, says: "{}"}

  # What it is called.
  - {id: strong-name, weight: 12, group: name, says: "has `{}` in its name"}
  - {id: container-name, weight: 10, group: name, says: "has `{}` in its container's name"}
  - {id: image-name, weight: 10, group: name, says: "has `{}` in its image's name"}
  - {id: build-name, weight: 10, group: name, says: "is built from `{}`"}
  - {id: weak-name, weight: 6, group: name, says: "has `{}` in its name"}

  # What it runs.
  - {id: known-image, weight: 24, group: program, says: "runs the image of {}"}
  - {id: known-base, weight: 10, group: program, says: "is built on the image of {}"}
  - {id: chart, weight: 10, group: program, says: "is a release of the chart `{}`"}
  - {id: agent-command, weight: 14, group: program, says: starts a coding agent}
  - {id: installs, weight: 10, group: program, says: "installs {}"}
  - {id: shared-build, weight: 4, group: program, says: "shares a build that has {}"}
  - {id: idles, weight: 4, group: session, says: idles until it is given commands}
  - {id: terminal, weight: 4, group: session, says: is given a terminal}

  # What it holds.
  - {id: model-key, weight: 4, group: model, says: holds the key of a language model}
  - {id: model, weight: 10, group: model, says: "is given a language model by `models`"}
  - {id: tool-gateway, weight: 10, says: "is given the tool gateway `{}`"}
  - {id: engine-socket, weight: 4, group: power, says: holds a container engine's socket}
  - {id: privileged, weight: 4, group: power, says: runs privileged}

  # How it is confined.
  - {id: runtime, weight: 10, says: "runs under {}"}
  - {id: no-network, weight: 4, group: confinement, says: is cut off from the network}
  - {id: confined, weight: 4, group: confinement, says: has no capabilities and a process limit}

  # Who calls it, and what feeds it.
  - {id: sent-code, weight: 10, says: "is sent code to run by {}"}
  - {id: ci-jobs, weight: 4, says: registers to run CI jobs}

  # Against.
  - {id: helper-name, weight: -7, group: helper, says: is named like a helper}
  - {id: other-name, weight: -4, group: helper, says: is named like an agent or a runner of another kind}
  - {id: helper-image, weight: -12, group: helper, says: "runs the image of a proxy, a monitor or another helper"}
  - {id: store, weight: -12, group: helper, says: is a data store}
  - {id: launcher, weight: -12, group: helper, says: starts sandboxes elsewhere}
  - {id: calls-sandbox, weight: -2, says: "calls the sandbox `{}`"}

  # In Terraform.
