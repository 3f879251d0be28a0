import assert from 'node:assert/strict';
import type { OutputSpec } from '../../src/core/output-spec';
import { angle, counter, gauge, state, type Sample, type Series, type Span } from './signal-oracle';
import { MODES, NO_DATA, type Metered } from './signal-workload';
import { idOf, rowsOf, type Row } from './verdict';
import type { World } from './world';

/** An accepted record. Windows of its group that start before `openFromMs` had closed when it came. */
type Accepted = Metered & { readonly openFromMs: number };

export interface Expectation {
  /** Windows outside it have no row. */
  readonly range?: { readonly fromMs: number; readonly toMs: number };
  /** Windows that start before it may have no row. */
  readonly requiredFromMs?: number;
  /** By partition. Empty windows that start then or later may still be open. */
  readonly closedToMs?: readonly number[];
}

function groupOf({ sensor }: Metered, spec: OutputSpec): string {
  return spec.groupBy.length > 0 ? sensor : '';
}

/** The start of the last window that has the instant. */
function lastWindowMs(timeMs: number, { windowStepMs, calendar }: OutputSpec): number {
  const steps = (timeMs - (calendar?.offsetMs ?? 0)) / windowStepMs;
  return (calendar?.includesEnd ? Math.ceil(steps) - 1 : Math.floor(steps)) * windowStepMs + (calendar?.offsetMs ?? 0);
}

export function fatesOf(sent: readonly Metered[], spec: OutputSpec) {
  const highestMs = new Map<string, number>();
  const accepted: Accepted[] = [];
  const ledger = { read: 0, aggregated: 0, filtered: 0, late: 0 };
  const messages: Metered[][] = [];
  for (const record of sent) (messages[record.message] ??= []).push(record);
  for (const samples of messages) {
    const fates = samples.map((record) => {
      const reachedMs = highestMs.get(record.sensor) ?? -Infinity;
      const openFromMs = lastWindowMs(reachedMs - spec.windowExpiresMs, spec) - spec.windowSizeMs + spec.windowStepMs;
      if (spec.signals?.where && (record.quality ?? 'BAD') === 'BAD') return 'filtered';
      if (lastWindowMs(record.timeMs, spec) < openFromMs) return 'late';
      accepted.push({ ...record, openFromMs });
      return 'aggregated';
    });
    ledger.read++;
    ledger[fates.includes('aggregated') ? 'aggregated' : fates.includes('late') ? 'late' : 'filtered']++;
    for (const { sensor, timeMs } of spec.signals?.maxLatenessMs === undefined ? [] : samples)
      highestMs.set(sensor, Math.max(highestMs.get(sensor) ?? -Infinity, timeMs));
  }
  accepted.sort((a, b) => a.timeMs - b.timeMs || a.partition - b.partition);
  return { accepted, ledger };
}

function expectedRow(before: Accepted[], inside: Accepted[], span: Span, spec: OutputSpec): Row {
  const gapMs = spec.signals?.maxGapMs ?? NaN;
  const meter = spec.signals?.fields?.[0];
  const seriesOf = (valueOf: (record: Metered) => Sample['value'] | null | undefined): Series => {
    const samplesOf = (records: Accepted[]) =>
      records.flatMap((record) => {
        const value = valueOf(record) ?? undefined;
        return value === undefined ? [] : { timeMs: record.timeMs, value };
      });
    return { before: samplesOf(before), inside: samplesOf(inside) };
  };
  const row: Row = { count: inside.length, window_size: spec.windowSizeMs / 1000 };
  const add = (name: string, operations: readonly string[] = [], values: Record<string, unknown>) => {
    for (const operation of operations) if (operation in values) row[`${operation}_${name}`] = values[operation];
  };
  const mode = state(
    seriesOf((each) => each.mode),
    span,
    gapMs,
  );
  add(
    'kwh',
    meter?.operations,
    counter(
      seriesOf((each) => each.kwh),
      span,
      meter?.maxGapMs ?? gapMs,
      meter?.wrapsAt,
    ),
  );
  add('wind', spec.signals?.fields?.[1].operations, angle(seriesOf((each) => each.wind)));
  add('mode', spec.signals?.fields?.[2].operations, mode);
  for (const name of MODES) row[`share_mode_${name}`] = mode.shareOf(name);
  add(
    'on',
    spec.operations,
    gauge(
      seriesOf((each) => Number(each.on)),
      span,
      gapMs,
    ),
  );
  add(
    'level',
    spec.operations,
    gauge(
      seriesOf(({ x }) => (x === NO_DATA ? null : x / 2 + 3)),
      span,
      gapMs,
    ),
  );
  const levels = [0, 1].map((element) => seriesOf((each) => each.levels[element]));
  const isCarried = ({ before: older }: Series) => older.some(({ timeMs }) => span.startMs - timeMs <= gapMs);
  for (const operation of spec.operations) {
    const isOverTime = !['mean', 'median', 'count'].includes(operation);
    const present = levels.filter((series) => series.inside.length > 0 || (isOverTime && isCarried(series)));
    row[`${operation}_levels`] = present.map((series) => gauge(series, span, gapMs)[operation]);
  }
  return row;
}

function isClose(actual: unknown, expected: unknown): boolean {
  if (Array.isArray(actual) && Array.isArray(expected))
    return actual.length === expected.length && actual.every((item, index) => isClose(item, expected[index]));
  return Object.is(actual, expected) || (typeof expected === 'number' && Math.abs(Number(actual) - expected) < 1e-9);
}

export function checkSignalRows(world: World, sent: readonly Metered[], spec: OutputSpec, wanted: Expectation): void {
  const { range, requiredFromMs = -Infinity, closedToMs } = wanted;
  const { windowSizeMs, windowStepMs, signals, outputTopic } = spec;
  const gapMs = signals?.maxGapMs ?? NaN;
  const rows = new Map<string, ReturnType<typeof rowsOf>[number]>();
  for (const row of rowsOf(world, outputTopic)) {
    assert(!rows.has(idOf(row)), `${outputTopic} repeats the row at ${idOf(row)}`);
    assert(!row.isIncomplete, `${outputTopic} has a whole row marked incomplete at ${idOf(row)}`);
    rows.set(idOf(row), row);
  }
  const { accepted } = fatesOf(sent, spec);
  for (const group of new Set(accepted.map((record) => groupOf(record, spec)))) {
    const records = accepted.filter((record) => groupOf(record, spec) === group);
    const starts = new Set<number>();
    for (const { timeMs } of records) {
      const lastMs = lastWindowMs(timeMs, spec);
      for (
        let startMs = lastMs - windowSizeMs + windowStepMs;
        startMs < timeMs + gapMs || startMs <= lastMs;
        startMs += windowStepMs
      )
        starts.add(startMs);
    }
    for (const startMs of starts) {
      const span = { startMs, endMs: startMs + windowSizeMs };
      if (range && (startMs < range.fromMs || span.endMs > range.toMs)) continue;
      const before = records.filter(({ timeMs }) => lastWindowMs(timeMs, spec) < startMs);
      const inside = records
        .slice(before.length)
        .filter(({ timeMs, openFromMs }) => lastWindowMs(timeMs, spec) < span.endMs && startMs >= openFromMs);
      const last = before.at(-1);
      if (inside.length === 0 && !(signals?.emptyWindows && last && startMs - last.timeMs < gapMs)) continue;
      const id = `${(startMs + windowSizeMs / 2) / 1000} ${group}`;
      const row = rows.get(id);
      rows.delete(id);
      const mayBeOpen = inside.length === 0 && startMs + 1 >= (closedToMs?.[last?.partition ?? 0] ?? Infinity);
      if (!row && (mayBeOpen || startMs < requiredFromMs)) continue;
      assert(row, `${outputTopic} lacks the row at ${id}, of ${inside.length} records`);
      for (const [name, value] of Object.entries(expectedRow(before, inside, span, spec)))
        if (!isClose(row[name], value)) assert.fail(`${outputTopic} at ${id}: ${name} is ${row[name]}, not ${value}`);
    }
  }
  assert.equal(rows.size, 0, `${outputTopic} has unexpected rows at ${[...rows.keys()].slice(0, 5).join(', ')}`);
}
