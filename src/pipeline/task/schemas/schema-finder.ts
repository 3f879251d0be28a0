import { Fault, asFault } from '../../../core/fault';
import type { OutputSpec } from '../../../core/output-spec';
import type { RecordBatch } from '../../../core/record-batch';
import type { DecodeNeed, TopicDecoder } from '../../../formats/input/topic-decoder';
import type { SchemaId } from '../../../formats/registered-schema';
import { NoRegistryFault } from '../../../ports/no-registry';
import type { WorkerContext } from '../../context';
import { IdsInHand, MANY_RECORDS } from './ids-in-hand';
import { KeySchemaFinder } from './key-schema-finder';
import { LookAhead } from './look-ahead';
import { SubjectFinder } from './subject-finder';

/** A waiting partition is fetched again this often, since later records may settle the matter. */
const REREAD_INTERVAL_MS = 5000;
const LONGEST_ASK_INTERVAL_MS = 3000;
/** No record is given up on an older answer. */
const ANSWER_LIFETIME_MS = 10_000;
const MAX_REMEMBERED_IDS = 10_000;
const PARALLEL_LOOK_UPS = 16;

/** An id that the registry doesn't give. */
interface Absence {
  readonly firstMs: number;
  readonly confirmedMs: number;
  /** Where the answer was a refusal, and not "not found". */
  readonly denial: Fault | undefined;
}

/** The record at which a partition waits. */
interface Waiter {
  readonly id: SchemaId;
  readonly partition: number;
  readonly offset: number;
  readonly wasDecoded: boolean;
  hasLookedAhead?: boolean;
}

const HOLD_REASONS = {
  many: `${MANY_RECORDS} or more records carry it`,
  nothing_decoded: 'no record of the topic has decoded',
  was_decoded: 'an earlier run has read records with it',
};

type Verdict = 'wait' | 'give_up' | 'denied' | keyof typeof HOLD_REASONS;

/** Fetches what a topic's decoder asks for, and tells a stray id from a registry that is wrong, behind or denying. */
export class SchemaFinder {
  /** The task opens its cursors through this. */
  readonly lookAhead: LookAhead;
  readonly subjects: SubjectFinder;
  private readonly keys: KeySchemaFinder;
  private readonly inHand = new IdsInHand();
  private readonly absences = new Map<SchemaId, Absence>();
  /** By partition. They lapse, since the record may be gone when its partition is read again. */
  private readonly faults = new Map<number, { id: SchemaId; fault: Fault; untilMs: number }>();
  /** Where rules differ, the one that loses least counts. */
  private readonly waitMs: number;
  private readonly drops: boolean;
  /** Whether this run has shown that the registry serves the topic. */
  private isServed = false;

  constructor(
    private readonly topic: string,
    specs: readonly OutputSpec[],
    private readonly decoder: TopicDecoder,
    private hasDecoded: boolean,
    private readonly context: WorkerContext,
  ) {
    this.lookAhead = new LookAhead(context);
    this.subjects = new SubjectFinder(topic, specs, decoder, context);
    this.waitMs = Math.max(...specs.map((spec) => spec.schemaWaitMs));
    this.drops = specs.every((spec) => spec.unknownSchemaAction === 'drop');
    this.keys = new KeySchemaFinder(topic, this.subjects, this.waitMs, this.drops, context.clock);
  }

  /** What the topic waits for while a partition is being read again, between two look-ups. */
  get fault(): Fault | undefined {
    for (const [partition, { id, fault, untilMs }] of this.faults) {
      if (this.absences.has(id) && this.context.clock.nowMs() < untilMs) return fault;
      this.faults.delete(partition);
    }
    return undefined;
  }

  noteDecoded(): void {
    this.hasDecoded = true;
  }

  /** For the record at `index`: either it is undecodable, or the look-up must succeed before it is read again. */
  consider(need: DecodeNeed, batch: RecordBatch, index: number, nowMs: number): 'give_up' | (() => Promise<void>) {
    if (need.kind === 'json_subject') return () => this.subjects.findForJson();
    if (need.kind === 'key_schema') return this.keys.consider(need.id, need.wasDecoded === true, batch, index);
    const { id } = need;
    const { partition } = batch;
    const waiter = { id, partition, offset: batch.offsets[index], wasDecoded: need.wasDecoded === true };
    this.inHand.survey(id, batch, index);
    const absence = this.absences.get(id);
    const verdict = absence ? this.judge(waiter, absence) : 'wait';
    if (absence && verdict === 'give_up' && nowMs - absence.confirmedMs <= ANSWER_LIFETIME_MS) {
      this.faults.delete(partition);
      this.inHand.noteGivenUp(id, partition, waiter.offset);
      return 'give_up';
    }
    return () => this.waitOn(waiter, verdict, nowMs);
  }

  /** Resolves when the partition is worth reading again. `judged` is the verdict on its batch, at `judgedMs`. */
  private async waitOn(waiter: Waiter, judged: Verdict, judgedMs: number): Promise<void> {
    const { id, partition } = waiter;
    if (!(await this.lookUp(id))) return;
    if (!waiter.hasLookedAhead && judged !== 'give_up') await this.readAhead(waiter);
    else await this.lookUpOthers(partition, judged === 'give_up');
    // The others may have taken long enough for the first answer to be old.
    const absence = this.absences.has(id) ? await this.lookUp(id) : undefined;
    if (!absence) return;
    const nowMs = this.context.clock.nowMs();
    const verdict = this.judge(waiter, absence);
    if (verdict === 'give_up' && judged === 'give_up') return;
    // Only a fresh batch can show that the topic must be held.
    const fault = this.faultOf(waiter, absence, judged);
    if (verdict === judged && nowMs - judgedMs < REREAD_INTERVAL_MS) throw fault;
    this.faults.set(partition, { id, fault, untilMs: nowMs + ANSWER_LIFETIME_MS });
  }

  private judge({ id, partition, wasDecoded }: Waiter, { firstMs, confirmedMs, denial }: Absence): Verdict {
    if (denial && !this.isServed && !this.decoder.hasSource) return 'denied';
    if (confirmedMs - firstMs < this.waitMs) return 'wait';
    if (this.drops) return 'give_up';
    if (wasDecoded) return 'was_decoded';
    if (this.inHand.countOf(id, partition) >= MANY_RECORDS) return 'many';
    return this.hasDecoded ? 'give_up' : 'nothing_decoded';
  }

  /** Where the records behind bring a schema, they are read once more, to see whether one fits it. */
  private async readAhead(waiter: Waiter): Promise<void> {
    const { id, partition, offset } = waiter;
    const { inHand, lookAhead } = this;
    const isSettled = !this.drops && inHand.countOf(id, partition) >= MANY_RECORDS;
    const visit = (batch: RecordBatch): void => {
      inHand.extend(batch);
      this.lookForReadable(batch);
    };
    waiter.hasLookedAhead = true;
    if (!isSettled) await lookAhead.read(partition, offset, visit);
    await this.lookUpOthers(partition, false);
    if (!isSettled && !this.hasDecoded && this.isServed) await lookAhead.read(partition, offset, visit);
  }

  /** Good records behind a stray first one can't decode until that is given up. */
  private lookForReadable(batch: RecordBatch): void {
    let index = 0;
    while (index < batch.count && !this.decoder.isReadable(batch, index)) index++;
    if (index < batch.count) this.hasDecoded = this.isServed = true;
  }

  /** Starts the waits of all ids in hand, so that they overlap, and ends those that are over. */
  private async lookUpOthers(partition: number, renewsOldAnswers: boolean): Promise<void> {
    const nowMs = this.context.clock.nowMs();
    const ids = this.inHand.idsOf(partition).filter((id) => {
      const absence = this.absences.get(id);
      if (!absence) return !this.decoder.hasSchema(id);
      return (
        this.isEndUnconfirmed(absence, nowMs) || (renewsOldAnswers && nowMs - absence.confirmedMs > ANSWER_LIFETIME_MS)
      );
    });
    for (let at = 0; at < ids.length; at += PARALLEL_LOOK_UPS) {
      const results = await Promise.allSettled(ids.slice(at, at + PARALLEL_LOOK_UPS).map((id) => this.lookUp(id)));
      // A schema's own fault is raised when its record's turn comes.
      if (results.some((one) => one.status === 'rejected' && asFault(one.reason).code === 'registry_unreachable'))
        return;
    }
  }

  /** Undefined once the decoder has the schema. The registry is asked ever less often. */
  private async lookUp(id: SchemaId): Promise<Absence | undefined> {
    const { sourceRegistry, clock } = this.context;
    const known = this.absences.get(id);
    if (known && !this.isEndUnconfirmed(known, clock.nowMs())) {
      const intervalMs = Math.min(LONGEST_ASK_INTERVAL_MS, (known.confirmedMs - known.firstMs) / 2);
      if (clock.nowMs() - known.confirmedMs <= intervalMs) return known;
    }
    let denial: Fault | undefined;
    const schema = await sourceRegistry.schemaById(id, this.subjects.subject).catch(async (error: unknown) => {
      if (error instanceof NoRegistryFault && this.drops) return undefined;
      if (!(error instanceof Fault) || error.code !== 'not_authorized') throw error;
      // If the subject is refused too, the credentials are at fault and not the id.
      await sourceRegistry.latest(this.subjects.subject).catch(() => Promise.reject(error));
      denial = error;
      return undefined;
    });
    if (schema) {
      this.isServed = true;
      this.absences.delete(id);
      await this.subjects.findForIds();
      this.decoder.addSchema(schema);
      return undefined;
    }
    const nowMs = clock.nowMs();
    const absence = { firstMs: this.absences.get(id)?.firstMs ?? nowMs, confirmedMs: nowMs, denial };
    // The id that was asked for longest ago makes room.
    this.absences.delete(id);
    this.absences.set(id, absence);
    const [oldest] = this.absences.keys();
    if (this.absences.size > MAX_REMEMBERED_IDS) this.absences.delete(oldest);
    return absence;
  }

  /** Whether the wait is over, and the registry has not been asked since. */
  private isEndUnconfirmed({ firstMs, confirmedMs }: Absence, nowMs: number): boolean {
    return confirmedMs - firstMs < this.waitMs && nowMs - firstMs >= this.waitMs;
  }

  private faultOf({ id, partition, offset }: Waiter, { denial }: Absence, verdict: Verdict): Fault {
    if (denial && verdict === 'denied') return denial;
    const cause =
      `The source registry ${denial ? 'refuses' : "doesn't know"} schema id ${id}, which the record at ` +
      `${this.topic}[${partition}] offset ${offset} carries.`;
    const check =
      "Check that SCHEMA_REGISTRY_URL is the producer's registry, that the schema has reached it, and that its user " +
      `may read ${this.subjects.subject}: some registries answer a denial with "not found".`;
    const effect =
      verdict === 'wait' || verdict === 'give_up' || verdict === 'denied'
        ? `It is waited for during schema_wait (${this.waitMs / 1000} s). ${check}`
        : `The topic waits and loses nothing, since ${HOLD_REASONS[verdict]}. ${check} ` +
          'To drop such records instead, set unknown_schema_action to drop.';
    return new Fault('schema_unknown', `${cause} ${effect}`);
  }
}
