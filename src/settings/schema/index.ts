import { closest } from '../../core/text/suggest';
import type { Definition, Definitions } from './definition';
import { STATISTICS_SETTINGS, TOPIC_SETTINGS, WINDOW_SETTINGS } from './per-topic';
import { INTERNAL_REGISTRY_SETTINGS, KAFKA_SECURITY_SETTINGS, SOURCE_REGISTRY_SETTINGS } from './security';
import {
  CONNECTION_SETTINGS,
  EXAMPLE_SETTINGS,
  IGNORED_SETTINGS,
  MONITORING_SETTINGS,
  WORKER_SETTINGS,
} from './service';

/** What an entry of `rules` may hold. */
const RULE_SCHEMA = { ...TOPIC_SETTINGS, ...WINDOW_SETTINGS, ...STATISTICS_SETTINGS };

const SCHEMA = {
  ...CONNECTION_SETTINGS,
  ...RULE_SCHEMA,
  ...WORKER_SETTINGS,
  ...MONITORING_SETTINGS,
  ...KAFKA_SECURITY_SETTINGS,
  ...SOURCE_REGISTRY_SETTINGS,
  ...INTERNAL_REGISTRY_SETTINGS,
  ...EXAMPLE_SETTINGS,
  ...IGNORED_SETTINGS,
};

export type Key = keyof typeof SCHEMA;

type Parsed<K extends Key> = ReturnType<(typeof SCHEMA)[K]['format']['parse']>;
export type ValueOf<K extends Key> = (typeof SCHEMA)[K] extends { default: string } ? Parsed<K> : Parsed<K> | undefined;

export const KEYS = keysOf(SCHEMA);
export const RULE_KEYS = keysOf(RULE_SCHEMA);
export const IGNORED_KEYS = keysOf(IGNORED_SETTINGS);
export const EXAMPLE_KEYS = keysOf(EXAMPLE_SETTINGS);
/** What a worker reads only when it starts. */
export const RESTART_KEYS = KEYS.filter(
  (key) => !(key in RULE_SCHEMA || key in EXAMPLE_SETTINGS || key in IGNORED_SETTINGS),
);

/** For help and the manual. */
export const SECTIONS: readonly { readonly title: string; readonly keys: readonly Key[] }[] = [
  { title: 'Connections', keys: keysOf(CONNECTION_SETTINGS) },
  { title: 'Topics', keys: keysOf(TOPIC_SETTINGS) },
  { title: 'Windows', keys: keysOf(WINDOW_SETTINGS) },
  { title: 'Fields and statistics', keys: keysOf(STATISTICS_SETTINGS) },
  { title: 'Workers', keys: keysOf(WORKER_SETTINGS) },
  { title: 'HTTP and logs', keys: keysOf(MONITORING_SETTINGS) },
  { title: 'Kafka security', keys: keysOf(KAFKA_SECURITY_SETTINGS) },
  { title: 'Source registry security', keys: keysOf(SOURCE_REGISTRY_SETTINGS) },
  { title: 'Internal registry security', keys: keysOf(INTERNAL_REGISTRY_SETTINGS) },
  { title: 'The example', keys: EXAMPLE_KEYS },
  { title: 'Accepted for kafka-aggregator', keys: IGNORED_KEYS },
];

const KEY_OF_NAME = new Map(KEYS.flatMap((key) => [key, ...variablesOf(key)].map((name) => [squeezed(name), key])));

export function definitionOf(key: Key): Definition {
  return SCHEMA[key];
}

export function variableOf(key: Key): string {
  return definitionOf(key).variable ?? key.toUpperCase();
}

/** The usual one first. */
export function variablesOf(key: Key): string[] {
  return [variableOf(key), ...(definitionOf(key).aliases ?? []).map((alias) => alias.toUpperCase())];
}

export function flagOf(key: Key): string {
  return `--${key.replaceAll('_', '-')}`;
}

/** The key of the setting's `_file` form, if it has one. */
export function fileKeyOf(key: Key): Key | undefined {
  return KEYS.find((other) => other === `${key}_file`);
}

/** Finds a setting by its key, flag or variable, written as `window_size`, `Window-Size` or `windowSize`. */
export function keyNamed(name: string): Key | undefined {
  return KEY_OF_NAME.get(squeezed(name));
}

export function keyLike(name: string): Key | undefined {
  const plain = squeezed(name);
  const names = [...KEY_OF_NAME.keys()];
  const isPartOf = (other: string): boolean => plain.length >= 6 && (other.startsWith(plain) || other.endsWith(plain));
  return KEY_OF_NAME.get(closest(plain, names, 2) ?? names.find(isPartOf) ?? closest(plain, names) ?? '');
}

export function squeezed(name: string): string {
  return name.toLowerCase().replace(/[\s._-]/g, '');
}

function keysOf<T extends Definitions>(definitions: T): readonly (keyof T & string)[] {
  return Object.keys(definitions);
}
