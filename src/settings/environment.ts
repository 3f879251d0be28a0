import { counts, describeGiven, type Given, type Layer, shownName } from './given';
import { flagOf, type Key, keyLike, keyNamed, KEYS, variableOf, variablesOf } from './schema';
import type { Findings } from './settings-error';
import { closest, didYouMean } from '../core/text/suggest';

export type Environment = Readonly<Record<string, string | undefined>>;

const VARIABLES = new Set([...KEYS.flatMap(variablesOf), 'CONFIG_FILE']);
/** What Kubernetes puts in `<SERVICE>_PORT` for every Service of the namespace. */
const SERVICE_LINK = /^(?:tcp|udp|sctp):\/\//;
const SECURITY_VARIABLE = /^(?:KAFKA_(?:SASL|SSL)|(?:INTERNAL_)?SCHEMA_REGISTRY_(?:SSL|BASIC|BEARER))_/;
const RULES_ARE_FILE_ONLY = 'Rules and overrides can be given only in a file. Name it with CONFIG_FILE or --config.';

export function environmentLayer(env: Environment, findings: Findings): Layer {
  const layer = new Map<Key, Given>();
  for (const key of KEYS) {
    for (const variable of variablesOf(key)) {
      const raw = env[variable];
      if (raw === undefined || !counts(key, raw)) continue;
      const given = { raw, source: 'variable', origin: `variable ${variable}` };
      if (variable.endsWith('_PORT') && SERVICE_LINK.test(raw)) {
        findings.faults.add(
          `${describeGiven(key, given)}: Kubernetes set this for a Service of the same name. ` +
            `Set enableServiceLinks: false in the pod, or set ${variable} to a port number.`,
        );
      } else {
        put(layer, key, given, findings);
      }
    }
  }
  if (env.RULES?.trim()) findings.faults.add(`rules (variable RULES): ${RULES_ARE_FILE_ONLY}`);
  // Other programs may have a variable of this name, so only what looks like ours is refused.
  if (env.OVERRIDES?.includes('topic_regex'))
    findings.faults.add(`overrides (variable OVERRIDES): ${RULES_ARE_FILE_ONLY}`);
  noticeStrayVariables(env, findings);
  return layer;
}

/** The flags' names come without their dashes, as `window-size` or `window_size`. */
export function flagLayer(flags: Readonly<Record<string, string>>, findings: Findings): Layer {
  const layer = new Map<Key, Given>();
  for (const [name, raw] of Object.entries(flags)) {
    const key = keyNamed(name);
    if (key === undefined) {
      const like = keyLike(name);
      const problem =
        name === 'rules' || name === 'overrides'
          ? RULES_ARE_FILE_ONLY
          : `There is no such flag.${didYouMean(like && flagOf(like))}`;
      findings.faults.add(`--${shownName(name)}: ${problem}`);
    } else if (counts(key, raw)) {
      put(layer, key, { raw, source: 'flag', origin: `flag ${flagOf(key)}` }, findings);
    }
  }
  return layer;
}

function put(layer: Map<Key, Given>, key: Key, given: Given, findings: Findings): void {
  const earlier = layer.get(key);
  if (earlier && earlier.raw !== given.raw) {
    findings.faults.add(`${describeGiven(key, given)}: It differs from ${earlier.origin}. Give only one of them.`);
  }
  layer.set(key, given);
}

/** The environment is shared with other programs, so a name that only looks like a setting can't be a fault. */
function noticeStrayVariables(env: Environment, findings: Findings): void {
  for (const [name, value] of Object.entries(env)) {
    if (!value || VARIABLES.has(name)) continue;
    const key = keyNamed(name);
    const isSecurity = SECURITY_VARIABLE.test(name);
    const meant = key
      ? variableOf(key)
      : closest(name, VARIABLES, isSecurity ? 4 : Math.min(2, Math.floor(name.length / 8)));
    if (meant === undefined ? isSecurity : env[meant] === undefined) {
      findings.notices.add(`The variable ${shownName(name)} is no setting and has no effect.${didYouMean(meant)}`);
    }
  }
}
