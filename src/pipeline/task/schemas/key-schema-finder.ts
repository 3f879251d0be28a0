import { Fault } from '../../../core/fault';
import type { RecordBatch } from '../../../core/record-batch';
import { keyIdAt } from '../../../formats/input/groups/key-reader';
import type { SchemaId } from '../../../formats/registered-schema';
import type { Clock } from '../../../ports/clock';
import { MANY_RECORDS } from './ids-in-hand';
import type { SubjectFinder } from './subject-finder';

const MAX_REMEMBERED_IDS = 10_000;

interface Absence {
  readonly firstMs: number;
  /** The registry has still lacked the id after `schema_wait`. */
  isOver: boolean;
  givenUpCount: number;
}

/** Waits for the schemas of keys as `SchemaFinder` does for those of values. */
export class KeySchemaFinder {
  private readonly absences = new Map<SchemaId, Absence>();

  constructor(
    private readonly topic: string,
    private readonly subjects: SubjectFinder,
    private readonly waitMs: number,
    private readonly drops: boolean,
    private readonly clock: Clock,
  ) {}

  consider(id: SchemaId, wasDecoded: boolean, batch: RecordBatch, index: number): 'give_up' | (() => Promise<void>) {
    const absence = this.absences.get(id);
    let count = absence?.givenUpCount ?? 0;
    for (let at = index; at < batch.count && count < MANY_RECORDS; at++) if (keyIdAt(batch, at) === id) count++;
    const isStray = (): boolean => this.drops || (!wasDecoded && count < MANY_RECORDS && this.subjects.hasKeySchema);
    if (absence?.isOver && isStray()) {
      absence.givenUpCount++;
      return 'give_up';
    }
    const place = `${this.topic}[${batch.partition}] offset ${batch.offsets[index]}`;
    return () => this.waitOn(id, place, isStray);
  }

  private async waitOn(id: SchemaId, place: string, isStray: () => boolean): Promise<void> {
    if (await this.subjects.findForKey(id)) return void this.absences.delete(id);
    const nowMs = this.clock.nowMs();
    const absence = this.absences.get(id) ?? { firstMs: nowMs, isOver: false, givenUpCount: 0 };
    if (this.absences.size >= MAX_REMEMBERED_IDS) this.absences.clear();
    this.absences.set(id, absence);
    absence.isOver = nowMs - absence.firstMs >= this.waitMs;
    if (absence.isOver && isStray()) return;
    throw new Fault(
      'schema_unknown',
      `The source registry doesn't know schema id ${id}, which the key of the record at ${place} carries. The topic waits and ` +
        `loses nothing. Check that the schema has reached SCHEMA_REGISTRY_URL, and that its user may read ${this.topic}-key. ` +
        'To drop such records after schema_wait instead, set unknown_schema_action to drop.',
    );
  }
}
