import { Fault } from '../../core/fault';
import type { OutputSpec } from '../../core/output-spec';
import type { RecordBatch } from '../../core/record-batch';
import type { DecodeNeed, TopicDecoder } from '../../formats/topic-decoder';
import type { WorkerContext } from '../context';

/** Mirrored schemas can arrive after their records. */
const SCHEMA_PATIENCE_MS = 60_000;
const ANSWER_LIFETIME_MS = 10_000;
const MAX_REMEMBERED_IDS = 1000;

interface Absence {
  readonly firstMs: number;
  readonly confirmedMs: number;
}

/** Fetches what a topic's decoder asks for, and decides when to give up on an id. */
export class SchemaFinder {
  private readonly absences = new Map<number, Absence>();
  private hasRecalledShapes = false;
  /** What the topic waits for while its partitions are read again. */
  fault: Fault | undefined = undefined;

  constructor(
    private readonly topic: string,
    private readonly specs: readonly OutputSpec[],
    private readonly decoder: TopicDecoder,
    private hasDecoded: boolean,
    private readonly context: WorkerContext,
  ) {}

  noteDecoded(): void {
    this.hasDecoded = true;
  }

  /** For the record at `index`: either it is undecodable, or the look-up must succeed before it is read again. */
  consider(need: DecodeNeed, batch: RecordBatch, index: number, nowMs: number): 'give_up' | (() => Promise<void>) {
    const stampMs = batch.timestampsMs[index];
    if (need.kind === 'avro_schema' && this.isHopeless(need.id, stampMs, nowMs)) return 'give_up';
    return () => this.meet(need, stampMs);
  }

  /** Whether the registry has lately denied knowing the id, when a record stamped `stampMs` was a minute old. */
  private isHopeless(id: number, stampMs: number, nowMs: number): boolean {
    const absence = this.absences.get(id);
    if (!absence || nowMs - absence.confirmedMs > ANSWER_LIFETIME_MS) return false;
    const bornMs = stampMs >= 0 && stampMs <= nowMs ? stampMs : absence.firstMs;
    return absence.confirmedMs - bornMs >= SCHEMA_PATIENCE_MS;
  }

  /** Resolves once the record that had the need can be decoded or given up. */
  private async meet(need: DecodeNeed, stampMs: number): Promise<void> {
    const { sourceRegistry, clock } = this.context;
    if (need.kind === 'json_subject') {
      const schema = await sourceRegistry.latest(`${this.topic}-value`);
      if (!schema) await this.recallShapes();
      return this.decoder.setJsonSubject(schema, clock.nowMs());
    }
    const { id } = need;
    const schema = await sourceRegistry.schemaById(id, `${this.topic}-value`);
    const nowMs = clock.nowMs();
    if (schema) {
      this.absences.delete(id);
      return this.decoder.addAvroSchema(schema);
    }
    if (this.absences.size >= MAX_REMEMBERED_IDS) this.absences.clear();
    this.absences.set(id, { firstMs: this.absences.get(id)?.firstMs ?? nowMs, confirmedMs: nowMs });
    if (this.isHopeless(id, stampMs, nowMs)) return;
    throw new Fault(
      'schema_unknown',
      `The source registry doesn't know schema id ${id}, which a record of ${this.topic} carries. The record waits until it ` +
        'is a minute old, and is then undecodable. Check that SCHEMA_REGISTRY_URL is the registry that its producer uses.',
    );
  }

  /** Otherwise a stray array that happens to be a run's first record would decide the shape of its field. */
  private async recallShapes(): Promise<void> {
    for (const spec of this.hasRecalledShapes ? [] : this.specs) {
      const written = await this.context.internalRegistry.latest(`${spec.outputTopic}-value`);
      if (written) this.decoder.expectShapesOf(spec, written.text);
    }
    this.hasRecalledShapes = true;
  }
}
