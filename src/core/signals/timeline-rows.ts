import type { Evidence } from '../aggregation/evidence';
import type { TimelineValues } from '../columns';
import type { Operation } from '../statistics/operations';
import type { WindowGrid } from '../time/window-grid';
import type { Accumulator } from '../windows/accumulator';
import { SeriesSummary } from './series-summary';
import type { SeriesTable } from './series-table';
import { timelineStatisticsOf, type Signal } from './signal';
import { codeOf } from './state-names';
import { SAMPLE_CELLS } from './timeline';
import type { Track, TrackedField } from './track';

/** One series in one window, with its last sample held to the end. */
interface Window {
  readonly total: SeriesSummary;
  carry: number;
  startMs: number;
  endMs: number;
}

type Formula = (window: Window, signal: Signal, state: number) => number;

function longestHeld({ heldMsByState, count, first }: SeriesSummary): number {
  let [state, longestMs] = [count > 0 ? first : NaN, 0];
  for (const [other, heldMs] of heldMsByState ?? []) if (heldMs > longestMs) [state, longestMs] = [other, heldMs];
  return state;
}

const FORMULAS: Partial<Record<Operation, Formula>> = {
  // The bounds undo rounding, so a steady value is its own mean.
  twmean: ({ total }) => Math.min(total.highest, Math.max(total.lowest, total.valueMs / total.heldMs)),
  integral: ({ total }) => (total.heldMs > 0 || total.count > 0 ? total.valueMs / 1000 : NaN),
  coverage: ({ total, startMs, endMs }) => total.heldMs / (endMs - startMs),
  changes: ({ total }) => total.changes,
  delta: ({ total, carry }) => total.last - (Number.isNaN(carry) ? total.first : carry),
  increase: ({ total }) => total.increase,
  rate: ({ total }) => (total.stepsMs > 0 ? total.increase / (total.stepsMs / 1000) : NaN),
  resets: ({ total }) => total.resets,
  share: ({ total }, _, state) => (total.heldMsByState?.get(state) ?? 0) / total.heldMs,
  mode: ({ total }) => longestHeld(total),
  mean: ({ total }, signal) => total.meanAngle(signal),
  stdev: ({ total }, signal) => total.angleDeviation(signal),
  first: ({ total }) => total.first,
  last: ({ total, endMs }, { kind, maxGapMs }) =>
    kind === 'state' && total.lastMs + maxGapMs < endMs ? NaN : total.last,
  count: ({ total }) => total.count,
};

const window: Window = { total: new SeriesSummary(), carry: NaN, startMs: 0, endMs: 0 };
const tracks: Track[] = [];

/** Computes the statistics that come from timelines, for one row at a time. */
export class TimelineRows implements TimelineValues {
  readonly starts: number[] = [];
  readonly elementCounts: number[] = [];
  readonly values: number[] = [];
  /** Some sample of the row could not be put in its place. */
  isIncomplete = false;
  private fields: readonly TrackedField[] = [];
  private formulas: { readonly formula: Formula; readonly state: number }[][] = [];

  constructor(
    private readonly grid: WindowGrid,
    private readonly table: SeriesTable | undefined,
    private readonly evidence: Evidence,
  ) {}

  setFields(fields: readonly TrackedField[]): void {
    this.fields = fields;
    this.formulas = fields.map(({ signal }) =>
      timelineStatisticsOf(signal).map(({ operation, state }) => {
        const formula = FORMULAS[operation];
        if (!formula) throw new Error(`${operation} is no statistic of a timeline`);
        return { formula, state: state === undefined ? NaN : codeOf(state) };
      }),
    );
  }

  /** `parts` are a group's accumulators, in the order of time. */
  compute(startMs: number, parts: readonly Accumulator[]): void {
    const { table, values } = this;
    window.startMs = startMs - this.grid.shiftMs;
    window.endMs = this.grid.windowEndMs(startMs) - this.grid.shiftMs;
    this.isIncomplete = false;
    for (const { track } of parts) {
      if (track && track !== tracks.at(-1)) tracks.push(track);
      this.isIncomplete ||= track?.isIncomplete === true;
    }
    if (this.isIncomplete) this.evidence.disorderedRowCount++;
    const state = table?.find(parts[0].group);
    let at = 0;
    for (let index = 0; index < this.fields.length; index++) {
      const { field, signal, index: place } = this.fields[index];
      const carries = table?.carriesOf(state, index);
      const elementCount = field.shape === 'array' ? elementCountOf(index, carries, signal) : 1;
      this.starts[place] = at;
      this.elementCounts[place] = elementCount;
      for (let element = 0; element < elementCount; element++) {
        summarise(index, element, carries, signal);
        if (signal.kind === 'counter') this.evidence.noteSteps(field.name, window.total.steps, window.total.resets);
        for (const each of this.formulas[index]) values[at++] = each.formula(window, signal, each.state);
      }
    }
    while (tracks.length > 0) tracks.pop();
  }
}

function isCarried(carries: readonly number[] | undefined, element: number, { maxGapMs }: Signal): carries is number[] {
  return carries !== undefined && window.startMs - carries[element * SAMPLE_CELLS] <= maxGapMs;
}

function elementCountOf(index: number, carries: readonly number[] | undefined, signal: Signal): number {
  let count = (carries?.length ?? 0) / SAMPLE_CELLS;
  while (count > 0 && !isCarried(carries, count - 1, signal)) count--;
  return tracks.reduce((most, track) => Math.max(most, track.elementCountOf(index)), count);
}

function summarise(index: number, element: number, carries: readonly number[] | undefined, signal: Signal): void {
  const { total } = window;
  const at = element * SAMPLE_CELLS;
  if (isCarried(carries, element, signal)) total.reset(window.startMs, carries[at], carries[at + 2]);
  else total.reset();
  window.carry = total.last;
  for (const track of tracks) track.appendTo(total, index, element, signal);
  if (signal.kind !== 'angle') total.holdUntil(window.endMs, signal);
}
