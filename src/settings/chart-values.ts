import { entriesOf, isYamlMap, type YamlMap } from './value-formats/tree';
import type { YamlValue } from './yaml-document';

/** The top level of the Helm chart's values, without `rules` and `overrides`. None of them names a setting. */
export const CHART_KEYS: readonly string[] = [
  ...[
    'env',
    'config',
    'secrets',
    'strimzi',
    'replicaCount',
    'image',
    'imagePullSecrets',
    'resources',
    'topicsPerWorker',
  ],
  ...['terminationGracePeriodSeconds', 'nameOverride', 'fullnameOverride', 'serviceAccountName', 'priorityClassName'],
  ...['podAnnotations', 'podLabels', 'nodeSelector', 'startupProbe', 'livenessProbe', 'readinessProbe', 'affinity'],
  ...['podSecurityContext', 'securityContext', 'tolerations', 'topologySpreadConstraints', 'extraEnv', 'extraVolumes'],
  ...['extraVolumeMounts', 'service', 'serviceMonitor', 'podMonitor', 'prometheusRule', 'grafanaDashboard', 'example'],
  ...['podDisruptionBudget', 'networkPolicy', 'autoscaling', 'global', 'enabled'],
];

export function entriesUnder(root: YamlMap, name: string): [string, YamlValue][] {
  const value = root.get(name) ?? null;
  return isYamlMap(value) ? entriesOf(value) : [];
}

/** What a pod would have from the values, and this process has not. */
export function unreadValuesOf(root: YamlMap): string[] {
  const secrets = entriesUnder(root, 'secrets').map(([name]) => `secrets.${name}`);
  const hasStrimzi = entriesUnder(root, 'strimzi').some(([name, value]) => name === 'cluster' && value);
  const extraEnv = root.get('extraEnv');
  return [
    ...secrets,
    ...(hasStrimzi ? ['strimzi (the broker, the protocol and the credentials)'] : []),
    ...(Array.isArray(extraEnv) && extraEnv.length > 0 ? ['extraEnv'] : []),
  ];
}
