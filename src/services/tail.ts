import { Fault, messageOf } from '../core/fault';
import type { RecordBatch } from '../core/record-batch';
import { schemaIdOf } from '../formats/input/framing';
import { jsonRowOf } from '../formats/output/json/json-rows';
import { type OutputDecoder, outputFormatOf } from '../formats/output/output-formats';
import { partitionsOfTopic } from '../pipeline/restore/start-offsets';
import { within } from '../ports/clock';
import { NO_REGISTRY } from '../ports/no-registry';
import type { Cursor, PartitionSink, ReadStop } from '../ports/reader';
import type { SchemaSource } from '../ports/registry';
import type { Settings } from '../settings/settings';
import type { KafkaAccess } from './kafka-access';
import { plannerFor } from './source-topics';

export type Row = Readonly<Record<string, unknown>>;

/** `recent` is the last few rows of each partition. */
export type FollowFrom = 'beginning' | 'recent';

export interface FollowOptions {
  /** A topic that doesn't exist yet is waited for. */
  readonly topics: readonly string[];
  readonly from: FollowFrom;
  /** Whether to stop at the ends that the partitions have now. */
  readonly stopsAtEnd: boolean;
  readonly registry: Pick<SchemaSource, 'schemaById'>;
  readonly signal: AbortSignal;
  readonly onRow: (topic: string, row: Row) => void;
}

interface FollowedPartition {
  readonly topic: string;
  readonly partition: number;
  readonly endOffset: number;
  readonly cursor: Cursor;
  /** By schema id, which may mean another schema in another topic. */
  readonly decoders: Map<number, OutputDecoder>;
}

/** Transaction markers take offsets too, so this is usually half as many rows. */
const RECENT_OFFSETS = 10;
const DISCOVERY_INTERVAL_MS = 1000;
const MAX_REMEMBERED_WARNINGS = 1000;

/** A source topic stands for its outputs, and any other topic for itself. */
export async function outputsNamedBy(
  name: string,
  settings: Settings,
  { cluster, log }: KafkaAccess,
): Promise<string[]> {
  const existing = await cluster.listTopics();
  const plans = plannerFor(settings)([...existing.keys()]);
  const isPlannedOutput = [...plans.values()].some((plan) =>
    plan.outputs.some((output) => output.outputTopic === name),
  );
  const plan = plans.get(name);
  if (plan?.fault) throw plan.fault;
  if (!existing.has(name) && !isPlannedOutput) {
    throw new Error(
      `The topic ${name} does not exist, or this Kafka user may not see it. "kafkaaggregator plan" lists the outputs.`,
    );
  }
  const topics = plan?.outputs.map((output) => output.outputTopic) ?? [name];
  for (const topic of topics.filter((each) => !existing.has(each))) {
    log({ level: 'warn', source: 'tail', message: `${topic} does not exist yet. A running worker creates it.` });
  }
  return topics;
}

/** Hands over committed output rows, decoded, until the signal or the end. */
export async function followRows(kafka: KafkaAccess, options: FollowOptions): Promise<void> {
  await new RowFollower(kafka, options).run();
}

class RowFollower {
  private readonly partitions = new Map<string, FollowedPartition>();
  private readonly unfinished = new Set<FollowedPartition>();
  private readonly warned = new Set<string>();
  private failure: { readonly error: unknown } | undefined;
  private wake = (): void => undefined;

  constructor(
    private readonly kafka: KafkaAccess,
    private readonly options: FollowOptions,
  ) {}

  private get isStopped(): boolean {
    return this.options.signal.aborted || this.failure !== undefined;
  }

  async run(): Promise<void> {
    const { signal, from, stopsAtEnd } = this.options;
    const onAbort = (): void => this.wake();
    signal.addEventListener('abort', onAbort);
    try {
      await this.openNewPartitions(from);
      while (!this.isStopped && (!stopsAtEnd || this.unfinished.size > 0)) {
        await within(this.kafka.clock, DISCOVERY_INTERVAL_MS, new Promise<void>((resolve) => (this.wake = resolve)));
        if (this.isStopped || stopsAtEnd) continue;
        // Everything in a partition that appears later is new.
        await this.openNewPartitions('beginning').catch((error: unknown) => this.warnOnce(messageOf(error)));
      }
    } finally {
      signal.removeEventListener('abort', onAbort);
      for (const { cursor } of this.partitions.values()) cursor.close();
      this.unfinished.clear();
    }
    if (this.failure) throw this.failure.error;
  }

  private async openNewPartitions(from: FollowFrom): Promise<void> {
    const { cluster, reader } = this.kafka;
    const targets = [...(await cluster.describeTopics(this.options.topics))]
      .flatMap(([topic, found]) => {
        if (found === 'denied') throw new Fault('not_authorized', `Grant the Kafka user Read on the topic ${topic}.`);
        if (found === 'missing') return [];
        return partitionsOfTopic(topic, found.partitionCount).map((each) => ({ ...each, topicId: found.id }));
      })
      .filter((target) => !this.partitions.has(keyOf(target)));
    if (targets.length === 0) return;
    const [starts, ends] = [await cluster.offsets(targets, 'earliest'), await cluster.offsets(targets, 'stable')];
    targets.forEach((target, index) => {
      const [start, end] = [starts[index], ends[index]];
      if (start === undefined || end === undefined) {
        const problem = `Partition ${target.partition} of ${target.topic} gave no answer. Check that its leader is up.`;
        if (this.options.stopsAtEnd) throw new Fault('broker_unreachable', problem);
        return this.warnOnce(problem);
      }
      const sink: PartitionSink = {
        onBatch: (batch) => this.onBatch(followed, batch),
        onStop: (reason) => this.onStop(followed, reason),
        onInterrupted: () => this.warnOnce(`The broker stopped serving ${target.topic}. Still trying.`),
        onEnd: () => undefined,
      };
      const endOffset = this.options.stopsAtEnd ? end : Infinity;
      const followed: FollowedPartition = {
        ...target,
        endOffset,
        cursor: reader.open(target, sink),
        decoders: new Map(),
      };
      this.partitions.set(keyOf(followed), followed);
      if (start >= endOffset) return;
      this.unfinished.add(followed);
      followed.cursor.start(from === 'beginning' ? start : Math.max(start, end - RECENT_OFFSETS));
    });
  }

  private onBatch(followed: FollowedPartition, batch: RecordBatch): void {
    for (let index = 0; index < batch.count && batch.offsets[index] < followed.endOffset && !this.isStopped; index++) {
      const start = batch.valueStarts[index];
      const value = batch.bytes.subarray(start, start + Math.max(0, batch.valueLengths[index]));
      const schemaId = schemaIdOf(value);
      const decoder = schemaId === undefined ? undefined : followed.decoders.get(schemaId);
      if (schemaId !== undefined && !decoder) return this.readAgainWithSchema(followed, batch.offsets[index], schemaId);
      const row = decoder ? decodeOrUndefined(decoder, value) : jsonRowOf(value);
      if (row) this.options.onRow(followed.topic, row);
      else this.warnOnce(`Skipping records of ${followed.topic} that are not Avro rows or JSON rows.`);
    }
    if (batch.nextOffset >= followed.endOffset) this.finish(followed);
  }

  private readAgainWithSchema(followed: FollowedPartition, offset: number, schemaId: number): void {
    followed.cursor.stop();
    const learn = async (): Promise<void> => {
      const { registry } = this.options;
      const schema =
        registry === NO_REGISTRY ? undefined : await registry.schemaById(schemaId, `${followed.topic}-value`);
      if (schema?.format !== 'AVRO') {
        throw new Fault(
          'schema_unknown',
          `The rows of ${followed.topic} have the schema id ${schemaId}, and ` +
            `${registry === NO_REGISTRY ? 'no registry is set' : 'the internal registry has no such Avro schema'}. ` +
            'Set INTERNAL_SCHEMA_REGISTRY_URL as it is set for the worker.',
        );
      }
      followed.decoders.set(schemaId, outputFormatOf(schema).decoderOf(schema.text));
      if (this.unfinished.has(followed)) followed.cursor.start(offset);
    };
    learn().catch((error: unknown) => this.fail(error));
  }

  private onStop(followed: FollowedPartition, reason: ReadStop): void {
    if (reason.kind === 'fault') return this.fail(reason.fault);
    if (reason.kind === 'truncated') return followed.cursor.start(reason.offset);
    const problem = `Rows of ${followed.topic} were deleted before they were read.`;
    if (this.options.stopsAtEnd) return this.fail(new Fault('input_unreadable', `${problem} Run the command again.`));
    // The next discovery opens it afresh.
    this.warnOnce(`${problem} Going on from the oldest that is left.`);
    this.unfinished.delete(followed);
    this.partitions.delete(keyOf(followed));
    followed.cursor.close();
  }

  private finish(followed: FollowedPartition): void {
    followed.cursor.stop();
    this.unfinished.delete(followed);
    this.wake();
  }

  private fail(error: unknown): void {
    this.failure ??= { error };
    this.wake();
  }

  private warnOnce(message: string): void {
    if (this.warned.has(message)) return;
    // Messages from libraries can all differ, so the set needs a bound.
    if (this.warned.size >= MAX_REMEMBERED_WARNINGS) this.warned.clear();
    this.warned.add(message);
    this.kafka.log({ level: 'warn', source: 'tail', message });
  }
}

function keyOf({ topic, partition }: { topic: string; partition: number }): string {
  return `${topic}/${partition}`;
}

function decodeOrUndefined(decoder: OutputDecoder, value: Buffer): Row | undefined {
  try {
    return decoder.decode(value);
  } catch {
    return undefined;
  }
}
