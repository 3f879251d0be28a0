import { ByteCounter } from '../byte-counter';
import type { Columns, MeasuredField } from '../columns';
import { SeriesSummary } from './series-summary';
import type { Signal } from './signal';
import { needsCarry } from './signal-settings';
import { SAMPLE_CELLS, Timeline, type Folding } from './timeline';
import { TrackRows } from './track-rows';

export const TRACK_BYTES = 200;
const FEWEST_KEPT_SAMPLES = 8;
export const MOST_KEPT_SAMPLES = 4096;
/** What an output's timelines keep between them, before each is cut down towards the fewest. */
const KEPT_SAMPLES_PER_OUTPUT = 1 << 18;

const scratch = new SeriesSummary();
const NO_FOLDING: Folding = { keptSamples: Infinity, horizonMs: () => -Infinity };

/** A field with statistics that come from timelines. */
export class TrackedField {
  /** It names the series in what is stored. Values of another scale are of another series. */
  readonly key: string;
  readonly isCarried: boolean;

  constructor(
    readonly field: MeasuredField,
    readonly signal: Signal,
    /** Among the output's measured fields. */
    readonly index: number,
  ) {
    const { kind, scale = 1, offset = 0, operations } = signal;
    this.key = `${field.name} ${field.shape} ${kind === 'state' ? kind : `${scale} ${offset}`}`;
    this.isCarried = operations.some((operation) => needsCarry(operation, kind));
  }
}

export function keptSamplesFor(timelineCount: number, mostSamples = MOST_KEPT_SAMPLES): number {
  const share = Math.floor(KEPT_SAMPLES_PER_OUTPUT / Math.max(1, timelineCount));
  return Math.min(mostSamples, Math.max(FEWEST_KEPT_SAMPLES, share));
}

/** What the tracks of one output share. */
export class Tracking implements Folding {
  fields: readonly TrackedField[] = [];
  /** Those of the fields, if all are single values. */
  scalarSlots: Int32Array | undefined = undefined;
  timelineCount = 0;

  constructor(
    readonly horizonMs: Folding['horizonMs'],
    private readonly mostKeptSamples?: number,
  ) {}

  get keptSamples(): number {
    return keptSamplesFor(this.timelineCount, this.mostKeptSamples);
  }

  setFields(fields: readonly TrackedField[]): void {
    const areScalars = fields.length > 0 && fields.every(({ field }) => field.shape === 'scalar');
    this.fields = fields;
    this.scalarSlots = areScalars ? Int32Array.from(fields, ({ field }) => field.slot) : undefined;
  }
}

type Timelines = ((Timeline | undefined)[] | undefined)[];

/** The timelines of one group in one pane. */
export class Track {
  /** Of the group's latest record. */
  lastMs = -Infinity;
  partition = 0;
  /** A sample came too far out of order to be put in its place. */
  isIncomplete = false;
  isSaved = false;
  /** It has these, until a record makes it need timelines. */
  private rows: TrackRows | undefined = undefined;
  /** By tracked field, and then by element. */
  private timelines: Timelines | undefined = undefined;
  /** A field of the rows counts as one. */
  timelineCount = 0;

  constructor(
    private readonly tracking: Tracking,
    private readonly counter: ByteCounter,
  ) {
    counter.charge(TRACK_BYTES + 64 * tracking.fields.length);
  }

  add(timeMs: number, partition: number, columns: Columns, row: number): void {
    this.isSaved = false;
    const isInOrder = timeMs > this.lastMs || (timeMs === this.lastMs && partition >= this.partition);
    if (isInOrder) {
      this.lastMs = timeMs;
      this.partition = partition;
    }
    const rows = isInOrder ? this.rowsWithRoom() : undefined;
    if (!rows) this.addToTimelines(timeMs, partition, columns, row);
    else if (!rows.add(timeMs, partition, columns, row)) this.leaveRows();
  }

  /** How many values it holds as rows, missing ones too. */
  get rowValueCount(): number {
    return this.rows ? this.rows.count * this.rows.slots.length : 0;
  }

  elementCountOf(index: number): number {
    return this.rows ? Number(index < this.rows.slots.length) : (this.timelines?.[index]?.length ?? 0);
  }

  appendTo(total: SeriesSummary, index: number, element: number, signal: Signal): void {
    if (!this.rows) return this.timelines?.[index]?.[element]?.appendTo(total, signal);
    scratch.reset();
    if (element === 0) this.rows.addTo(scratch, index, signal);
    total.append(scratch, signal);
  }

  /** Writes the time, partition and value of a series' last sample, and gives whether it has one. */
  copyLast(index: number, element: number, sample: Float64Array): boolean {
    if (this.rows) return this.rows.copyLast(index, sample);
    const samples = this.timelines?.[index]?.[element]?.sorted();
    for (let cell = 0; samples && cell < SAMPLE_CELLS; cell++)
      sample[cell] = samples[samples.length - SAMPLE_CELLS + cell];
    return samples !== undefined;
  }

  /** For a snapshot. Rows stay as they are, and give timelines that last only as long as the caller keeps them. */
  timelinesToSave(): Readonly<Timelines> {
    if (!this.rows) return this.timelines ?? [];
    const copy = new Track(this.tracking, new ByteCounter());
    copy.takeRows(this.rows);
    copy.release();
    return copy.timelines ?? [];
  }

  /** A row's array is as long as the longest in its window, even where that ends in missing values. */
  widen(index: number, length: number): (Timeline | undefined)[] {
    const elements = ((this.timelines ?? this.leaveRows())[index] ??= [undefined].slice(0, length));
    if (length > elements.length) this.counter.charge(12 * (length - elements.length));
    while (elements.length < length) elements.push(undefined);
    return elements;
  }

  timelineAt(index: number, element: number): Timeline {
    const timeline = (this.timelines ?? this.leaveRows())[index]?.[element];
    if (timeline) return timeline;
    this.timelineCount++;
    this.tracking.timelineCount++;
    return (this.widen(index, element + 1)[element] = new Timeline(this.counter));
  }

  release(): void {
    this.tracking.timelineCount -= this.timelineCount;
    this.timelineCount = 0;
    this.rows?.release();
    this.rows = undefined;
  }

  private rowsWithRoom(): TrackRows | undefined {
    const { tracking, rows } = this;
    const { scalarSlots } = tracking;
    // With fewer, a timeline would not try to fold.
    if (rows) return rows.slots === scalarSlots && rows.count < 2 * tracking.keptSamples ? rows : undefined;
    if (this.timelines || !scalarSlots) return undefined;
    tracking.timelineCount += this.timelineCount = scalarSlots.length;
    return (this.rows = new TrackRows(scalarSlots, this.counter));
  }

  private leaveRows(): Timelines {
    const { rows } = this;
    this.timelines = [];
    this.rows = undefined;
    if (rows) {
      this.release();
      this.takeRows(rows);
      rows.release();
    }
    return this.timelines;
  }

  /** None of them would have been folded when it came, whatever the limits are now. */
  private takeRows(rows: TrackRows): void {
    for (let index = 0; index < rows.slots.length; index++) {
      const { signal } = this.tracking.fields[index];
      rows.forEach(index, (timeMs, partition, value) =>
        this.timelineAt(index, 0).add(timeMs, partition, value, signal, NO_FOLDING),
      );
    }
  }

  private addToTimelines(timeMs: number, partition: number, columns: Columns, row: number): void {
    const { fields } = this.tracking;
    if (!this.timelines) this.leaveRows();
    for (let index = 0; index < fields.length; index++) {
      const { shape, slot } = fields[index].field;
      if (shape === 'scalar') {
        this.addValue(index, 0, timeMs, partition, columns.scalars[row * columns.scalarSlots + slot]);
        continue;
      }
      const start = columns.arrayStarts[row * columns.arraySlots + slot];
      const length = columns.arrayLengths[row * columns.arraySlots + slot];
      for (let element = 0; element < length; element++) {
        this.addValue(index, shape === 'array' ? element : 0, timeMs, partition, columns.elements[start + element]);
      }
      if (shape === 'array') this.widen(index, length);
    }
  }

  private addValue(index: number, element: number, timeMs: number, partition: number, value: number): void {
    if (value !== value) return;
    const { tracking } = this;
    if (!this.timelineAt(index, element).add(timeMs, partition, value, tracking.fields[index].signal, tracking)) {
      this.isIncomplete = true;
    }
  }
}
