import { Type } from 'avsc';
import type { DropReason } from '../../src/core/ledger';
import { framed } from '../support/batches';
import type { World } from './world';

export interface Reading {
  /** Epoch milliseconds. */
  readonly stamp: number;
  readonly sensor: string;
  readonly x: number | null;
  readonly channels: number[];
  /** Only in the second version of the schema. */
  readonly y?: number;
}

export interface Sent {
  readonly partition: number;
  readonly offset: number;
  readonly timestampMs: number;
  /** Absent for a record that is no reading. */
  readonly reading: Reading | undefined;
  readonly mustDrop: DropReason | undefined;
  /** Where the specification leaves it to timing. */
  readonly mayDrop: readonly DropReason[];
}

export interface Sending {
  readonly partition?: number;
  readonly timestampMs?: number;
  readonly mustDrop?: DropReason;
  readonly mayDrop?: readonly DropReason[];
  readonly format?: 'avro' | 'json';
  readonly schemaId?: number;
}

const FIELDS = [
  { name: 'stamp', type: 'double' },
  { name: 'sensor', type: 'string' },
  { name: 'x', type: ['null', 'double'] },
  { name: 'channels', type: { type: 'array', items: 'float' } },
];

export const SCHEMA_TEXTS = [FIELDS, [{ name: 'y', type: 'int' }, ...FIELDS]].map((fields) =>
  JSON.stringify({ type: 'record', name: 'Reading', fields }),
);
const TYPES = SCHEMA_TEXTS.map((text) => Type.forSchema(JSON.parse(text)));

/** A source topic that remembers all that was sent to it. */
export class Source {
  readonly sent: Sent[] = [];
  /** By partition. A worker takes the first record after a loss to be no older than what was lost. */
  readonly expiredToMs: number[] = [];

  constructor(
    private readonly world: World,
    readonly topic: string,
    partitionCount: number,
  ) {
    world.kafka.createTopic(topic, partitionCount);
    world.sourceRegistry.add(undefined, SCHEMA_TEXTS[0], 1);
    world.sourceRegistry.add(`${topic}-value`, SCHEMA_TEXTS[1], 2);
  }

  get logs() {
    return this.world.kafka.topics.get(this.topic)?.logs ?? [];
  }

  send(reading: Reading, sending: Sending = {}): void {
    const version = reading.y === undefined ? 0 : 1;
    const value =
      sending.format === 'json'
        ? Buffer.from(JSON.stringify(reading))
        : framed(sending.schemaId ?? version + 1, TYPES[version].toBuffer(reading));
    this.sendBytes(value, { timestampMs: reading.stamp, ...sending }, reading);
  }

  sendBytes(value: Buffer | null, sending: Sending, reading?: Reading): void {
    const { partition = 0, timestampMs = this.world.time.nowMs(), mustDrop, mayDrop = [] } = sending;
    const log = this.logs[partition];
    this.sent.push({ partition, offset: log.length, timestampMs, reading, mustDrop, mayDrop });
    log.push({ record: { key: reading ? Buffer.from(reading.sensor) : null, value, timestampMs } });
  }

  /** Uses up offsets, as a transactional producer does. */
  leaveGap(partition: number): void {
    const record = { key: null, value: Buffer.from('aborted'), timestampMs: this.world.time.nowMs() };
    this.logs[partition].push({ record, transaction: { state: 'aborted', logs: new Set() } }, {});
  }
}
