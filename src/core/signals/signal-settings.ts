import type { AggregationSettings } from '../output-spec';
import { needsOrder, type Operation } from '../statistics/operations';
import { DAY_MS } from '../time/calendar';

export const SIGNAL_KINDS = ['gauge', 'counter', 'angle', 'state'] as const;
export type SignalKind = (typeof SIGNAL_KINDS)[number];
export type Interval = readonly [low: number, high: number];

/** An entry of `fields`. */
export interface FieldSettings {
  readonly match: readonly string[];
  readonly kind: SignalKind;
  /** Absent: those of its kind. */
  readonly operations?: readonly Operation[];
  /** As written, since those of a state may be text. */
  readonly missingValues?: readonly string[];
  readonly validRange?: Interval;
  readonly scale?: number;
  readonly offset?: number;
  readonly rename?: string;
  readonly units?: string;
  readonly maxGapMs?: number;
  readonly wrapsAt?: number;
  readonly range?: Interval;
  readonly states?: readonly string[];
}

/** Values are as written: `1` fits the number and the text. */
export type ValueTest =
  | { readonly values: readonly string[] }
  | { readonly min?: number; readonly max?: number }
  | { readonly not: ValueTest };

export interface FieldTest {
  readonly field: string;
  readonly test: ValueTest;
}

/** The settings that tell fields, records or groups apart. */
export interface SignalSettings {
  readonly fields?: readonly FieldSettings[];
  readonly where?: readonly FieldTest[];
  readonly readsBooleans?: true;
  readonly maxGapMs?: number;
  readonly emptyWindows?: 'fill' | 'fill_live';
  /** Present under `close_by: group`. */
  readonly maxLatenessMs?: number;
}

type Settings = Pick<AggregationSettings, 'operations' | 'signals' | 'windowSizeMs'>;

export const PLAIN_GAUGE: FieldSettings = { match: [], kind: 'gauge' };
const DEFAULT_OPERATIONS = {
  counter: ['increase', 'rate'],
  angle: ['mean', 'stdev'],
  state: ['share', 'changes', 'last'],
} as const;
const COUNTER_OPERATIONS: readonly Operation[] = ['increase', 'rate', 'resets'];
export const ANGLE_OPERATIONS: readonly Operation[] = ['mean', 'stdev', 'first', 'last', 'count'];
export const STATE_OPERATIONS: readonly Operation[] = ['share', 'changes', 'last', 'mode', 'coverage', 'count'];

export function suitsKind(operation: Operation, kind: SignalKind): boolean {
  if (kind === 'angle') return ANGLE_OPERATIONS.includes(operation);
  if (kind === 'state') return STATE_OPERATIONS.includes(operation);
  if (operation === 'share' || operation === 'mode') return false;
  return kind === 'counter' || !COUNTER_OPERATIONS.includes(operation);
}

export function operationsOf(field: FieldSettings, settings: Pick<Settings, 'operations'>): readonly Operation[] {
  return field.operations ?? (field.kind === 'gauge' ? settings.operations : DEFAULT_OPERATIONS[field.kind]);
}

/** Whether it comes from the field's timeline. All other statistics come from its unordered sample. */
export function isOfTimeline(operation: Operation, kind: SignalKind): boolean {
  return kind === 'angle' || kind === 'state' || needsOrder(operation);
}

/** Whether it depends on the value carried into the window. */
export function needsCarry(operation: Operation, kind: SignalKind): boolean {
  return needsOrder(operation) || (kind === 'state' && operation === 'last');
}

function allFieldsOf(settings: Pick<Settings, 'signals'>): FieldSettings[] {
  return [PLAIN_GAUGE, ...(settings.signals?.fields ?? [])];
}

/** What is computed of every unordered sample. A field's columns are some of these. */
export function sampleOperationsOf(settings: Pick<Settings, 'operations' | 'signals'>): Operation[] {
  const lists = allFieldsOf(settings).map((field) =>
    operationsOf(field, settings).filter((operation) => !isOfTimeline(operation, field.kind)),
  );
  return [...new Set(lists.flat())];
}

export function hasTimelines(settings: Pick<Settings, 'operations' | 'signals'>): boolean {
  return allFieldsOf(settings).some((field) =>
    operationsOf(field, settings).some((one) => isOfTimeline(one, field.kind)),
  );
}

export function maxGapMsOf(settings: Settings, field = PLAIN_GAUGE): number {
  return field.maxGapMs ?? settings.signals?.maxGapMs ?? Math.max(DAY_MS, 2 * settings.windowSizeMs);
}

/** How long before a window a record can lie and still shape its rows. */
export function lookBackMsOf(settings: Settings): number {
  const carried = allFieldsOf(settings).filter((field) =>
    operationsOf(field, settings).some((one) => needsCarry(one, field.kind)),
  );
  const ofFillingMs = settings.signals?.emptyWindows ? maxGapMsOf(settings) : 0;
  return Math.max(ofFillingMs, ...carried.map((field) => maxGapMsOf(settings, field)));
}

/** How far the topic's time must be past a window's end to close it for every group. */
export function closingDelayMsOf(settings: Pick<AggregationSettings, 'signals' | 'windowExpiresMs'>): number {
  return settings.signals?.maxLatenessMs ?? settings.windowExpiresMs;
}

export function closesByGroup({ signals }: Pick<Settings, 'signals'>): boolean {
  return signals?.maxLatenessMs !== undefined;
}
