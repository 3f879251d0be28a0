import type { ByteCounter } from '../byte-counter';
import { SeriesSummary } from './series-summary';
import type { Signal } from './signal';
import { isCode } from './state-names';

/** A sample is its time, its partition and its value. */
export const SAMPLE_CELLS = 3;
const FIRST_CAPACITY = 6;
/** An array may have room for half as much again as it holds. */
export const BYTES_PER_SAMPLE = 1.5 * 8 * SAMPLE_CELLS;
export const TIMELINE_BYTES = 160 + FIRST_CAPACITY * BYTES_PER_SAMPLE;
export const SUMMARY_BYTES = 500;
const BYTES_PER_STATE = 80;

/** Says how much of a timeline may be folded. */
export interface Folding {
  /** The newest samples are kept, so that one which comes out of order still finds its place. */
  readonly keptSamples: number;
  /** No sample is expected before this any more. `latestMs` is that of the series. */
  horizonMs(latestMs: number): number;
}

const scratch = new SeriesSummary();

/**
 * The samples of one series in one pane, from all partitions. Old ones are folded into a summary, one by one and in
 * order, so no result depends on when that happened.
 */
export class Timeline {
  private samples: number[] = [];
  private isSorted = true;
  private folded: SeriesSummary | undefined = undefined;
  private foldedPartition = 0;
  /** In samples. This many are paid for, and when they have come it tries to fold. */
  private capacity = FIRST_CAPACITY;

  constructor(private readonly counter: ByteCounter) {
    counter.charge(TIMELINE_BYTES);
  }

  /** Gives false if the sample's place is among those already folded, so that it had to be left out. */
  add(timeMs: number, partition: number, value: number, signal: Signal, folding: Folding): boolean {
    if (this.samples.length >= this.capacity * SAMPLE_CELLS) this.makeRoom(signal, folding);
    const { samples, folded } = this;
    if (folded && (timeMs - folded.lastMs || partition - this.foldedPartition) < 0) {
      if (signal.kind === 'angle') folded.add(timeMs, value, signal);
      return signal.kind === 'angle';
    }
    const at = samples.length - SAMPLE_CELLS;
    if (at >= 0 && (timeMs - samples[at] || partition - samples[at + 1]) < 0) this.isSorted = false;
    samples.push(timeMs, partition, value);
    return true;
  }

  appendTo(total: SeriesSummary, signal: Signal): void {
    const samples = this.sorted();
    scratch.reset();
    if (this.folded) scratch.append(this.folded, signal);
    for (let at = 0; at < samples.length; at += SAMPLE_CELLS) scratch.add(samples[at], samples[at + 2], signal);
    total.append(scratch, signal);
  }

  /** The kept samples, oldest first. The timeline's last is always among them. */
  sorted(): readonly number[] {
    const { samples } = this;
    if (this.isSorted) return samples;
    // The sort is stable, which keeps the order of offsets.
    const order = Array.from({ length: samples.length / SAMPLE_CELLS }, (_, index) => index * SAMPLE_CELLS);
    order.sort((a, b) => samples[a] - samples[b] || samples[a + 1] - samples[b + 1]);
    this.samples = [];
    for (const at of order) this.samples.push(samples[at], samples[at + 1], samples[at + 2]);
    this.isSorted = true;
    return this.samples;
  }

  get savedBytes(): number {
    return 8 * this.samples.length + (this.folded ? 150 : 0);
  }

  /** The numbers, and the texts of the states among them. */
  save({ kind, names }: Signal): { numbers: number[]; texts: string[] } {
    const summary = this.folded?.save() ?? [];
    const numbers = [this.foldedPartition, summary.length].concat(summary, this.sorted());
    const codes = kind === 'state' ? [...new Set(numbers.filter(isCode))] : [];
    return { numbers, texts: codes.map((code) => names.textOf(code)) };
  }

  load(numbers: Float64Array): void {
    const samplesAt = 2 + numbers[1];
    const beforeBytes = this.foldedBytes;
    this.foldedPartition = numbers[0];
    this.folded = samplesAt > 2 ? new SeriesSummary() : undefined;
    this.folded?.load(numbers.subarray(2, samplesAt));
    this.counter.charge(this.foldedBytes - beforeBytes);
    this.resize(Math.max(FIRST_CAPACITY, (numbers.length - samplesAt) / SAMPLE_CELLS));
    this.samples = Array.from(numbers.subarray(samplesAt));
  }

  private get foldedBytes(): number {
    return this.folded ? SUMMARY_BYTES + BYTES_PER_STATE * (this.folded.heldMsByState?.size ?? 0) : 0;
  }

  private makeRoom(signal: Signal, folding: Folding): void {
    const { keptSamples } = folding;
    if (this.capacity >= 2 * keptSamples) {
      const samples = this.sorted();
      const horizonMs = folding.horizonMs(samples[samples.length - SAMPLE_CELLS]);
      const beforeBytes = this.foldedBytes;
      let at = 0;
      for (; at < samples.length - keptSamples * SAMPLE_CELLS && samples[at] < horizonMs; at += SAMPLE_CELLS) {
        (this.folded ??= new SeriesSummary()).add(samples[at], samples[at + 2], signal);
        this.foldedPartition = samples[at + 1];
      }
      if (at > 0) this.samples = samples.slice(at);
      this.counter.charge(this.foldedBytes - beforeBytes);
    }
    this.resize((2 * this.samples.length) / SAMPLE_CELLS);
  }

  private resize(capacity: number): void {
    this.counter.charge((capacity - this.capacity) * BYTES_PER_SAMPLE);
    this.capacity = capacity;
  }
}
