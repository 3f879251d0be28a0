import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { version } from '../../../package.json';
import { loadSettings } from '../../../src/settings/load';
import { definitionOf, type Key, KEYS, variableOf } from '../../../src/settings/schema';
import { CHART, type Container, helm, Release } from '../../support/chart';
import { makeCredentials } from '../../support/kafka-security';
import { parses, scratchFolder, withoutOrigins } from '../../support/settings';

const folder = scratchFolder();
const read = (path: string) => readFileSync(path, 'utf8');
const variables = ({ env }: Container) => Object.fromEntries(env.map(({ name, value }) => [name, value]));
const settingsOf = (release: Release, secrets = {}) => loadSettings({ env: release.mount(folder.path, secrets) });

const EVERYTHING = {
  rules: [{ topic_regex: 'a' }],
  strimzi: { cluster: 'main', user: 'me' },
  serviceMonitor: { enabled: true, labels: { release: 'prometheus' } },
  prometheusRule: { enabled: true, disabledAlerts: ['KafkaAggregatorRecordsDropped'] },
  grafanaDashboard: { enabled: true },
  podDisruptionBudget: { enabled: true },
  networkPolicy: { enabled: true, egress: [{ ports: [{ port: 9093 }] }] },
  autoscaling: { enabled: true },
  example: { enabled: true },
};

test.each([{}, EVERYTHING])('helm lint --strict passes (%#)', (values) => {
  const file = folder.write(JSON.stringify(values));
  expect(helm(['lint', '--strict', '--values', file], {})).toContain('0 chart(s) failed');
});

test("the chart's appVersion is the package's", () => {
  expect(parse(read(join(CHART, 'Chart.yaml')))).toMatchObject({ appVersion: version });
});

test('by default there is one locked-down worker with the default settings', () => {
  const release = new Release();
  expect(release.manifests.map(({ kind }) => kind).sort()).toEqual(['Deployment', 'Service']);
  expect(release.workerPod.spec).toMatchObject({
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    terminationGracePeriodSeconds: 40,
    securityContext: { runAsNonRoot: true },
  });
  expect(release.worker).toMatchObject({
    args: ['worker'],
    ports: [{ name: 'http', containerPort: 8080 }],
    securityContext: { readOnlyRootFilesystem: true, allowPrivilegeEscalation: false },
    startupProbe: { httpGet: { path: '/healthz', port: 'http' } },
    livenessProbe: { httpGet: { path: '/healthz', port: 'http' } },
    readinessProbe: { httpGet: { path: '/readyz', port: 'http' } },
  });
  expect(withoutOrigins(settingsOf(release))).toEqual({
    ...withoutOrigins(loadSettings({ env: {} })),
    httpHost: '0.0.0.0',
  });
});

test("every value of kafka-aggregator's chart is taken", () => {
  const placement = {
    nodeSelector: { pool: 'kafka' },
    tolerations: [{ key: 'kafka', operator: 'Exists' }],
    affinity: { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [] } },
    imagePullSecrets: [{ name: 'pull' }],
  };
  const resources = { limits: { cpu: '100m', memory: '128Mi' }, requests: { cpu: '100m', memory: '128Mi' } };
  const release = new Release({
    replicaCount: 3,
    image: { repository: 'example/aggregator', tag: 'main', pullPolicy: 'Always' },
    env: {
      broker: 'kafka.kafka:9092',
      registry_url: 'https://source.example',
      internal_registry_url: 'https://internal.example',
      store: 'memory://',
      window_size: 5,
      window_expires: 2,
      min_sample_size: 3,
      topic_partitions: 8,
      source_topic_name_prefix: 'trial',
      topic_regex: '^trial-[0-9]+$',
      excluded_topics: '',
      topic_rename_format: '{source_topic_name}-5s',
      excluded_field_names: '',
    },
    example: { enabled: true, env: { ntopics: 100, nfields: 20, frequency: 2.5, max_messages: 0 } },
    resources,
    ...placement,
  });
  expect(release.find('Deployment').spec).toMatchObject({ replicas: 3, template: { spec: placement } });
  expect(release.worker).toMatchObject({ image: 'example/aggregator:main', imagePullPolicy: 'Always', resources });
  expect(settingsOf(release)).toMatchObject({
    kafka: { brokers: ['kafka.kafka:9092'] },
    sourceRegistry: { url: 'https://source.example' },
    internalRegistry: { url: 'https://internal.example' },
    rules: [
      { windowSizeMs: 5000, windowExpiresMs: 2000, minSampleSize: 3, topicPartitions: 8, excludedFieldNames: [] },
    ],
  });

  const example = release.find('Deployment', 'example').spec.template;
  expect(example.spec).toMatchObject({
    initContainers: [{ args: ['init-example'] }],
    containers: [{ args: ['produce'] }],
  });
  expect(loadSettings({ env: release.mount(folder.path, {}, example) }).example).toEqual({
    topicPrefix: 'trial',
    topicCount: 100,
    fieldCount: 20,
    topicPartitions: 8,
    frequencyHz: 2.5,
    maxMessages: 0,
  });
});

test('every setting reaches its variable', () => {
  const validOf = (key: Key) =>
    [definitionOf(key).default, key, '1', 'http://host', 'UTC', 'PLAIN', 'unowned'].find(
      (text) => text && parses(key, text),
    ) ?? key;
  const env = Object.fromEntries(KEYS.map((key) => [key, validOf(key)]));
  expect(variables(new Release({ env }).worker)).toMatchObject(
    Object.fromEntries(KEYS.map((key) => [variableOf(key), env[key]])),
  );
});

test('numbers, lists and odd text arrive as written', () => {
  const release = new Release({
    env: {
      max_groups: 1_000_000,
      window_expires: 0,
      commit_interval: 0.05,
      log_empty_stats: false,
      http_port: 9100,
      operations: ['min', 'p99_9'],
      group_by: ['$key'],
      excluded_field_names: ['$(HOME)', 'a$$b', '{{ .Values }}', 'x: #y'],
      kafka_properties: { 'fetch.max.bytes': 100_000_000 },
      rules: [{ topic_regex: '^a\\.(?<rest>.+)', topic_rename_format: '{rest}-x', min_sample_size: 2_000_000 }],
    },
  });
  expect(variables(release.worker)).toMatchObject({
    MAX_GROUPS: '1000000',
    EXCLUDED_FIELD_NAMES: expect.stringContaining('$$(HOME)'),
  });
  expect(release.find('ConfigMap').data['config.yaml']).toContain('2000000');
  expect(release.worker).toMatchObject({ ports: [{ containerPort: 9100 }] });
  expect(settingsOf(release)).toMatchObject({
    commitIntervalMs: 50,
    logEmptyStats: false,
    kafka: { properties: { 'fetch.max.bytes': '100000000' } },
    rules: [
      {
        topicRenameFormat: '{rest}-x',
        windowExpiresMs: 0,
        operations: ['min', 'p99_9'],
        groupBy: ['$key'],
        excludedFieldNames: ['$(HOME)', 'a$$b', '{{ .Values }}', 'x: #y'],
      },
    ],
  });
});

test.each([
  [{}, { requests: { cpu: '250m', memory: '768Mi' }, limits: { memory: '1462Mi' } }, undefined, 1398],
  [
    { topicsPerWorker: 400 },
    { requests: { cpu: '250m', memory: '812Mi' }, limits: { memory: '812Mi' } },
    undefined,
    748,
  ],
  [
    { topicsPerWorker: 400, resources: { limits: { cpu: 1, memory: '512Mi' } } },
    { limits: { cpu: 1, memory: '512Mi' } },
    '212',
    448,
  ],
  [
    { env: { max_buffer_mb: 4096 } },
    { requests: { cpu: '250m', memory: '4352Mi' }, limits: { memory: '5046Mi' } },
    '4096',
    4982,
  ],
  [{ resources: { limits: { cpu: 1, memory: '0.5Gi' } } }, { limits: { cpu: 1, memory: '0.5Gi' } }, '312', 448],
  [{ resources: { limits: { memory: 2e9 } } }, { limits: { memory: 2e9 }, requests: { cpu: '250m' } }, undefined, 1843],
])('memory, buffer and heap fit each other with %j', (values, resources, buffer, heap) => {
  const { worker } = new Release(values);
  const { MAX_BUFFER_MB, NODE_OPTIONS } = variables(worker);
  expect([worker.resources, MAX_BUFFER_MB, NODE_OPTIONS]).toEqual([resources, buffer, `--max-old-space-size=${heap}`]);
});

describe('credentials come from Secrets', () => {
  const credentials = makeCredentials(folder.path);
  const [ca, certificate, key] = [credentials.caFile, credentials.clientCertificateFile, credentials.clientKeyFile].map(
    read,
  );
  const secrets = {
    'main-cluster-ca-cert': { 'ca.crt': ca },
    me: { 'user.crt': certificate, 'user.key': key, password: 'hunter2' },
    registry: { url: 'https://registry.example', token: 'abc\n' },
  };

  test("Strimzi's, for mutual TLS", () => {
    expect(settingsOf(new Release({ strimzi: { cluster: 'main', user: 'me' } }), secrets).kafka).toMatchObject({
      brokers: ['main-kafka-bootstrap:9093'],
      tls: { ca, certificate, key },
      sasl: undefined,
    });
  });

  test("Strimzi's, for SCRAM, with a broker of one's own", () => {
    const strimzi = { cluster: 'main', user: 'me', authentication: 'scram-sha-512' };
    expect(settingsOf(new Release({ strimzi, env: { broker: 'other:1' } }), secrets).kafka).toMatchObject({
      brokers: ['other:1'],
      tls: { ca, certificate: undefined },
      sasl: { mechanism: 'SCRAM-SHA-512', username: 'me', password: 'hunter2' },
    });
  });

  test('any other, as a file where the setting can be one', () => {
    const release = new Release({
      secrets: {
        registry_url: { name: 'registry', key: 'url' },
        schema_registry_token: { name: 'registry', key: 'token' },
      },
    });
    expect(variables(release.worker)).toHaveProperty('SCHEMA_REGISTRY_TOKEN_FILE');
    expect(settingsOf(release, secrets).sourceRegistry).toMatchObject({
      url: 'https://registry.example',
      auth: { kind: 'bearer', token: 'abc' },
    });
  });
});

describe('the optional objects', () => {
  const release = new Release(EVERYTHING);
  const monitoring = (name: string) => read(join(CHART, '../../monitoring', name));

  test("select the workers, and not the example's pod", () => {
    const selector = release.find('Service').spec.selector as Record<string, string>;
    expect(release.workerPod.metadata.labels).toMatchObject(selector);
    expect(release.find('Service').metadata.labels).toMatchObject(selector);
    expect(release.find('Deployment', 'example').spec.template.metadata.labels).not.toMatchObject(selector);
    const selects = { selector: { matchLabels: selector } };
    expect(release.find('PodDisruptionBudget').spec).toMatchObject(selects);
    expect(release.find('ServiceMonitor')).toMatchObject({
      metadata: { labels: { release: 'prometheus' } },
      spec: { ...selects, endpoints: [{ port: 'http', path: '/metrics' }] },
    });
    expect(new Release({ podMonitor: { enabled: true } }).find('PodMonitor').spec).toMatchObject({
      ...selects,
      podMetricsEndpoints: [{ port: 'http', path: '/metrics' }],
    });
    expect(release.find('NetworkPolicy').spec).toMatchObject({
      podSelector: selects.selector,
      ingress: [{ from: [{ podSelector: {} }] }],
      egress: [{ ports: [{ port: 53 }, { port: 53 }] }, { ports: [{ port: 9093 }] }],
    });
  });

  test('hold the alerts and the dashboard of monitoring/', () => {
    const [group] = (parse(monitoring('alerts.yaml')) as { groups: { rules: { alert: string }[] }[] }).groups;
    const rules = group.rules.filter(({ alert }) => alert !== 'KafkaAggregatorRecordsDropped');
    expect(release.find('PrometheusRule').spec.groups).toEqual([{ ...group, rules }]);
    expect(release.find('ConfigMap', 'dashboard').data['kafkaaggregator.json']).toBe(monitoring('dashboard.json'));
  });

  test('leave the number of replicas to the autoscaler', () => {
    const { metadata, spec } = release.find('Deployment');
    expect(release.find('HorizontalPodAutoscaler').spec).toMatchObject({ scaleTargetRef: { name: metadata.name } });
    expect(spec).not.toHaveProperty('replicas');
  });

  test('run an example that ends as a Job, which a change replaces', () => {
    const jobWith = (max_messages: number) =>
      new Release({ example: { enabled: true, env: { max_messages } } }).find('Job', 'example');
    const job = jobWith(600);
    expect(job.spec.template.spec).toMatchObject({ restartPolicy: 'OnFailure' });
    expect(jobWith(601).metadata.name).not.toBe(job.metadata.name);
  });
});

test.each([
  [{ env: { windw_size: 5 } }, /windw_size/],
  [{ replicas: 2 }, /replicas/],
  [{ example: { env: { topics: 2 } } }, /topics/],
  [{ rules: [{ topic_regex: 'a', shards: 2 }] }, /shards/],
  [{ rules: [{ window_size: 2 }] }, /topic_regex/],
  [{ secrets: { kafka_password: { name: 'a', key: 'b' } } }, /kafka_password/],
  [
    { env: { kafka_sasl_password: 'a' }, secrets: { kafka_sasl_password: { name: 'a', key: 'b' } } },
    /both env and secrets/,
  ],
  [{ env: { max_buffer_mb: 1024 }, resources: { limits: { memory: '1Gi' } } }, /needs 1224Mi/],
  [{ env: { max_buffer_mb: '1Gi' } }, /without a unit/],
  [{ env: { shards: 2 }, autoscaling: { enabled: true } }, /only 2 workers/],
  [{ serviceMonitor: { enabled: true }, podMonitor: { enabled: true } }, /not both/],
  [{ terminationGracePeriodSeconds: 10 }, /terminationGracePeriodSeconds/],
])('%j is refused', (values, message) => {
  expect(() => new Release(values)).toThrow(message);
});

test('fields and where reach the worker whole, at the top level and in a rule', () => {
  const fields = [{ match: ['a', 'b'], missing_values: [-9999], valid_range: [0, 10_000_000], scale: 0.1 }];
  const given = { fields, where: { ok: true, level: { not: [1, 2] } } };
  const { signals } = loadSettings({ env: { FIELDS: JSON.stringify(fields), WHERE: JSON.stringify(given.where) } })
    .rules[0];
  expect(signals?.fields).toHaveLength(1);
  for (const values of [{ env: given }, { rules: [{ topic_regex: 'a', ...given }] }]) {
    expect(settingsOf(new Release(values)).rules[0].signals).toEqual(signals);
  }
});
