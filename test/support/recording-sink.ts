import type { RecordBatch, RecordHeader } from '../../src/core/record-batch';
import type { Cursor, PartitionSink, Reader, ReadStop, ReadTarget } from '../../src/ports/reader';
import { until } from './until';

/** Bytes are held as latin1 text, which compares quickly and prints readably. */
export interface PlainRecord {
  offset: number;
  timestampMs: number;
  key: string | null;
  value: string | null;
  headers: [string, string | null][];
}

export function recordsOf(batch: RecordBatch): PlainRecord[] {
  const { bytes, view } = batch;
  if (view.buffer !== bytes.buffer || view.byteOffset !== bytes.byteOffset || view.byteLength !== bytes.length) {
    throw new Error('The view is not of exactly the bytes.');
  }
  const text = (start: number, length: number) => (length < 0 ? null : bytes.toString('latin1', start, start + length));
  const pair = ({ name, value }: RecordHeader): [string, string | null] => [name, value && value.toString('latin1')];
  return Array.from({ length: batch.count }, (_, index) => ({
    offset: batch.offsets[index],
    timestampMs: batch.timestampsMs[index],
    key: text(batch.keyStarts[index], batch.keyLengths[index]),
    value: text(batch.valueStarts[index], batch.valueLengths[index]),
    headers: batch.headersAt(index).map(pair),
  }));
}

/** Opens a cursor and keeps all that it is told. A breach of the reader's contract fails the next wait. */
export class RecordingSink implements PartitionSink {
  records: PlainRecord[] = [];
  readonly ends: number[] = [];
  readonly stops: ReadStop[] = [];
  interruptions = 0;
  position = 0;
  afterBatch: (() => void) | undefined;
  private readonly cursor: Cursor;
  readonly breaches: string[] = [];
  private isStarted = false;
  private isInCall = false;

  constructor(
    private readonly reader: Reader,
    readonly target: ReadTarget,
  ) {
    this.cursor = reader.open(target, this);
  }

  get offsets(): number[] {
    return this.records.map(({ offset }) => offset);
  }

  get values(): (string | null)[] {
    return this.records.map(({ value }) => value);
  }

  start(offset: number): this {
    this.position = offset;
    this.call(true, () => this.cursor.start(offset));
    return this;
  }

  stop(): void {
    this.call(false, () => this.cursor.stop());
  }

  close(): void {
    this.call(false, () => this.cursor.close());
  }

  onBatch(batch: RecordBatch): void {
    this.checkCall('onBatch');
    if (batch.partition !== this.target.partition) this.breaches.push('a batch of another partition');
    if (batch.count > this.reader.maxBatchSize) this.breaches.push('a batch over the size');
    for (const record of recordsOf(batch)) {
      if (record.offset < this.position) this.breaches.push(`offset ${record.offset} at ${this.position}`);
      this.position = record.offset + 1;
      this.records.push(record);
    }
    if (batch.nextOffset < this.position) this.breaches.push(`next offset ${batch.nextOffset} at ${this.position}`);
    this.position = batch.nextOffset;
    this.afterBatch?.();
  }

  onEnd(endOffset: number): void {
    this.checkCall('onEnd');
    this.ends.push(endOffset);
  }

  onInterrupted(): void {
    this.checkCall('onInterrupted');
    this.interruptions++;
  }

  onStop(reason: ReadStop): void {
    this.checkCall('onStop');
    this.isStarted = false;
    this.stops.push(reason);
  }

  async until(condition: () => boolean, what: string): Promise<void> {
    const state = () => JSON.stringify({ ...this.target, at: this.position, end: this.ends.at(-1), stops: this.stops });
    await until(
      () => this.breaches.length > 0 || condition(),
      () => `${what}: ${state()}`,
      45_000,
    );
    if (this.breaches.length > 0) throw new Error(`The reader broke its contract: ${this.breaches[0]}`);
  }

  /** Until the broker has named this end afresh, and reading has come to it. */
  async untilEnd(endOffset: number): Promise<PlainRecord[]> {
    const told = this.ends.length;
    const isThere = () => this.ends.length > told && this.ends.at(-1) === endOffset && this.position === endOffset;
    await this.until(isThere, `the end at ${endOffset}`);
    return this.records;
  }

  async untilStop(): Promise<ReadStop | undefined> {
    await this.until(() => this.stops.length > 0, 'the cursor to stop');
    return this.stops.shift();
  }

  private call(isStarted: boolean, action: () => void): void {
    this.isStarted = isStarted;
    this.isInCall = true;
    action();
    this.isInCall = false;
  }

  private checkCall(name: string): void {
    if (!this.isStarted) this.breaches.push(`${name} while stopped`);
    if (this.isInCall) this.breaches.push(`${name} from inside a call to the cursor`);
  }
}
