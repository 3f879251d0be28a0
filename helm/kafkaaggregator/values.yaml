# docs/deployment.md explains these values, and docs/settings.md lists what goes under env.

# Workers share the topics. More of them than env.shards (16) stay idle.
replicaCount: 1

# Build the image from the Dockerfile, and push it to a registry that the cluster can reach.
image:
  repository: kafkaaggregator
  # Empty: the chart's appVersion.
  tag: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []

nameOverride: ''
fullnameOverride: ''

# The text of a config file, as for the command line: --set-file config=site.yaml. It goes in a ConfigMap.
# Workers reload its settings per topic, and a change of any other rolls the pods.
config: ''

# Any setting, by its key. These become variables, so they override the file, and a change rolls the pods.
env: {}
#  broker: kafka.kafka:9092
#  registry_url: http://schema-registry.kafka:8081
#  topic_regex: '^telemetry\.'
#  window_size: 10s
#  operations: [min, mean, max]

# Settings per topic, in place of config. They go in a ConfigMap, and workers reload them.
rules: []
#  - topic_regex: '^telemetry\.'
#    window_size: 1m
#    topic_rename_format: '{source_topic_name}-1m'
overrides: []
#  - topic_regex: '^telemetry\.power'
#    operations: [sum]

# Any setting, taken from an existing Secret in the release's namespace.
secrets: {}
#  kafka_sasl_password: { name: kafka-login, key: password }
#  kafka_ssl_ca: { name: kafka-ca, key: ca.crt }

# Fills in the broker, the protocol and the Secrets that Strimzi makes. env and secrets override what it gives.
strimzi:
  # The name of the Kafka resource. Empty: Strimzi is not used.
  cluster: ''
  # Of the listener.
  port: 9093
  tls: true
  # The name of the KafkaUser. Empty: the listener asks for no credentials.
  user: ''
  # The KafkaUser's: tls or scram-sha-512.
  authentication: tls

# Where no request or limit is given, the requests are 250m of CPU and max_buffer_mb + 256 MiB.
# The memory limit is max_buffer_mb + 200 MiB + 0.25 MiB a topic. A lower one lowers max_buffer_mb to fit, unless env sets it.
resources: {}

# The most topics that one worker may have to run. With 0, the default memory limit allows for 3,000, and your own for none.
topicsPerWorker: 0

# A worker stops within 25 seconds, after its last commit.
terminationGracePeriodSeconds: 40

# /healthz fails only when the worker's loop is stuck, never because a broker is down.
startupProbe:
  httpGet: { path: /healthz, port: http }
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 60
livenessProbe:
  httpGet: { path: /healthz, port: http }
  periodSeconds: 15
  timeoutSeconds: 10
  failureThreshold: 4
readinessProbe:
  httpGet: { path: /readyz, port: http }
  periodSeconds: 5
  timeoutSeconds: 5
  failureThreshold: 3

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  # Lets that user read the mounted Secrets.
  fsGroup: 1000
  seccompProfile: { type: RuntimeDefault }
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: { drop: [ALL] }

# An existing account. Its token is never mounted: a worker doesn't talk to Kubernetes.
serviceAccountName: ''
priorityClassName: ''
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# The status page, the API and the metrics. They are read-only and ask for no login.
service:
  type: ClusterIP
  port: 8080
  annotations: {}

# These three need the Prometheus operator. Use one monitor or the other.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
podMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
  # Alerts to leave out, such as KafkaAggregatorRecordsDropped.
  disabledAlerts: []

# A ConfigMap for Grafana's dashboard sidecar.
grafanaDashboard:
  enabled: false
  labels: { grafana_dashboard: '1' }
  annotations: {}

podDisruptionBudget:
  enabled: false
  maxUnavailable: 1

networkPolicy:
  enabled: false
  # Who may reach the HTTP port. Empty: the pods of this namespace.
  from: []
  # Egress rules for the brokers and registries; DNS is added. Empty: egress is not restricted.
  egress: []

autoscaling:
  enabled: false
  minReplicas: 1
  # At most env.shards.
  maxReplicas: 4
  # Of CPU per worker. A worker uses about one core at most.
  targetCpu: 700m

# Creates the example topics and feeds them.
example:
  enabled: false
  env:
    ntopics: 10
    nfields: 10
    frequency: 10
    # For each topic. Below 1 is endless.
    max_messages: 0
