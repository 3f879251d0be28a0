import { NO_CONFIG_FILE, readConfigFile } from './config-file';
import { type Environment, environmentLayer, flagLayer } from './environment';
import { buildKafka } from './kafka';
import { buildRegistries } from './registry';
import { buildRules } from './rules';
import { IGNORED_KEYS, KEYS } from './schema';
import type { Settings } from './settings';
import { Findings, SettingsError } from './settings-error';
import { presentVersionOf } from './text-file';
import { workerDigestsOf } from './worker-digests';
import { Values } from './values';

export { SettingsError };

export interface SettingsSources {
  readonly env: Environment;
  /** By name without the dashes, such as `window-size`. */
  readonly flags?: Readonly<Record<string, string>>;
  /** Overrides `CONFIG_FILE`. */
  readonly configFile?: string;
  /** Read in place of a file. */
  readonly configText?: string;
}

/** The default of the broker's `group.min.session.timeout.ms`. */
const USUAL_MIN_SESSION_TIMEOUT_MS = 6000;

/** Flag beats variable beats file beats default. Throws one `SettingsError` that lists every fault. */
export function loadSettings(sources: SettingsSources): Settings {
  const findings = new Findings();
  const { configText } = sources;
  const path = sources.configFile || sources.env.CONFIG_FILE?.trim() || undefined;
  const origin = sources.configFile ? 'flag --config' : 'variable CONFIG_FILE';
  // Taken first, so that a change during the start is not missed.
  const version = path === undefined ? '' : presentVersionOf(path);
  const hasFile = path !== undefined || configText !== undefined;
  const file = hasFile ? readConfigFile(path ?? 'config', origin, findings, configText) : NO_CONFIG_FILE;
  const layers = [
    (file ?? NO_CONFIG_FILE).top,
    environmentLayer(sources.env, findings),
    flagLayer(sources.flags ?? {}, findings),
  ];
  const values = new Values(KEYS, layers, findings);
  // Without the file's values, the checks across settings would report faults that aren't there.
  if (file === undefined) throw new SettingsError([...findings.faults]);

  const { rules, fingerprint } = buildRules(values, layers, file);
  const kafka = buildKafka(values);
  const registries = buildRegistries(values);
  if (findings.faults.size > 0) throw new SettingsError([...findings.faults]);

  return {
    kafka,
    sourceRegistry: registries.source,
    internalRegistry: registries.internal,
    rules,
    rulesFingerprint: fingerprint,
    groupId: values.get('group_id'),
    shards: values.get('shards'),
    processingGuarantee: values.get('processing_guarantee'),
    reader: values.get('reader'),
    writer: values.get('writer'),
    discoveryIntervalMs: values.get('discovery_interval'),
    commitIntervalMs: values.get('commit_interval'),
    sessionTimeoutMs: values.get('session_timeout'),
    maxBufferBytes: Math.round(values.get('max_buffer_mb') * 1024 * 1024),
    httpHost: values.get('http_host'),
    httpPort: values.get('http_port'),
    logLevel: values.get('log_level'),
    statsIntervalMs: values.get('stats_interval'),
    logEmptyStats: values.get('log_empty_stats'),
    given: new Map(layers.flatMap((layer) => [...layer])),
    loading: {
      path,
      version,
      isEmpty: file.top.size + file.rules.length + file.overrides.length === 0,
      workerDigests: workerDigestsOf(values),
      again: () => loadSettings(sources),
    },
    example: {
      topicPrefix: values.get('source_topic_name_prefix'),
      topicCount: values.get('ntopics'),
      fieldCount: values.get('nfields'),
      topicPartitions: values.get('topic_partitions'),
      frequencyHz: values.get('frequency'),
      maxMessages: values.get('max_messages'),
    },
    notices: [...noticesOf(values), ...findings.notices],
    secrets: [...findings.secrets].filter((secret) => secret !== ''),
  };
}

function noticesOf(values: Values): string[] {
  const notices: string[] = [];
  const ignored = IGNORED_KEYS.filter((key) => values.isSet(key));
  if (ignored.length > 0) {
    notices.push(`Accepted and ignored: ${ignored.join(', ')}. State is kept in Kafka, and no code is generated.`);
  }
  if (values.get('session_timeout') < USUAL_MIN_SESSION_TIMEOUT_MS) {
    notices.push('session_timeout is under 6 s, which brokers refuse unless group.min.session.timeout.ms is lowered.');
  }
  return notices;
}
