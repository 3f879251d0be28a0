import {
  ANGLE_OPERATIONS,
  SIGNAL_KINDS,
  STATE_OPERATIONS,
  suitsKind,
  type FieldSettings,
  type Interval,
  type SignalKind,
} from '../../core/signals/signal-settings';
import type { Operation } from '../../core/statistics/operations';
import { closest, didYouMean } from '../../core/text/suggest';
import type { YamlValue } from '../yaml-document';
import { type Format, type Path, Refusal, scalarFormat } from './format';
import { fieldGlobs, operationList } from './lists';
import { anyNumber, duration } from './numbers';
import { entriesOf, isYamlList, isYamlMap, treeFormat, type TreeReader } from './tree';
import { anyText, keyword } from './words';

const interval: Format<Interval> = {
  allowed: 'two numbers, the lower first, as in [0, 100]',
  parse(raw): Interval {
    const numbers = (typeof raw === 'string' ? raw.split(',') : raw).map((text) => anyNumber.parse(text));
    if (numbers.length !== 2 || numbers[0] > numbers[1]) throw new Refusal();
    return [numbers[0], numbers[1]];
  },
};

const valueList: Format<readonly string[]> = {
  allowed: 'a list of values',
  parse: (raw) => [...new Set(typeof raw === 'string' ? raw.split(',').map((text) => text.trim()) : raw)],
};

function finiteNumber(allowed: string, holds: (value: number) => boolean): Format<number> {
  return scalarFormat(
    allowed,
    (text) => {
      const value = anyNumber.parse(text);
      if (!Number.isFinite(value) || !holds(value)) throw new Refusal();
      return value;
    },
    { number: 'decimal' },
  );
}

const outputName = scalarFormat(
  'a name of letters, digits and underscores that begins with no digit',
  (text) => {
    if (!/^[a-z_]\w*$/i.test(text)) throw new Refusal();
    return text;
  },
  { pattern: '[a-z_]\\w*' },
);

/** By key: the property that it gives, its format, and the kinds that it makes sense for, if not all. */
export const FIELD_KEYS: Readonly<Record<string, readonly [keyof FieldSettings, Format<unknown>, SignalKind[]?]>> = {
  match: ['match', fieldGlobs],
  kind: ['kind', keyword(SIGNAL_KINDS)],
  operations: ['operations', operationList],
  missing_values: ['missingValues', valueList],
  valid_range: ['validRange', interval],
  scale: ['scale', finiteNumber('a number other than 0', (value) => value !== 0), ['gauge', 'counter', 'angle']],
  offset: ['offset', finiteNumber('a number', () => true), ['gauge', 'counter', 'angle']],
  rename: ['rename', outputName],
  units: ['units', anyText],
  max_gap: ['maxGapMs', duration('1ms', '3660d'), ['gauge', 'counter', 'state']],
  wraps_at: ['wrapsAt', finiteNumber('a number above 0', (value) => value > 0), ['counter']],
  range: ['range', interval, ['angle']],
  states: ['states', valueList, ['state']],
};

/** Why some of the operations don't go with the kind. */
export function misfitOfOperations(operations: readonly Operation[], kind: SignalKind): string | undefined {
  const wrong = operations.filter((operation) => !suitsKind(operation, kind));
  if (wrong.length === 0) return operations.length === 0 ? 'It names no operation.' : undefined;
  const cure =
    kind === 'angle' || kind === 'state'
      ? `Allowed: ${(kind === 'angle' ? ANGLE_OPERATIONS : STATE_OPERATIONS).join(', ')}.`
      : `Give the field an entry in fields with kind: ${suitsKind(wrong[0], 'counter') ? 'counter' : 'state'}, and list it there.`;
  return `${kind === 'angle' ? 'An' : 'A'} ${kind} has no ${wrong.join(', ')}. ${cure}`;
}

function checkEntry(entry: FieldSettings, paths: ReadonlyMap<string, Path>, reader: TreeReader): void {
  const { kind, operations, range, scale = 1 } = entry;
  const refuse = (key: string, message: string): undefined => reader.refuse(paths.get(key) ?? [], message);
  for (const key of paths.keys()) {
    const kinds = FIELD_KEYS[key][2];
    if (kinds && !kinds.includes(kind))
      refuse(key, `It has no meaning for kind ${kind}, only for ${kinds.join(', ')}.`);
  }
  if (entry.match.length === 0) refuse('match', 'It names no field.');
  const misfit = operations && misfitOfOperations(operations, kind);
  if (misfit) refuse('operations', misfit);
  if (range && !(range[1] > range[0] && Number.isFinite(range[1] - range[0])))
    refuse('range', 'It must be one whole turn, as in [-180, 180].');
  if (kind === 'counter' && scale < 0) refuse('scale', 'Below 0 it would make every step of a counter a reset.');
}

function entryOf(value: YamlValue, index: number, reader: TreeReader): FieldSettings | undefined {
  if (!isYamlMap(value)) return reader.refuse([index], 'Allowed: keys and values, as in {match: kwh, kind: counter}.');
  const problemCount = reader.problems.length;
  const read = new Map<string, unknown>([['kind', 'gauge']]);
  const paths = new Map<string, Path>();
  for (const [written, item] of entriesOf(value)) {
    const path = [index, written];
    const plain = written.toLowerCase().replace(/[\s_-]/g, '');
    const key = Object.keys(FIELD_KEYS).find((one) => one.replaceAll('_', '') === plain);
    if (key === undefined) {
      const advice = didYouMean(closest(written, Object.keys(FIELD_KEYS)));
      reader.refuse(path, `There is no such key.${advice} Allowed: ${Object.keys(FIELD_KEYS).join(', ')}.`);
    } else if (paths.has(key)) reader.refuse(path, 'It is given twice.');
    else {
      paths.set(key, path);
      read.set(FIELD_KEYS[key][0], reader.read(FIELD_KEYS[key][1], item, path));
    }
  }
  if (!paths.has('match')) reader.refuse([index], 'Each entry needs a match: a name or glob, or a list of them.');
  if (reader.problems.length > problemCount) return undefined;
  // The order of the keys is fixed, since equal settings must give equal text.
  const known = Object.values(FIELD_KEYS).flatMap(([name]) => (read.has(name) ? [[name, read.get(name)]] : []));
  const entry = Object.fromEntries(known) as FieldSettings;
  checkEntry(entry, paths, reader);
  if (entry.kind === 'state' || !entry.missingValues) return entry;
  const numbers = entry.missingValues.map((text) => reader.read(anyNumber, text, paths.get('missing_values') ?? []));
  return { ...entry, missingValues: numbers.map(String) };
}

export const fieldEntries = treeFormat(
  `a list of entries such as {match: kwh, kind: counter}, with the keys ${Object.keys(FIELD_KEYS).join(', ')}`,
  (root, reader) => {
    if (!isYamlList(root)) throw new Refusal('It must be a list: begin each entry with "- match:".');
    return root.flatMap((value, index) => entryOf(value, index, reader) ?? []);
  },
);
