import type { WindowRow } from '../../core/columns';
import type { OutputSpec } from '../../core/output-spec';
import { buildOutputSchema } from '../../formats/output-schema';
import { RowEncoder } from '../../formats/row-encoder';
import type { OutputFields } from '../../formats/topic-decoder';
import type { WorkerContext } from '../context';
import type { Outbox } from './outbox';

export interface Destination {
  readonly encoder: RowEncoder;
  readonly schemaText: string;
  readonly partitionCount: number;
}

/** Takes one output's rows to its topic. */
export class OutputChannel {
  /** Rows of this run, by partition. */
  readonly runRows: number[] = [];
  /** Absent while the source has nothing numeric: there is then no topic, no schema and no row. */
  private destination: Destination | undefined = undefined;

  constructor(
    readonly spec: OutputSpec,
    private readonly outbox: Outbox,
  ) {}

  /** Registers the schema and creates the topic. It is done before a record is taken, so closing a window never waits. */
  async prepare(fields: OutputFields, { internalRegistry, catalog }: WorkerContext): Promise<Destination | undefined> {
    if (!fields.hasStatistics) return undefined;
    const { spec } = this;
    const subject = `${spec.outputTopic}-value`;
    const latest = await internalRegistry.latest(subject);
    const previous = latest?.format === 'AVRO' ? latest : undefined;
    const schemaText = buildOutputSchema(spec, fields, previous?.text);
    const id = schemaText === previous?.text ? previous.id : await internalRegistry.register(subject, schemaText);
    const partitionCount =
      this.destination?.partitionCount ??
      (await catalog.ensureTopic({ name: spec.outputTopic, partitionCount: spec.topicPartitions }));
    return { encoder: new RowEncoder(spec, fields, schemaText, id), schemaText, partitionCount };
  }

  use(destination: Destination | undefined): void {
    this.destination = destination;
    while (destination && this.runRows.length < destination.partitionCount) this.runRows.push(0);
  }

  write(row: WindowRow): void {
    if (!this.destination) return;
    const { encoder, schemaText, partitionCount } = this.destination;
    const key = encoder.keyOf(row.group);
    const partition = key === undefined ? 0 : key.hash % partitionCount;
    this.outbox.add(
      {
        topic: this.spec.outputTopic,
        partition,
        key: key === undefined ? null : key.bytes,
        value: encoder.encode(row),
        // To the Kafka client, 0 means now.
        timestampMs: Math.max(1, row.startMs),
      },
      schemaText,
    );
    this.runRows[partition]++;
    this.outbox.counts.rows++;
  }
}
