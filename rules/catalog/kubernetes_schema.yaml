# The types of well-known Kubernetes fields. A shape maps each type to the fields that have it; other fields may hold
# anything. `X[]` is a list of X and `X{}` a mapping of X. A shape named GROUP/KIND is the top of such an object.
shapes:
  Object:
    Metadata: metadata
  Metadata:
    string: name namespace generateName uid resourceVersion
    string{}: labels annotations
    string[]: finalizers
    Owner[]: ownerReferences
  Owner: {string: apiVersion kind name uid, boolean: controller blockOwnerDeletion}
  Reference: {string: apiGroup apiVersion kind name namespace key fieldPath, boolean: optional}
  Selector:
    string{}: matchLabels
    Requirement[]: matchExpressions matchFields
  Requirement:
    string: key operator
    string[]: values

  PodTemplate: {Metadata: metadata, Pod: spec}
  Pod:
    string: >
      serviceAccountName serviceAccount nodeName hostname subdomain restartPolicy dnsPolicy runtimeClassName
      priorityClassName schedulerName preemptionPolicy
    boolean: automountServiceAccountToken hostNetwork hostPID hostIPC hostUsers shareProcessNamespace enableServiceLinks setHostnameAsFQDN
    integer: terminationGracePeriodSeconds activeDeadlineSeconds priority
    string{}: nodeSelector
    any{}: dnsConfig os overhead
    any{}[]: hostAliases topologySpreadConstraints readinessGates schedulingGates resourceClaims
    Affinity: affinity
    Container[]: containers initContainers ephemeralContainers
    Reference[]: imagePullSecrets
    Resources: resources
    Security: securityContext
    Toleration[]: tolerations
    Volume[]: volumes
  Affinity:
    any{}: nodeAffinity podAffinity podAntiAffinity
  Toleration: {string: key operator value effect, integer: tolerationSeconds}
  Container:
    string: name image imagePullPolicy workingDir restartPolicy terminationMessagePath terminationMessagePolicy targetContainerName
    boolean: stdin stdinOnce tty
    string[]: command args
    any{}: lifecycle
    Mount[]: volumeMounts volumeDevices
    Port[]: ports
    Probe: livenessProbe readinessProbe startupProbe
    Resources: resources
    Security: securityContext
    Variable[]: env
    Variables[]: envFrom
  Variable: {string: name value, VariableSource: valueFrom}
  VariableSource:
    Reference: secretKeyRef configMapKeyRef fieldRef
    any{}: resourceFieldRef
  Variables: {string: prefix, Reference: secretRef configMapRef}
  Port: {string: name protocol hostIP appProtocol, integer: containerPort hostPort port nodePort, port: targetPort}
  Mount: {string: name mountPath subPath subPathExpr mountPropagation devicePath, boolean: readOnly}
  Resources:
    quantity{}: limits requests
  Probe:
    integer: initialDelaySeconds periodSeconds timeoutSeconds successThreshold failureThreshold
    Action: exec httpGet tcpSocket grpc
  Action:
    string: path host scheme service
    port: port
    string[]: command
    Variable[]: httpHeaders
  Security:
    string: procMount fsGroupChangePolicy
    boolean: privileged allowPrivilegeEscalation readOnlyRootFilesystem runAsNonRoot
    integer: runAsUser runAsGroup fsGroup
    integer[]: supplementalGroups
    string{}: seccompProfile appArmorProfile seLinuxOptions
    string[]{}: capabilities
    any{}: windowsOptions
    Variable[]: sysctls
  Volume:
    string: name
    Source: secret configMap hostPath persistentVolumeClaim nfs csi emptyDir projected downwardAPI ephemeral
  Source:
    string: name secretName path type claimName server driver volumeHandle fsType medium audience
    boolean: readOnly optional
    integer: defaultMode expirationSeconds
    quantity: sizeLimit
    string{}: volumeAttributes
    Item[]: items
    Source{}[]: sources
  Item: {string: key path, integer: mode}

  apps/Deployment: {Controller: spec}
  apps/ReplicaSet: {Controller: spec}
  apps/StatefulSet: {Controller: spec}
  apps/DaemonSet: {Controller: spec}
  batch/Job: {Controller: spec}
  batch/CronJob: {Controller: spec}
  Controller:
    string: serviceName podManagementPolicy completionMode schedule concurrencyPolicy timeZone
    boolean: paused suspend manualSelector
    integer: >
      replicas minReadySeconds revisionHistoryLimit progressDeadlineSeconds backoffLimit completions parallelism
      activeDeadlineSeconds ttlSecondsAfterFinished startingDeadlineSeconds successfulJobsHistoryLimit failedJobsHistoryLimit
    Claim[]: volumeClaimTemplates
    JobTemplate: jobTemplate
    Selector: selector
    Strategy: strategy updateStrategy
  JobTemplate: {Metadata: metadata, Controller: spec}
  Strategy:
    string: type
    quantity{}: rollingUpdate

  /Service: {Service: spec}
  Service:
    string: type clusterIP externalName externalTrafficPolicy internalTrafficPolicy sessionAffinity loadBalancerIP
    boolean: publishNotReadyAddresses
    string[]: clusterIPs externalIPs loadBalancerSourceRanges
    string{}: selector
    Port[]: ports
  /Secret:
    string: type
    boolean: immutable
    string{}: data stringData
  /ConfigMap:
    boolean: immutable
    string{}: data binaryData
  /ServiceAccount:
    boolean: automountServiceAccountToken
    Reference[]: secrets imagePullSecrets
  /PersistentVolume: {Storage: spec}
  /PersistentVolumeClaim: {Storage: spec}
  Claim: {string: apiVersion kind, Metadata: metadata, Storage: spec}
  Storage:
    string: storageClassName volumeName volumeMode persistentVolumeReclaimPolicy
    string[]: accessModes mountOptions
    quantity{}: capacity
    Reference: claimRef dataSource dataSourceRef
    Resources: resources
    Selector: selector
    Source: hostPath local nfs csi
  node.k8s.io/RuntimeClass: {string: handler}

  rbac.authorization.k8s.io/Role: &role
    Rule[]: rules
    Selector[]{}: aggregationRule
  rbac.authorization.k8s.io/ClusterRole: *role
  Rule:
    string[]: verbs apiGroups resources resourceNames nonResourceURLs
  rbac.authorization.k8s.io/RoleBinding: &binding
    Reference: roleRef
    Reference[]: subjects
  rbac.authorization.k8s.io/ClusterRoleBinding: *binding
