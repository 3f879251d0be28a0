import { parse } from 'yaml';
import { definitionOf, EXAMPLE_KEYS, type Key, KEYS, RULE_KEYS } from '../src/settings/schema';
import { settingChecks, settingFacts } from './generate-chart-tables';

type Schema = Record<string, unknown>;

const CHART = 'helm/kafkaaggregator';

const TEXT = { type: 'string' };
const NAME = { type: 'string', minLength: 1 };
const SWITCH = { type: 'boolean' };
const PORT = { type: 'integer', minimum: 1, maximum: 65_535 };
const LABELS = { type: ['object', 'null'], additionalProperties: TEXT };
/** Handed to Kubernetes as they are, which checks them. */
const ANY_MAP = { type: ['object', 'null'] };
const ANY_LIST = { type: ['array', 'null'], items: { type: 'object' } };

/** The chart's generated files, by their path from the root. Helm reads nothing outside a chart's folder. */
export function chartFiles(read: (path: string) => string): Record<string, string> {
  const alerts = read('monitoring/alerts.yaml');
  const { groups } = parse(alerts) as { groups: { rules: { alert?: string }[] }[] };
  const alertNames = groups.flatMap((group) => group.rules.flatMap((rule) => rule.alert ?? []));
  return {
    [`${CHART}/values.schema.json`]: json(valuesSchema(alertNames)),
    [`${CHART}/files/settings.json`]: json(settingFacts()),
    [`${CHART}/files/checks.json`]: json(settingChecks()),
    [`${CHART}/files/alerts.yaml`]: `# Copied from monitoring/alerts.yaml by "npm run generate".\n${alerts}`,
    [`${CHART}/files/dashboard.json`]: read('monitoring/dashboard.json'),
  };
}

function valuesSchema(alertNames: readonly string[]): Schema {
  const rules = { $ref: '#/definitions/rules' };
  const monitor = closed({ enabled: SWITCH, interval: NAME, labels: LABELS });
  // The chart itself has to read these, which it can't from a Secret.
  const secretKeys = KEYS.filter((key) => !/_file$|^(?:http_port|max_buffer_mb|shards)$/.test(key));
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    $comment: 'Written by "npm run generate", from src/settings/schema and scripts/generate-chart.ts.',
    definitions: {
      rules: { type: ['array', 'null'], items: { ...closed(settingsOf(RULE_KEYS)), required: ['topic_regex'] } },
      secret: { ...closed({ name: NAME, key: NAME }), required: ['name', 'key'] },
    },
    ...closed({
      replicaCount: count(0),
      image: closed({
        repository: NAME,
        tag: { type: ['string', 'integer', 'null'] },
        pullPolicy: { enum: ['Always', 'IfNotPresent', 'Never'] },
      }),
      env: { ...closed({ ...settingsOf(KEYS), rules, overrides: rules }), type: ['object', 'null'] },
      rules,
      overrides: rules,
      config: { type: ['string', 'null'] },
      secrets: { ...closed(each(secretKeys, { $ref: '#/definitions/secret' })), type: ['object', 'null'] },
      strimzi: closed({
        cluster: TEXT,
        port: PORT,
        tls: SWITCH,
        user: TEXT,
        authentication: { enum: ['tls', 'scram-sha-512'] },
      }),
      resources: { ...closed({ requests: ANY_MAP, limits: ANY_MAP, claims: ANY_LIST }), type: ['object', 'null'] },
      topicsPerWorker: count(0),
      terminationGracePeriodSeconds: count(30),
      ...each(['nameOverride', 'fullnameOverride', 'serviceAccountName', 'priorityClassName'], TEXT),
      ...each(['podAnnotations', 'podLabels', 'nodeSelector'], LABELS),
      ...each(['startupProbe', 'livenessProbe', 'readinessProbe'], ANY_MAP),
      ...each(['podSecurityContext', 'securityContext', 'affinity'], ANY_MAP),
      ...each(['imagePullSecrets', 'tolerations', 'topologySpreadConstraints'], ANY_LIST),
      ...each(['extraEnv', 'extraVolumes', 'extraVolumeMounts'], ANY_LIST),
      service: closed({ type: { enum: ['ClusterIP', 'NodePort', 'LoadBalancer'] }, port: PORT, annotations: LABELS }),
      serviceMonitor: monitor,
      podMonitor: monitor,
      prometheusRule: closed({
        enabled: SWITCH,
        labels: LABELS,
        disabledAlerts: { type: ['array', 'null'], items: { enum: alertNames } },
      }),
      grafanaDashboard: closed({ enabled: SWITCH, labels: LABELS, annotations: LABELS }),
      podDisruptionBudget: closed({ enabled: SWITCH, maxUnavailable: { type: ['integer', 'string'] } }),
      networkPolicy: closed({ enabled: SWITCH, from: ANY_LIST, egress: ANY_LIST }),
      autoscaling: closed({
        enabled: SWITCH,
        minReplicas: count(1),
        maxReplicas: count(1),
        targetCpu: { type: ['string', 'number'] },
      }),
      example: closed({ enabled: SWITCH, env: { ...closed(settingsOf(EXAMPLE_KEYS)), type: ['object', 'null'] } }),
      // A chart that has this one as a dependency hands these down.
      global: ANY_MAP,
      enabled: SWITCH,
    }),
  };
}

/** Keys and shapes only. The templates check the values, since a schema can't say what is allowed in words. */
function settingsOf(keys: readonly Key[]): Record<string, Schema> {
  return Object.fromEntries(
    keys.map((key) => {
      const { doc, format } = definitionOf(key);
      const collections = { list: ['array'], map: ['array', 'object'], tree: ['array', 'object'], none: [] }[
        format.collection ?? 'none'
      ];
      const type = ['string', 'number', 'boolean', 'null', ...collections];
      return [key, { description: `${doc} Allowed: ${format.allowed}.`, type }];
    }),
  );
}

function closed(properties: Record<string, Schema>): Schema {
  return { type: 'object', additionalProperties: false, properties };
}

function each(names: readonly string[], schema: Schema): Record<string, Schema> {
  return Object.fromEntries(names.map((name) => [name, schema]));
}

function count(minimum: number): Schema {
  return { type: 'integer', minimum };
}

/** Short lists stay on one line, as Prettier has them. */
function json(value: unknown): string {
  const text = JSON.stringify(value, null, 2);
  const joined = text.replace(
    /^(.*\[)\n((?: *"[^\n]*",?\n)+) *(\],?)$/gm,
    (whole, open: string, items: string, close: string) => {
      const line = open + items.trim().split(/\n */).join(' ') + close;
      return line.length <= 120 ? line : whole;
    },
  );
  return `${joined}\n`;
}
