import { Type } from 'avsc';
import type { Environment } from '../../test/support/product-process';
import type { Rig } from '../../test/support/rig';

const HOUR_MS = 3_600_000;
const RECORDS_PER_FLUSH = 20_000;

/** A topic of one partition that is filled quickly, and remembers nothing. */
export class Bulk {
  private unflushed = 0;
  private unflushedBytes = 0;

  private constructor(
    private readonly rig: Rig,
    readonly name: string,
    private readonly type: Type,
    private readonly schemaId: number,
  ) {}

  static async create(rig: Rig, name: string, fields: Record<string, unknown>): Promise<Bulk> {
    const topic = `${rig.prefix}-in-${name}`;
    const schema = {
      type: 'record',
      name: 'R',
      fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
    };
    await rig.kafka.createTopic(topic, 1);
    const schemaId = rig.sourceRegistry.register(`${topic}-value`, JSON.stringify(schema));
    return new Bulk(rig, topic, Type.forSchema(JSON.parse(JSON.stringify(schema))), schemaId);
  }

  encode(value: object): Buffer {
    const bytes = Buffer.concat([Buffer.alloc(5), this.type.toBuffer(value)]);
    bytes.writeInt32BE(this.schemaId, 1);
    return bytes;
  }

  /** The time counts from the rig's origin. */
  async send(value: Buffer, atMs: number, key?: string): Promise<void> {
    this.rig.producer.send(this.name, 0, value, key, this.rig.originMs + Math.floor(atMs));
    this.unflushedBytes += value.length + (key?.length ?? 0);
    if (++this.unflushed < RECORDS_PER_FLUSH && this.unflushedBytes < 2e7) return;
    this.unflushed = this.unflushedBytes = 0;
    await this.rig.producer.flush();
  }

  /** A record that closes the first hour. */
  close(value: Buffer, key?: string): Promise<void> {
    return this.send(value, HOUR_MS + 5000, key);
  }
}

export function doubles(count: number): Record<string, string> {
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [`v${index}`, 'double']));
}

export function valuesOf(fields: object): object {
  return Object.fromEntries(Object.keys(fields).map((name) => [name, Math.random()]));
}

const INTS = { a: { type: 'array', items: 'int' } };
const ints = (length: number): object => ({ a: Array.from({ length }, (_, index) => index % 50) });

/** Input that strains the memory in one way. It ends in that many rows, or where it can't fit, in a hold. */
export interface Load {
  readonly name: string;
  readonly settings?: Environment;
  readonly topicCount?: number;
  readonly outcome: number | 'held';
  fill(rig: Rig): Promise<void>;
}

function keyed(groups: number, fieldCount: number, rounds: number, keyLength = 0): Load['fill'] {
  return async (rig) => {
    const topic = await Bulk.create(rig, 'keyed', doubles(fieldCount));
    const value = topic.encode(valuesOf(doubles(fieldCount)));
    for (let index = 0; index < groups * rounds; index++) {
      await topic.send(value, index / 1000, `k${index % groups}`.padEnd(keyLength));
    }
    await topic.close(value, 'k0');
  };
}

function arrays(lengthOf: (index: number) => number, count: number): Load['fill'] {
  return async (rig) => {
    const topic = await Bulk.create(rig, 'arrays', INTS);
    const values = new Map<number, Buffer>();
    for (let index = 0; index < count; index++) {
      const length = lengthOf(index);
      if (!values.has(length)) values.set(length, topic.encode(ints(length)));
      await topic.send(values.get(length) as Buffer, index);
    }
    await topic.close(topic.encode(ints(1)));
  };
}

async function manyTopics(rig: Rig, count: number): Promise<void> {
  for (let first = 0; first < count; first += 50) {
    const created = Array.from({ length: 50 }, (_, index) => Bulk.create(rig, `t${first + index}`, doubles(10)));
    for (const topic of await Promise.all(created)) {
      const value = topic.encode(valuesOf(doubles(10)));
      for (let index = 0; index < 300; index++) await topic.send(value, 1000 * index);
      await topic.close(value);
    }
  }
}

const BY_KEY = { GROUP_BY: '$key', MAX_GROUPS: 10_000_000 };
const LARGE_ROWS = { OUTPUT_TOPIC_CONFIG: 'max.message.bytes=90000000' };

export const LOADS: readonly Load[] = [
  { name: '100,000 groups of 100 fields', settings: BY_KEY, outcome: 100_000, fill: keyed(100_000, 100, 1) },
  { name: '94,000 groups that just fit', settings: BY_KEY, outcome: 94_000, fill: keyed(94_000, 10, 25) },
  { name: '300,000 groups', settings: BY_KEY, outcome: 300_000, fill: keyed(300_000, 3, 1) },
  { name: '1,000,000 groups', settings: BY_KEY, outcome: 'held', fill: keyed(1_000_000, 3, 1) },
  { name: 'keys of 10 kB', settings: BY_KEY, outcome: 'held', fill: keyed(50_000, 3, 1, 10_000) },
  { name: '5,000 fields', outcome: 1, fill: keyed(1, 5000, 7000) },
  {
    name: 'one array of 100,000 among 50,000 of 3',
    settings: LARGE_ROWS,
    outcome: 1,
    fill: arrays((index) => (index === 5 ? 100_000 : 3), 50_000),
  },
  {
    name: '3 arrays of 900,000, sketch',
    settings: { ...LARGE_ROWS, QUANTILE_METHOD: 'sketch' },
    outcome: 1,
    fill: arrays(() => 900_000, 3),
  },
  { name: '100 arrays of 900,000', settings: LARGE_ROWS, outcome: 'held', fill: arrays(() => 900_000, 100) },
  {
    name: '15 pooled arrays of 900,000',
    settings: { POOLED_FIELD_NAMES: 'a' },
    outcome: 1,
    fill: arrays(() => 900_000, 15),
  },
  { name: '1,000 topics', topicCount: 1000, outcome: 1000, fill: (rig) => manyTopics(rig, 1000) },
];
