import { type Schema, Type, types } from 'avsc';
import { common, parse, Root, Type as ProtoType } from 'protobufjs';
import { DECODED, firstRowOf, TOMBSTONE } from '../../../src/core/columns';
import type { OutputSpec, TimeField } from '../../../src/core/output-spec';
import type { RegisteredSchema } from '../../../src/formats/registered-schema';
import { buildOutputSchema } from '../../../src/formats/output/avro/output-schema';
import { TopicDecoder } from '../../../src/formats/input/topic-decoder';
import { type TestRecord, batchOf, framed } from '../../support/batches';

export function specOf(changes: Partial<OutputSpec> = {}): OutputSpec {
  return {
    sourceTopic: 'wind',
    outputTopic: 'wind-aggregated',
    ruleName: undefined,
    topicPartitions: 1,
    deadLetterTopic: undefined,
    windowSizeMs: 1000,
    windowStepMs: 1000,
    windowExpiresMs: 1000,
    idleTimeoutMs: 5000,
    maxFutureSkewMs: 3_600_000,
    maxPartitionDelayMs: undefined,
    ignoresKafkaTimestamp: false,
    outputTopicConfig: {},
    rowTimestamp: 'window_start',
    schemaWaitMs: 60_000,
    unknownSchemaAction: 'hold',
    mutedNotices: [],
    timeField: undefined,
    operations: ['mean', 'count'],
    quantileMethod: 'exclusive',
    minSampleSize: 2,
    minSampleAction: 'first',
    groupBy: [],
    maxGroups: 100_000,
    includedFieldNames: [],
    excludedFieldNames: [],
    pooledFieldNames: [],
    ...changes,
  };
}

export function recordOf(fields: Record<string, unknown>, name = 'Reading') {
  return { type: 'record', name, fields: Object.entries(fields).map(([name, type]) => ({ name, type })) };
}

export const arrayOf = (items: unknown) => ({ type: 'array', items });

export function registered(id: number, schema: unknown, references: unknown[] = []): RegisteredSchema {
  const texts = references.map((reference) => JSON.stringify(reference));
  return { id, format: 'AVRO', text: JSON.stringify(schema), references: texts };
}

/** avsc, the reference, with wrapped unions and with longs as bigints. */
export function avscType(schema: unknown): Type {
  const long = types.LongType.__with({
    fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
    toBuffer: (value: bigint | number) => Buffer.from(BigInt64Array.of(BigInt(value)).buffer),
    fromJSON: BigInt,
    toJSON: Number,
    isValid: (value: unknown) => typeof value === 'bigint' || Number.isInteger(value),
    compare: (one: bigint, other: bigint) => Number(one - other),
  });
  const typeHook = (part: unknown) => ((part as { type?: unknown }).type === 'long' ? long : undefined);
  return Type.forSchema(schema as Schema, { wrapUnions: true, registry: { long }, typeHook });
}

/** Gives a function that encodes and frames the first message of `text`, with protobufjs. */
export function protoMessages(id: number, text: string, ...references: string[]): (value: object) => Buffer {
  const root = new Root();
  const { package: namespace } = parse(text, root, { keepCase: true });
  const type = (namespace ? root.define(namespace) : root).nestedArray.find((one) => one instanceof ProtoType);
  for (const reference of references) parse(reference, root, { keepCase: true });
  for (const file of ['wrappers', 'timestamp', 'duration'])
    root.addJSON(common.get(`google/protobuf/${file}.proto`)?.nested ?? {});
  root.resolveAll();
  return (value) =>
    framed(id, Buffer.concat([Buffer.of(0), type?.encode(type.fromObject(value)).finish() ?? Buffer.of()]));
}

export function varint(value: number | bigint): Buffer {
  return avscType('long').toBuffer(value);
}

export interface DecodedRecord {
  /** By the names of the first output's fields. */
  readonly values: Record<string, number | number[]>;
  readonly timeMs: number | undefined;
  readonly group: { readonly id: string } | undefined;
}

type Input = TestRecord | TestRecord['value'];

/** A decoder, and the registry that a worker would ask for it. */
export class Topic {
  readonly decoder: TopicDecoder;
  readonly schemas = new Map<number | string, RegisteredSchema>();
  subject: RegisteredSchema | undefined;
  outputSchema: string | undefined;
  subjectRequests = 0;
  nowMs = 0;
  /** Of the last `read`. */
  problems: string[] = [];
  valuesRejected = 0;
  private lastSamples: DecodedRecord[][] = [];
  /** What an earlier run made of the records of the next `read`. */
  earlier: (boolean | undefined)[] = [];

  constructor(
    readonly spec = specOf(),
    timeField: TimeField | undefined = spec.timeField,
  ) {
    this.decoder = new TopicDecoder(spec.sourceTopic, [spec], timeField ? [timeField] : []);
  }

  get fields() {
    return this.decoder.fieldsOf(0);
  }

  /** The next run, which finds the output's schema as this one leaves it. */
  restart(spec = this.spec): Topic {
    const next = new Topic(spec);
    next.outputSchema = buildOutputSchema(this.spec, this.fields, this.outputSchema);
    next.decoder.recallOutput(spec, next.outputSchema);
    for (const [id, schema] of this.schemas) next.schemas.set(id, schema);
    return next;
  }

  get columnNames(): string[] {
    const { fields } = JSON.parse(buildOutputSchema(this.spec, this.fields, this.outputSchema));
    return fields.slice(3).map((field: { name: string }) => field.name);
  }

  get unread(): string[] {
    return this.fields.skipped.filter((field) => field.isUnreadNumber).map((field) => field.name);
  }

  /** Gives the id. */
  add(schema: unknown, references: unknown[] = []): number {
    const id = this.schemas.size + 1;
    this.schemas.set(id, registered(id, schema, references));
    return id;
  }

  /** Gives the id. */
  addText(format: string, text: string, references: Record<string, string> = {}): number {
    const id = this.schemas.size + 1;
    this.schemas.set(id, {
      id,
      format,
      text,
      references: Object.values(references),
      referenceNames: Object.keys(references),
    });
    return id;
  }

  /** Gives a function that encodes and frames a value. */
  use(schema: unknown): (value: unknown) => Buffer {
    const [id, type] = [this.add(schema), avscType(schema)];
    return (value) => framed(id, type.toBuffer(value));
  }

  read(inputs: readonly Input[], partition = 0): (DecodedRecord | 'undecodable' | 'tombstone')[] {
    const isBare = (input: Input) => input === null || typeof input === 'string' || Buffer.isBuffer(input);
    const records = inputs.map((input) => (isBare(input) ? { value: input } : input) as TestRecord);
    const batch = batchOf(records, { partition });
    const unknownIds = new Map<number | string, number>();
    const results: ReturnType<Topic['read']> = [];
    this.problems = [];
    this.lastSamples = [];
    this.valuesRejected = 0;
    const fates = { unknownIds, knownBeforeOffset: this.earlier.length, wasDecoded: (at: number) => this.earlier[at] };
    for (let calls = 0; results.length < batch.count; calls++) {
      if (calls > 4 * batch.count) throw new Error('The decoder makes no progress.');
      const need = this.decoder.decode(batch, results.length, batch.count, fates, this.nowMs);
      this.valuesRejected += this.decoder.valuesRejected;
      this.decoder.statuses.forEach((status, record) => {
        if (status !== DECODED && status !== TOMBSTONE)
          this.problems.push(this.decoder.problemAt(batch, results.length));
        const samples = this.samplesAt(record);
        this.lastSamples.push(samples);
        results.push(status === DECODED ? samples[0] : status === TOMBSTONE ? 'tombstone' : 'undecodable');
      });
      if (need?.kind === 'json_subject') {
        this.subjectRequests++;
        this.decoder.setJsonSubject(this.subject, this.nowMs);
      } else if (need?.kind === 'key_schema') {
        this.decoder.keys.add(need.id, this.schemas.get(need.id));
      } else if (need) {
        const schema = this.schemas.get(need.id);
        if (schema) this.decoder.addSchema(schema);
        else unknownIds.set(need.id, Infinity);
      }
    }
    return results;
  }

  values(inputs: readonly Input[]) {
    return this.read(inputs).map((result) => (typeof result === 'string' ? result : result.values));
  }

  /** Throws if one is not decoded. */
  decoded(inputs: readonly Input[], partition = 0): DecodedRecord[] {
    return this.read(inputs, partition).map((result) => {
      if (typeof result === 'string') throw new Error(`A record is ${result}: ${this.problems[0]}`);
      return result;
    });
  }

  /** By record. Throws if one is not decoded. */
  samples(inputs: readonly Input[]): DecodedRecord[][] {
    this.decoded(inputs);
    return this.lastSamples;
  }

  private samplesAt(record: number): DecodedRecord[] {
    const columns = this.decoder.columnsOf(0);
    const samples = [];
    for (let row = firstRowOf(columns, record); row < firstRowOf(columns, record + 1); row++) {
      if (columns.statuses[row] === DECODED) samples.push(this.recordAt(row));
    }
    return samples;
  }

  private recordAt(row: number): DecodedRecord {
    const { scalars, scalarSlots, arraySlots, arrayStarts, arrayLengths, elements, timesMs, groups } =
      this.decoder.columnsOf(0);
    const entries = this.fields.measured
      .filter((field) => field.isWritten)
      .map(({ name, shape, slot }) => {
        if (shape === 'scalar') return [name, scalars[row * scalarSlots + slot]];
        const start = arrayStarts[row * arraySlots + slot];
        return [name, Array.from(elements.subarray(start, start + arrayLengths[row * arraySlots + slot]))];
      });
    return { values: Object.fromEntries(entries), timeMs: timesMs[0]?.[row], group: groups[0]?.[row] };
  }
}
