# What Sandpath knows about Kubernetes objects.

# Kinds that run pods. Paths are dotted, from the top of the object; {name} is the object's name.
#   resource     its plural in RBAC rules; left out, the kind in lower case with an s
#   template     where its pod template is
#   inline       mappings that set the image, variables, account and volumes without a pod template
#   sandbox      what it is, if objects of this kind are sandboxes
#   account      the service account when none is set; `default` if left out
#   automount    false if its controller turns the token off unless the template asks for it
#   fixed        true if its pod template cannot be changed once it exists
#   labels       what its controller adds to its pods; null is a value that is only known at run time
#   claims       where its volume claim templates are
#   pods         patterns for the names of its pods; {name}-* if left out
#   secret_keys, secret_refs, host_paths   the inline lists of Secret keys, whole Secrets and node folders
#   docker       where it sets `dockerEnabled`, if its controller adds a privileged Docker engine unless that is false
#   linked_secret  a Secret key that it takes by way of another object
#   controller_secret  where it names a Secret in its namespace that its controller uses, and its pods are not handed
workloads:
  - {group: "", kind: Pod, template: "", fixed: true, pods: ["{name}"]}
  - {group: "", kind: ReplicationController, template: spec.template}
  - {group: apps, kind: Deployment, template: spec.template, labels: {pod-template-hash: null}}
  - {group: apps, kind: ReplicaSet, template: spec.template}
  - {group: apps, kind: DaemonSet, template: spec.template}
  - group: apps
    kind: StatefulSet
    template: spec.template
    claims: spec.volumeClaimTemplates
    pods: ["{name}-[0-9]", "{name}-[0-9][0-9]", "{name}-[0-9][0-9][0-9]"]
    labels: {statefulset.kubernetes.io/pod-name: "{name}-0", apps.kubernetes.io/pod-index: "0"}
  - group: batch
    kind: Job
    template: spec.template
    fixed: true
    labels: {job-name: "{name}", batch.kubernetes.io/job-name: "{name}"}
  - group: batch
    kind: CronJob
    template: spec.jobTemplate.spec.template
    labels: {job-name: null, batch.kubernetes.io/job-name: null}
  - {group: argoproj.io, kind: Rollout, template: spec.template}
  - {group: apps.openshift.io, kind: DeploymentConfig, template: spec.template}
  - {group: serving.knative.dev, kind: Service, template: spec.template, labels: {serving.knative.dev/service: "{name}"}}
  - {group: keda.sh, kind: ScaledJob, template: spec.jobTargetRef.template}
  - {group: helm.sh, kind: Release, template: spec.template, pods: ["{name}*"]}  # stands for a chart that was not read

  - group: agents.x-k8s.io
    kind: Sandbox
    resource: sandboxes
    template: spec.podTemplate
    claims: spec.volumeClaimTemplates
    pods: ["{name}"]
    labels: {agents.x-k8s.io/sandbox-name-hash: null}
    sandbox: an agent-sandbox Sandbox
  - group: extensions.agents.x-k8s.io
    kind: SandboxTemplate
    template: spec.podTemplate
    claims: spec.volumeClaimTemplates
    automount: false
    labels: {agents.x-k8s.io/sandbox-name-hash: null, agents.x-k8s.io/sandbox-template-ref-hash: null, agents.x-k8s.io/claim-uid: null}
    sandbox: an agent-sandbox SandboxTemplate
  - group: sandbox.opensandbox.io
    kind: Pool
    template: spec.template
    labels: {sandbox.opensandbox.io/pool-name: "{name}"}
    sandbox: an OpenSandbox Pool
  - {group: sandbox.opensandbox.io, kind: BatchSandbox, resource: batchsandboxes, template: spec.template, sandbox: an OpenSandbox BatchSandbox}
  - {group: agents.kruise.io, kind: Sandbox, resource: sandboxes, template: spec.template, sandbox: an OpenKruise Sandbox}
  - {group: agents.kruise.io, kind: SandboxSet, template: spec.template, sandbox: an OpenKruise SandboxSet}

  - group: actions.github.com
    kind: AutoscalingRunnerSet
    template: spec.template
    controller_secret: spec.githubConfigSecret
    labels:
      app.kubernetes.io/component: runner
      app.kubernetes.io/part-of: gha-runner-scale-set
      actions.github.com/scale-set-name: "{name}"
      actions-ephemeral-runner: "True"
    sandbox: a set of GitHub Actions runners
  - group: actions.summerwind.dev
    kind: RunnerSet
    template: spec.template
    claims: spec.volumeClaimTemplates
    docker: spec
    sandbox: a set of GitHub Actions runners
  - {group: actions.summerwind.dev, kind: Runner, template: "", inline: [spec], docker: spec, pods: ["{name}"], sandbox: a GitHub Actions runner}
  - group: actions.summerwind.dev
    kind: RunnerDeployment
    template: spec.template
    inline: [spec.template.spec]
    docker: spec.template.spec
    labels: {runner-deployment-name: "{name}"}
    sandbox: a set of GitHub Actions runners

  - group: kubeflow.org
    kind: Notebook
    template: spec.template
    pods: ["{name}-0"]
    labels: {notebook-name: "{name}", statefulset: "{name}"}
    sandbox: a Kubeflow Notebook

  - &kagent
    group: kagent.dev
    kind: Agent
    inline: [spec.declarative.deployment, spec.byo.deployment, spec.deployment]
    account: "{name}"
    labels: {app: kagent, kagent: "{name}", app.kubernetes.io/name: "{name}", app.kubernetes.io/managed-by: kagent}
    linked_secret: {name: spec.declarative.modelConfig, kind: ModelConfig, secret: spec.apiKeySecret, key: spec.apiKeySecretKey}
    sandbox: a kagent agent
  - {<<: *kagent, kind: SandboxAgent}
  - group: kagent.dev
    kind: MCPServer
    inline: [spec.deployment]
    account: "{name}"
    secret_refs: secretRefs
    labels: {app.kubernetes.io/name: "{name}", app.kubernetes.io/instance: "{name}"}
  - group: toolhive.stacklok.dev
    kind: MCPServer
    template: spec.podTemplateSpec
    inline: [spec]
    account: "{name}-sa"
    secret_keys: secrets
    host_paths: volumes
    labels: {<<: &toolhive {toolhive: "true", toolhive-name: "{name}", app.kubernetes.io/instance: "{name}"}, app: mcpserver, app.kubernetes.io/name: mcpserver}
  - group: toolhive.stacklok.dev
    kind: VirtualMCPServer
    template: spec.podTemplateSpec
    inline: [spec]
    account: "{name}-vmcp"
    labels: {<<: *toolhive, app: virtualmcpserver, app.kubernetes.io/name: virtualmcpserver}
  - group: toolhive.stacklok.dev
    kind: MCPRemoteProxy
    resource: mcpremoteproxies
    inline: [spec]
    account: "{name}-remote-proxy-runner"
    labels: {<<: *toolhive, app: mcpremoteproxy, app.kubernetes.io/name: mcpremoteproxy}

# Kinds that only ask for the pods of another object, which `names` gives in one of its places.
# A `claim` may add `env` and `additionalPodMetadata` to them.
references:
  - {group: extensions.agents.x-k8s.io, kind: SandboxWarmPool, to: SandboxTemplate, names: [spec.sandboxTemplateRef.name]}
  - {group: extensions.agents.x-k8s.io, kind: SandboxClaim, to: SandboxTemplate, names: [spec.sandboxTemplateRef.name], claim: true}
  - {group: extensions.agents.x-k8s.io, kind: SandboxClaim, to: SandboxWarmPool, names: [spec.warmPoolRef.name], claim: true}
  - {group: sandbox.opensandbox.io, kind: BatchSandbox, to: Pool, names: [spec.poolRef]}

# Kinds for which an operator runs a database.
#   labels, more_labels   what its pods carry, and where the object adds to that
#   services              the Services that the operator makes
#   secrets, secret_names the Secrets that it makes, and where the object names others; `key` holds the password
#   more_keys             other keys of those Secrets that spell the password out
databases:
  - group: postgresql.cnpg.io
    kind: Cluster
    noun: PostgreSQL cluster
    ports: [5432]
    labels: {cnpg.io/cluster: "{name}", cnpg.io/podRole: instance, cnpg.io/instanceRole: primary}
    more_labels: spec.inheritedMetadata.labels
    services: ["{name}-rw", "{name}-ro", "{name}-r"]
    secrets: ["{name}-app", "{name}-superuser"]
    more_keys: [uri, jdbc-uri, fqdn-uri, fqdn-jdbc-uri, pgpass]
    secret_names: [spec.bootstrap.initdb.secret.name, spec.superuserSecret.name]
  - group: acid.zalan.do
    kind: postgresql
    noun: PostgreSQL cluster
    ports: [5432]
    labels: {application: spilo, cluster-name: "{name}", spilo-role: master}
    services: ["{name}", "{name}-repl"]
    secrets: ["postgres.{name}.credentials.postgresql.acid.zalan.do"]
  - group: postgres-operator.crunchydata.com
    kind: PostgresCluster
    noun: PostgreSQL cluster
    ports: [5432]
    labels: {postgres-operator.crunchydata.com/cluster: "{name}", postgres-operator.crunchydata.com/role: master}
    more_labels: spec.metadata.labels
    services: ["{name}-primary", "{name}-replicas", "{name}-ha"]
    secrets: ["{name}-pguser-{name}"]
    more_keys: [uri, jdbc-uri, pgbouncer-uri, pgbouncer-jdbc-uri]
  - group: k8s.mariadb.com
    kind: MariaDB
    noun: MariaDB server
    ports: [3306]
    labels: {app.kubernetes.io/name: mariadb, app.kubernetes.io/instance: "{name}"}
    services: ["{name}", "{name}-primary"]
    secret_names: [spec.rootPasswordSecretKeyRef.name, spec.passwordSecretKeyRef.name]
  - group: mongodbcommunity.mongodb.com
    kind: MongoDBCommunity
    noun: MongoDB replica set
    ports: [27017]
    labels: {app: "{name}-svc"}
    services: ["{name}-svc"]
  - group: elasticsearch.k8s.elastic.co
    kind: Elasticsearch
    noun: Elasticsearch cluster
    ports: [9200]
    labels: {common.k8s.elastic.co/type: elasticsearch, elasticsearch.k8s.elastic.co/cluster-name: "{name}"}
    services: ["{name}-es-http"]
    secrets: ["{name}-es-elastic-user"]
    key: elastic

# Objects of these groups describe or patch pods, and run none. An object of any other unlisted kind is a workload
# if it holds a pod template.
not_workloads: ["", "*.k8s.io", argoproj.io, cilium.io, apiextensions.crossplane.io, kyverno.io, "*.kyverno.io", "*.gatekeeper.sh",
                "*.fluxcd.io", kro.run, template.openshift.io]

# Pod labels that mark a sandbox.
sandbox_labels:
  - {label: inspect/service, reason: is a service of an Inspect sandbox}
  - {label: agents.x-k8s.io/sandbox-name-hash, reason: is a pod of an agent-sandbox Sandbox}

# A workload whose name ends in one of these, and that may create pods, starts sandboxes and is none for its name alone.
control_plane_endings: [manager, server, api, service, backend, orchestrator, broker, dispatcher, spawner, launcher]

# Handlers that their installer, kata-deploy, sets up to pass no device of the node to a privileged container.
deviceless_handlers: ["kata-qemu*", "kata-clh*", "kata-cloud-hypervisor*", kata-fc, kata-dragonball, kata-stratovirt]

# Keys of a Secret that hold nothing secret.
public_keys: ["*.crt", "*.cert", "*.pub", "ca.*", "ca-*.pem", "ca_*.pem", cert.pem, known_hosts, namespace]

# The kubelet follows links in these folders when it is asked for logs.
log_folders: [/var/log/pods]

# Node labels that do not pick out a pool.
general_node_labels: ["*kubernetes.io/os", "*kubernetes.io/arch", "topology.kubernetes.io/*", "failure-domain.beta.kubernetes.io/*"]

# Audiences for which the API server accepts a projected token.
api_audiences: ["*kubernetes.default*", api, kubernetes, k3s, rke2, "https://container.googleapis.com/*", "*.azmk8s.io*"]

# Annotations by which a service account stands for an identity outside the cluster.
account_annotations: [eks.amazonaws.com/role-arn, iam.gke.io/gcp-service-account, azure.workload.identity/client-id]

# Kinds that may reject a pod for reasons that Sandpath does not evaluate, as GROUP/KIND.
admission: ["kyverno.io/*Policy", "policies.kyverno.io/ValidatingPolicy", "constraints.gatekeeper.sh/*",
            "admissionregistration.k8s.io/ValidatingAdmissionPolicyBinding", "policies.kubewarden.io/*AdmissionPolicy"]

# Kinds from which a controller makes a Secret.
#   name    where the Secret's name is, if not the object's
#   keys    a mapping whose keys are the Secret's
#   items   a list of its keys: `key` names one, which is the `property` of the secret at the path `remote`
#   wholes  a list of secrets whose keys it has all, each at the path `remote`, or found by a `search`
#   remote  equal values at these paths mean equal Secrets
secret_sources:
  - {group: bitnami.com, kind: SealedSecret, keys: spec.encryptedData}
  - group: external-secrets.io
    kind: ExternalSecret
    name: spec.target.name
    items: {at: spec.data, key: secretKey, remote: [remoteRef.key], property: remoteRef.property}
    wholes: {at: spec.dataFrom, remote: [extract.key], search: find}
  - {group: secrets.hashicorp.com, kind: VaultStaticSecret, name: spec.destination.name, remote: [spec.mount, spec.path]}
  - {group: secrets.hashicorp.com, kind: VaultDynamicSecret, name: spec.destination.name, remote: [spec.mount, spec.path]}
  - {group: onepassword.com, kind: OnePasswordItem, remote: [spec.itemPath]}

# Annotations by which a controller copies a Secret or ConfigMap. `from` is on the copy, and names NAMESPACE/NAME.
# `to` is on the original, and lists namespaces; if there is a `switch`, that turns it on, and no list means them all.
mirrors:
  - from: reflector.v1.k8s.emberstack.com/reflects
    to: [reflector.v1.k8s.emberstack.com/reflection-auto-namespaces, reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces]
    switch: reflector.v1.k8s.emberstack.com/reflection-auto-enabled
  - {from: replicator.v1.mittwald.de/replicate-from, to: [replicator.v1.mittwald.de/replicate-to]}

# Volume sources that two pods can share. `store` names the storage, and `path` a folder in it.
shared_volumes:
  - {source: nfs, noun: NFS export, store: [server], path: path}
  - {source: csi, noun: volume, store: [driver, volumeHandle]}
  - {source: awsElasticBlockStore, noun: disk, store: [volumeID]}
  - {source: gcePersistentDisk, noun: disk, store: [pdName]}
  - {source: azureDisk, noun: disk, store: [diskURI]}
  - {source: azureFile, noun: file share, store: [shareName]}
  - {source: glusterfs, noun: volume, store: [endpoints, path]}
  - {source: iscsi, noun: disk, store: [targetPortal, iqn]}

# CSI drivers whose storage is named by `volumeAttributes`, or by a `volumeHandle` that is STORE or STORE:PATH.
csi_drivers:
  - {driver: nfs.csi.k8s.io, source: nfs, store: [server], path: [share, subDir]}
  - {driver: smb.csi.k8s.io, store: [source], path: [subDir]}
  - {driver: s3.csi.aws.com, store: [bucketName]}
  - {driver: gcsfuse.csi.storage.gke.io, store: [bucketName], handle_is_store: true}
  - {driver: file.csi.azure.com, store: [shareName]}
  - {driver: efs.csi.aws.com, handle_has_path: true}

# Words in the name or labels of a policy, account or pod template that no pod uses. One of `sure_` makes it a sandbox's.
# One of `run_time_words` does so beside a launcher, and is otherwise a blind spot, unless one of `not_` stands by it.
sure_run_time_words: [singleuser, untrusted, ci runner, ci runners, ci job, ci jobs, ci agent, gitlab runner, github runner, actions runner,
                      gha runner, build agent, jenkins agent, user notebook, user notebooks, user workspace, user workspaces, user code]
run_time_words: [sandbox, sandboxes, sandboxed, untrusted, interpreter, singleuser, execution, executor, runner, runners, workspace, computer]
# These count only beside a launcher.
launched_words: [workflow, notebook, notebooks, workspaces, jupyter, kernel, devbox]
not_run_time_words: [controller, operator, manager, router, proxy, gateway, webhook, server, hook, api, admin, deployer, viewer,
                     db, database, postgres, postgresql, mysql, redis, mongo, mongodb, cache]
