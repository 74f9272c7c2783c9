# What reading Kubernetes files needs to know about kinds and layouts.

# The kinds of the API server itself. An object of one of these is known even when its apiVersion is wrong or missing.
built_in:
  - group: ""
    kinds: [Pod, PodTemplate, ReplicationController, Service, Endpoints, ServiceAccount, Secret, ConfigMap, Namespace,
            Node, PersistentVolume, PersistentVolumeClaim, ResourceQuota, LimitRange]
  - {group: apps, kinds: [Deployment, StatefulSet, DaemonSet, ReplicaSet]}
  - {group: batch, kinds: [Job, CronJob]}
  - {group: networking.k8s.io, kinds: [NetworkPolicy, Ingress, IngressClass]}
  - {group: rbac.authorization.k8s.io, kinds: [Role, RoleBinding, ClusterRole, ClusterRoleBinding]}
  - {group: autoscaling, kinds: [HorizontalPodAutoscaler]}
  - {group: policy, kinds: [PodDisruptionBudget, PodSecurityPolicy]}
  - {group: node.k8s.io, kinds: [RuntimeClass]}
  - {group: storage.k8s.io, kinds: [StorageClass, CSIDriver]}
  - {group: scheduling.k8s.io, kinds: [PriorityClass]}
  - {group: discovery.k8s.io, kinds: [EndpointSlice]}
  - {group: apiextensions.k8s.io, kinds: [CustomResourceDefinition]}
  - {group: apiregistration.k8s.io, kinds: [APIService]}
  - group: admissionregistration.k8s.io
    kinds: [MutatingWebhookConfiguration, ValidatingWebhookConfiguration, ValidatingAdmissionPolicy,
            ValidatingAdmissionPolicyBinding]

# Groups whose kinds have moved to the ones above.
retired_groups: [extensions]

# Files of other tools that are shaped like objects, and are never applied to a cluster.
foreign_groups:
  [backstage.io, "*.backstage.io", "*.config.k8s.io", config.kubernetes.io, kind.x-k8s.io, kubeadm.k8s.io, k3d.io,
   eksctl.io, kops.k8s.io, kpt.dev, audit.k8s.io, score.dev, ctlptl.dev, builtin, skaffold]

# Kinds that have no namespace, as KIND or GROUP/KIND. A CustomResourceDefinition in the repository adds its own.
cluster_scoped:
  [Namespace, Node, PersistentVolume, ClusterRole, ClusterRoleBinding, CustomResourceDefinition, APIService,
   StorageClass, CSIDriver, CSINode, VolumeAttachment, VolumeSnapshotClass, VolumeSnapshotContent, PriorityClass,
   RuntimeClass, IngressClass, GatewayClass, PodSecurityPolicy, CertificateSigningRequest, FlowSchema,
   PriorityLevelConfiguration, MutatingWebhookConfiguration, ValidatingWebhookConfiguration, ValidatingAdmissionPolicy,
   ValidatingAdmissionPolicyBinding, MutatingAdmissionPolicy, MutatingAdmissionPolicyBinding, AdminNetworkPolicy,
   BaselineAdminNetworkPolicy, ClusterNetworkPolicy, CiliumClusterwideNetworkPolicy, CiliumCIDRGroup,
   GlobalNetworkPolicy, GlobalNetworkSet, "*projectcalico.org/Tier", "*projectcalico.org/HostEndpoint",
   "*projectcalico.org/IPPool", ClusterIssuer, ClusterSecretStore, ClusterExternalSecret, kyverno.io/ClusterPolicy,
   ConstraintTemplate, "constraints.gatekeeper.sh/*", karpenter.sh/NodePool, EC2NodeClass, SecurityContextConstraints]

# Kinds that only restrict. One that the files leave undeployed must not seal anything.
restricting:
  [NetworkPolicy, AdminNetworkPolicy, BaselineAdminNetworkPolicy, ClusterNetworkPolicy, CiliumNetworkPolicy,
   CiliumClusterwideNetworkPolicy, GlobalNetworkPolicy, FQDNNetworkPolicy, AuthorizationPolicy, PeerAuthentication,
   ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding]

# Kinds that say what an account or a namespace may do.
granting: [Role, RoleBinding, ClusterRole, ClusterRoleBinding, Namespace]

# Kinds that give a pod its identity, credentials, settings or storage.
supplying:
  [ServiceAccount, Secret, ConfigMap, PersistentVolume, PersistentVolumeClaim, ExternalSecret, SealedSecret,
   SecretProviderClass]

# Annotations by which an object is not there while the workloads run: with `only` such words, or with `any` of them.
passing_hooks:
  - {annotation: helm.sh/hook, only: [pre-delete, post-delete, pre-rollback, post-rollback, test]}
  - {annotation: helm.sh/hook-delete-policy, with: helm.sh/hook, any: [hook-succeeded]}
  - {annotation: argocd.argoproj.io/hook, only: [SyncFail, PreDelete, PostDelete], any: [Skip]}
  - {annotation: argocd.argoproj.io/hook-delete-policy, with: argocd.argoproj.io/hook, any: [HookSucceeded]}

# Kinds that run code. Two sets of files that define the same one are versions of each other.
running:
  [Pod, Deployment, StatefulSet, DaemonSet, ReplicaSet, ReplicationController, Job, CronJob, Rollout, DeploymentConfig,
   Sandbox, SandboxTemplate, BatchSandbox, Pool, AutoscalingRunnerSet, RunnerDeployment, RunnerSet, Runner, Notebook,
   MCPServer, Agent, Release]

# The spellings of each environment. Alternatives are paired by these, with the first as the fallback.
environments:
  - [production, prod, prd, live]
  - [staging, stage, stg, preprod, pre-prod, uat]
  - [development, dev, develop]
  - [test, testing, qa]
  - [local, minikube]

# A values file with one of these in its path only shows how one is written.
sample_values: [example, examples, sample, samples, template, ci, tests]

# Manifests that are kept for reference, by a word in a folder's name, a word in the file's, or the file's last word.
shelved_folders:
  [archive, archives, archived, attic, backup, backups, bak, deprecated, disabled, doc, docs, draft, drafts, example,
   examples, graveyard, legacy, obsolete, old, optional, retired, sample, samples, trash, unused, wip]
shelved_files: [example, examples, sample, samples]
shelved_endings: [archived, bak, deprecated, disabled, dist, draft, obsolete, old, orig, unused]
# Each folder inside one of these is an environment, or a cluster.
environment_folders: [overlays, overlay, environments, environment, envs, env, stages]
cluster_folders: [clusters]
# ... but for these, which hold what the others have in common.
shared_folders: [base, bases, _base, common, shared, components, all]

# Kustomize. A path leads through lists as if they were not there; `[]` marks a list that is never created.

# Where the built-in kinds hold a pod's template.
pod_templates:
  - {kinds: [Deployment, StatefulSet, DaemonSet, ReplicaSet, ReplicationController, Job], path: spec/template}
  - {kinds: [CronJob], path: spec/jobTemplate/spec/template}
  - {kinds: [PodTemplate], path: template}
  - {kinds: [Pod], path: ""}

# The lists of built-in kinds that a strategic patch merges, as FIELD or PARENT/FIELD. It replaces any other list.
merge_keys:
  - keys: [name]
    lists: [containers, initContainers, ephemeralContainers, env, volumes, spec/imagePullSecrets, secrets, webhooks,
            resourceClaims, schedulingGates]
  - {keys: [mountPath], lists: [volumeMounts]}
  - {keys: [devicePath], lists: [volumeDevices]}
  - {keys: [ip], lists: [hostAliases]}
  - {keys: [uid], lists: [ownerReferences]}
  - {keys: [topologyKey, whenUnsatisfiable], lists: [topologySpreadConstraints]}
  - {keys: [containerPort, protocol], lists: [containers/ports, initContainers/ports, ephemeralContainers/ports]}
  - {keys: [port, protocol], lists: [spec/ports]}
  - {keys: [], lists: [metadata/finalizers]}

never_affixed: [Namespace, CustomResourceDefinition, APIService]

# The fields that each transformer sets. `in_pods` are paths below a pod's template.
template_labels:
  - {kinds: [Deployment, StatefulSet, DaemonSet, ReplicaSet, ReplicationController, Job, CronJob], create: true,
     in_pods: [metadata/labels]}
  - {kinds: [CronJob], create: true, paths: [spec/jobTemplate/metadata/labels]}
  - {kinds: [StatefulSet], create: true, paths: ["spec/volumeClaimTemplates[]/metadata/labels"]}
selector_labels:
  - {kinds: [Service, ReplicationController], create: true, paths: [spec/selector]}
  - {kinds: [Deployment, StatefulSet, DaemonSet, ReplicaSet], create: true, paths: [spec/selector/matchLabels]}
  - {kinds: [Job, PodDisruptionBudget], paths: [spec/selector/matchLabels]}
  - {kinds: [CronJob], paths: [spec/jobTemplate/spec/selector/matchLabels]}
  - kinds: [NetworkPolicy]
    paths: [spec/podSelector/matchLabels, spec/ingress/from/podSelector/matchLabels, spec/egress/to/podSelector/matchLabels]
  - kinds: [Deployment, StatefulSet]
    in_pods:
      - spec/topologySpreadConstraints/labelSelector/matchLabels
      - spec/affinity/podAffinity/requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels
      - spec/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels
      - spec/affinity/podAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/labelSelector/matchLabels
      - spec/affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/labelSelector/matchLabels
template_annotations:
  - {kinds: [Deployment, StatefulSet, DaemonSet, ReplicaSet, ReplicationController, Job, CronJob], create: true,
     in_pods: [metadata/annotations]}
  - {kinds: [CronJob], create: true, paths: [spec/jobTemplate/metadata/annotations]}
namespace_fields:
  - {kinds: [Namespace], paths: [metadata/name]}
  - {kinds: [APIService], create: true, paths: [spec/service/namespace]}
replica_fields:
  - {kinds: [Deployment, StatefulSet, ReplicaSet, ReplicationController], create: true, paths: [spec/replicas]}
container_lists: [containers, initContainers]

# The fields that follow when an object of a kind under `to` is renamed.
name_references:
  - to: [ConfigMap]
    in_pods: [spec/volumes/configMap/name, spec/volumes/projected/sources/configMap/name,
              spec/containers/env/valueFrom/configMapKeyRef/name, spec/containers/envFrom/configMapRef/name,
              spec/initContainers/env/valueFrom/configMapKeyRef/name, spec/initContainers/envFrom/configMapRef/name]
  - to: [Secret]
    in_pods: [spec/volumes/secret/secretName, spec/volumes/projected/sources/secret/name, spec/imagePullSecrets/name,
              spec/containers/env/valueFrom/secretKeyRef/name, spec/containers/envFrom/secretRef/name,
              spec/initContainers/env/valueFrom/secretKeyRef/name, spec/initContainers/envFrom/secretRef/name]
  - {to: [ServiceAccount], in_pods: [spec/serviceAccountName]}
  - {to: [PersistentVolumeClaim], in_pods: [spec/volumes/persistentVolumeClaim/claimName]}
  - {to: [PriorityClass], in_pods: [spec/priorityClassName]}
  - {to: [ServiceAccount], kinds: [RoleBinding, ClusterRoleBinding], paths: [subjects]}
  - {to: [Role, ClusterRole], kinds: [RoleBinding, ClusterRoleBinding], paths: [roleRef/name]}
  - {to: [ConfigMap, Secret, PersistentVolume], kinds: [Role, ClusterRole], paths: [rules/resourceNames]}
  - {to: [Secret], kinds: [ServiceAccount], paths: [imagePullSecrets/name]}
  - {to: [Secret], kinds: [Ingress], paths: [spec/tls/secretName]}
  - {to: [Secret], kinds: [PersistentVolume], paths: [spec/azureFile/secretName]}
  - {to: [Service], kinds: [StatefulSet], paths: [spec/serviceName]}
  - {to: [Service], kinds: [APIService], paths: [spec/service/name]}
  - to: [Service]
    kinds: [Ingress]
    paths: [spec/defaultBackend/service/name, spec/rules/http/paths/backend/service/name, spec/backend/serviceName,
            spec/rules/http/paths/backend/serviceName]
  - to: [Service]
    kinds: [MutatingWebhookConfiguration, ValidatingWebhookConfiguration]
    paths: [webhooks/clientConfig/service]
  - {to: [PersistentVolume], kinds: [PersistentVolumeClaim], paths: [spec/volumeName]}
  - {to: [StorageClass], kinds: [PersistentVolume, PersistentVolumeClaim], paths: [spec/storageClassName]}
  - {to: [StorageClass], kinds: [StatefulSet], paths: [spec/volumeClaimTemplates/spec/storageClassName]}
  - to: [Deployment, StatefulSet, ReplicaSet, ReplicationController]
    kinds: [HorizontalPodAutoscaler]
    paths: [spec/scaleTargetRef/name]

# Helm. Charts are rendered for this version, whichever one helm was built for, unless their `kubeVersion` excludes it.
kubernetes_version: "1.34.0"
# What the API server of that version serves.
served_apis:
  v1: [Binding, ComponentStatus, ConfigMap, Endpoints, Event, LimitRange, Namespace, Node, PersistentVolume,
       PersistentVolumeClaim, Pod, PodTemplate, ReplicationController, ResourceQuota, Secret, Service, ServiceAccount]
  admissionregistration.k8s.io/v1:
    [MutatingWebhookConfiguration, ValidatingWebhookConfiguration, ValidatingAdmissionPolicy,
     ValidatingAdmissionPolicyBinding]
  apiextensions.k8s.io/v1: [CustomResourceDefinition]
  apiregistration.k8s.io/v1: [APIService]
  apps/v1: [ControllerRevision, DaemonSet, Deployment, ReplicaSet, StatefulSet]
  authentication.k8s.io/v1: [SelfSubjectReview, TokenReview]
  authorization.k8s.io/v1: [LocalSubjectAccessReview, SelfSubjectAccessReview, SelfSubjectRulesReview, SubjectAccessReview]
  autoscaling/v1: [HorizontalPodAutoscaler]
  autoscaling/v2: [HorizontalPodAutoscaler]
  batch/v1: [CronJob, Job]
  certificates.k8s.io/v1: [CertificateSigningRequest]
  coordination.k8s.io/v1: [Lease]
  discovery.k8s.io/v1: [EndpointSlice]
  events.k8s.io/v1: [Event]
  flowcontrol.apiserver.k8s.io/v1: [FlowSchema, PriorityLevelConfiguration]
  networking.k8s.io/v1: [IPAddress, Ingress, IngressClass, NetworkPolicy, ServiceCIDR]
  node.k8s.io/v1: [RuntimeClass]
  policy/v1: [PodDisruptionBudget]
  rbac.authorization.k8s.io/v1: [ClusterRole, ClusterRoleBinding, Role, RoleBinding]
  resource.k8s.io/v1: [DeviceClass, ResourceClaim, ResourceClaimTemplate, ResourceSlice]
  scheduling.k8s.io/v1: [PriorityClass]
  storage.k8s.io/v1: [CSIDriver, CSINode, CSIStorageCapacity, StorageClass, VolumeAttachment, VolumeAttributesClass]
# Fields that charts fit to the cluster that they find, and that open no path.
immaterial_fields: [annotations, replicas, runAsUser, runAsGroup, fsGroup, seLinuxOptions]
# Template functions whose result changes from run to run.
generating_functions:
  [randAlphaNum, randAlpha, randNumeric, randAscii, randBytes, randInt, shuffle, uuidv4, now, ago, htpasswd, bcrypt,
   encryptAES, genPrivateKey, genCA, genCAWithKey, genSelfSignedCert, genSelfSignedCertWithKey, genSignedCert,
   genSignedCertWithKey]
# Errors of helm whose own words are a stack trace or may quote a file, and how to put them instead.
helm_errors:
  - {says: "out of memory", means: "it needs more memory than the limit"}
  - {says: "cannot allocate memory", means: "it needs more memory than the limit"}
  - {says: "file too large", means: "its output is larger than the limit"}
  - {says: "values.yaml", means: "its values.yaml is not valid"}
# Where helm's other errors quote data. All of a match but its group is masked.
helm_quotations:
  - '((?:execution for|parse template|parsing|unmarshal [^"`\s]+) )(?:"(?:[^"\\]|\\.)*+"?|`[^`]*+`?)'
  - '(invalid map key: |can.t iterate over |unsupported map key |unknown anchor |cannot decode |separator: ).*'

# Templates that something else fills in.

# Below these fields `${X}` and `{{ x }}` are for the program in the pod, and are only text.
free_text: [command, args, script, source, description, config, configuration, content, patch, values]
# Groups whose objects have a template language of their own.
own_templates:
  [argoproj.io, "*kyverno.io", "*tekton.dev", "*.coreos.com", "*external-secrets.io", "*crossplane.io", kro.run,
   "*grafana*", opentelemetry.io, template.openshift.io, "*.gatekeeper.sh", "*.fluxcd.io", "*fluent*", kagent.dev,
   "*.cluster.x-k8s.io", "*.victoriametrics.com"]
template_endings: [.j2, .jinja, .jinja2, .tpl, .tmpl, .template, .gotmpl, .envsubst, .erb, .in, .dist]
# A template for one of these, such as README.md.gotmpl, only shows manifests.
prose_endings: [.md, .mdx, .markdown, .rst, .adoc, .html]
# Languages that generate manifests. `sign` is in a file that does so.
generators:
  - {name: Jsonnet, endings: [.jsonnet, .libsonnet], sign: 'apiVersion|\bk\.(apps|core|rbac|batch)\b|ksonnet|k8s-libsonnet|kube\.libsonnet|k\.libsonnet'}
  - {name: CUE, endings: [.cue], sign: 'apiVersion:|k8s\.io/api'}
  - {name: Helmfile, endings: [helmfile.yaml, helmfile.yml, helmfile.yaml.gotmpl], sign: '(?m)^(releases|helmfiles):'}
# An unreadable file may hide infrastructure if it has one of these endings, or of these words in its path.
infrastructure_endings: [.yaml, .yml, .tf, .tfvars, .tf.json]
infrastructure_words:
  [k8s, kube, kubernetes, manifest, manifests, chart, charts, helm, kustomize, deploy, deployment, deployments, infra,
   infrastructure, terraform, tf, modules, cluster, clusters, gitops, ops, platform, policy, policies, sandbox, compose,
   docker, secret, secrets, base, overlays, plan, tfplan]
# An empty submodule may hide anything, unless its path has one of these words and none of the above.
library_words:
  [lib, libs, deps, ext, extern, external, vendor, third, 3rdparty, theme, themes, doc, docs, website, assets, proto,
   protos, test, tests, example, examples]
