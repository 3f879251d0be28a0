import type { ByteCounter } from '../byte-counter';
import type { Columns, MeasuredField } from '../columns';
import type { Signal } from './signal';
import { needsCarry } from './signal-settings';
import { Timeline, type Folding } from './timeline';

export const TRACK_BYTES = 200;
const FEWEST_KEPT_SAMPLES = 8;
export const MOST_KEPT_SAMPLES = 4096;
/** What an output's timelines keep between them, before each is cut down towards the fewest. */
const KEPT_SAMPLES_PER_OUTPUT = 1 << 18;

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
  timelineCount = 0;

  constructor(
    readonly horizonMs: Folding['horizonMs'],
    private readonly mostKeptSamples?: number,
  ) {}

  get keptSamples(): number {
    return keptSamplesFor(this.timelineCount, this.mostKeptSamples);
  }
}

/** The timelines of one group in one pane. */
export class Track {
  /** By tracked field, and then by element. */
  readonly timelines: ((Timeline | undefined)[] | undefined)[];
  timelineCount = 0;
  /** Of the group's latest record. */
  lastMs = -Infinity;
  partition = 0;
  /** A sample came too far out of order to be put in its place. */
  isIncomplete = false;
  isSaved = false;

  constructor(
    private readonly tracking: Tracking,
    private readonly counter: ByteCounter,
  ) {
    counter.charge(TRACK_BYTES + 64 * tracking.fields.length);
    this.timelines = new Array<undefined>(tracking.fields.length);
  }

  add(timeMs: number, partition: number, columns: Columns, row: number): void {
    this.isSaved = false;
    if (timeMs > this.lastMs || (timeMs === this.lastMs && partition > this.partition)) {
      this.lastMs = timeMs;
      this.partition = partition;
    }
    const { fields } = this.tracking;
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

  /** A row's array is as long as the longest in its window, even where that ends in missing values. */
  widen(index: number, length: number): (Timeline | undefined)[] {
    const elements = (this.timelines[index] ??= [undefined].slice(0, length));
    if (length > elements.length) this.counter.charge(12 * (length - elements.length));
    while (elements.length < length) elements.push(undefined);
    return elements;
  }

  timelineAt(index: number, element: number): Timeline {
    const timeline = this.timelines[index]?.[element];
    if (timeline) return timeline;
    this.timelineCount++;
    this.tracking.timelineCount++;
    return (this.widen(index, element + 1)[element] = new Timeline(this.counter));
  }

  release(): void {
    this.tracking.timelineCount -= this.timelineCount;
    this.timelineCount = 0;
  }

  private addValue(index: number, element: number, timeMs: number, partition: number, value: number): void {
    if (value !== value) return;
    const { tracking } = this;
    if (!this.timelineAt(index, element).add(timeMs, partition, value, tracking.fields[index].signal, tracking)) {
      this.isIncomplete = true;
    }
  }
}
