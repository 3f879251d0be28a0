import type { WindowRow } from '../../../core/columns';
import { KeySample, reliesOnKeys } from '../../../core/notices/spread-groups';
import type { OutputSpec } from '../../../core/output-spec';
import { gridOf, type WindowGrid } from '../../../core/time/window-grid';
import { type OutputEncoder, outputFormatOf } from '../../../formats/output/output-formats';
import type { OutputFields } from '../../../formats/fields/output-fields';
import type { WorkerContext } from '../../context';
import type { Outbox } from './outbox';
import { ensureOutputTopic } from './output-topic';
import { type PreviousSchema, schemaToFollow } from './previous-schema';

const NO_ID = -1;
const INCOMPLETE = [{ name: 'incomplete', value: Buffer.from('true') }];

export interface Destination {
  readonly encoder: OutputEncoder;
  readonly schemaText: string;
  readonly partitionCount: number;
}

/** Takes one output's rows to its topic. */
export class OutputChannel {
  /** Rows of this run, by partition. */
  readonly runRows: number[] = [];
  /** The lowest Kafka timestamp of the rows written since this was last set to infinity. */
  oldestRowStampMs = Infinity;
  readonly keySample: KeySample | undefined;
  private readonly grid: WindowGrid;
  /** Absent while the source has nothing numeric: there is then no topic, no schema and no row. */
  private destination: Destination | undefined = undefined;

  constructor(
    readonly spec: OutputSpec,
    private readonly outbox: Outbox,
  ) {
    this.grid = gridOf(spec);
    this.keySample = reliesOnKeys(spec) ? new KeySample() : undefined;
  }

  /** Registers the schema and creates the topic. It is done before a record is taken, so closing a window never waits. */
  async prepare(fields: OutputFields, context: WorkerContext, isNew: boolean): Promise<Destination | undefined> {
    if (!fields.hasStatistics) return undefined;
    const { spec } = this;
    const format = outputFormatOf(spec);
    // Without a registry, this run's own columns are the latest.
    const previous: PreviousSchema | undefined =
      format.isSchemaless && this.destination
        ? { text: this.destination.schemaText }
        : await schemaToFollow(spec, context, isNew);
    const schemaText = format.schemaOf(spec, fields, previous?.text);
    const knownId = format.isSchemaless ? NO_ID : schemaText === previous?.text ? previous.id : undefined;
    const id =
      knownId ?? (await context.internalRegistry.register(`${spec.outputTopic}-value`, schemaText, format.schemaType));
    const partitionCount = this.destination?.partitionCount ?? (await ensureOutputTopic(spec, context));
    return { encoder: format.encoderOf(spec, fields, schemaText, id), schemaText, partitionCount };
  }

  /** Gives whether the schema is another than before. */
  use(destination: Destination | undefined): boolean {
    const isChanged = destination?.schemaText !== this.destination?.schemaText;
    this.destination = destination;
    while (destination && this.runRows.length < destination.partitionCount) this.runRows.push(0);
    return isChanged;
  }

  write(row: WindowRow): void {
    if (!this.destination) return;
    const { encoder, schemaText, partitionCount } = this.destination;
    const key = encoder.keyOf(row.group);
    const partition = key === undefined ? 0 : key.hash % partitionCount;
    if (key) this.keySample?.add(key);
    const timestampMs = this.timestampOf(row);
    this.oldestRowStampMs = Math.min(this.oldestRowStampMs, timestampMs ?? Infinity);
    this.outbox.add(
      {
        topic: this.spec.outputTopic,
        partition,
        key: key === undefined ? null : key.bytes,
        value: encoder.encode(row),
        timestampMs,
        headers: row.isIncomplete ? INCOMPLETE : undefined,
      },
      schemaText,
    );
    this.runRows[partition]++;
    this.outbox.counts.rows++;
  }

  private timestampOf({ startMs }: WindowRow): number | undefined {
    const { rowTimestamp } = this.spec;
    if (rowTimestamp === 'write_time') return undefined;
    // To the Kafka client, 0 means now.
    return Math.max(1, (rowTimestamp === 'window_end' ? this.grid.windowEndMs(startMs) : startMs) - this.grid.shiftMs);
  }
}
