import { listText } from '../../core/notices/wording';
import type { SharedFinding } from '../../plan/notices/rule-checks';
import type { WorkerContext } from '../context';
import { shardOf } from '../../storage/names';
import type { RulesNote, StatusNote } from '../../storage/status/note';
import type { ConsumerGroupMember } from '../../ports/cluster';

/** A rollout that is over within this is not worth a word. */
const PATIENCE_MS = 20_000;
const [SHORTEST_INTERVAL_MS, LONGEST_INTERVAL_MS] = [3000, 300_000];
/** An owner writes a note at least every 30 s. The rest allows for clocks that differ. */
const NOTE_LIFE_MS = 120_000;
/** This many replaced fingerprints are kept though no member has them, since one that has may be about to join. */
const RECENT_RELOADS = 4;

export interface OwnRules {
  readonly groupId: string;
  /** Equal on the workers that have the same rules. */
  readonly fingerprint: string;
  /** That of its first rules, if it has reloaded others. */
  readonly firstFingerprint?: string;
}

/** Compares this worker's rules with those of the group's other members. */
export class Members {
  /** What this worker's notes tell of its rules. */
  note: RulesNote | undefined = undefined;
  /** Each with the fingerprint in its client id, which is that of the rules it started with. */
  private others: readonly ConsumerGroupMember[] = [];
  private replaced = new Set<string>();
  /** The members that are not known to have the same rules, each with its present fingerprint if that is known. */
  private strangers: readonly ConsumerGroupMember[] = [];
  private untakenSinceMs = new Map<string, number>();
  private askedAtMs = -Infinity;
  private hasChanged = false;
  private isAsking = false;

  constructor(
    private own: OwnRules,
    private readonly discoveryIntervalMs: number,
    private readonly context: Omit<WorkerContext, 'notices'>,
  ) {
    if (own.firstFingerprint !== undefined) this.replaced.add(own.firstFingerprint);
    // Before this worker's own notes take their place.
    for (const note of this.notes())
      for (const fingerprint of note.rules?.replaced ?? []) this.replaced.add(fingerprint);
    this.updateNote();
  }

  onReload(own: OwnRules): void {
    if (own.fingerprint !== this.own.fingerprint) this.replaced.add(this.own.fingerprint);
    this.own = own;
    this.updateNote();
  }

  /** Every member takes part in a rebalance whenever one comes or goes, so there is little need to ask in between. */
  onRebalance(): void {
    this.hasChanged = true;
  }

  check(nowMs: number): SharedFinding[] {
    this.strangers = this.withPresentRules(nowMs).filter((member) => member.rulesFingerprint !== this.own.fingerprint);
    const intervalMs = this.hasChanged || this.strangers.length > 0 ? SHORTEST_INTERVAL_MS : LONGEST_INTERVAL_MS;
    if (!this.isAsking && nowMs - this.askedAtMs >= intervalMs) void this.ask(nowMs);
    return [...this.differing(), ...this.unowned(nowMs)];
  }

  private async ask(nowMs: number): Promise<void> {
    const { own, context } = this;
    [this.isAsking, this.hasChanged, this.askedAtMs] = [true, false, nowMs];
    try {
      const members = await context.cluster.consumerGroupMembers(own.groupId);
      this.others = members.filter((member) => member.worker !== context.workerName);
      const inUse = new Set(members.map((member) => member.rulesFingerprint));
      const recent = this.own.firstFingerprint === undefined ? [] : [...this.replaced].slice(-RECENT_RELOADS);
      this.replaced = new Set([...this.replaced].filter((each) => inUse.has(each) || recent.includes(each)));
      this.updateNote();
    } catch {
      // Discovery reports an unreachable broker. Nothing is claimed of members that can't be seen.
      [this.others, this.hasChanged] = [[], true];
    }
    this.isAsking = false;
  }

  private updateNote(): void {
    const { fingerprint, firstFingerprint } = this.own;
    const isNeeded = firstFingerprint !== undefined || this.replaced.size > 0;
    this.note = isNeeded ? { fingerprint, replaced: [...this.replaced] } : undefined;
  }

  private notes(): StatusNote[] {
    const { catalog, feed } = this.context;
    return [...catalog.entries.keys()].flatMap((topic) =>
      Array.from({ length: feed.table.taskCountOf(topic) }, (_, index) => feed.table.noteOf(topic, index) ?? []).flat(),
    );
  }

  /**
   * A client id can't change without leaving the group, which would restart every topic, so notes tell of reloads. A
   * member without tasks writes none, and may have reloaded as others have. It still compares itself with them.
   */
  private withPresentRules(nowMs: number): ConsumerGroupMember[] {
    const latest = new Map<string, StatusNote>();
    for (const note of this.others.length > 0 ? this.notes() : []) {
      if (note.writtenAtMs > (latest.get(note.worker)?.writtenAtMs ?? nowMs - NOTE_LIFE_MS))
        latest.set(note.worker, note);
    }
    const replaced = new Set([...this.replaced, ...[...latest.values()].flatMap((note) => note.rules?.replaced ?? [])]);
    return this.others.map((member) => {
      const note = latest.get(member.worker);
      const mayHaveReloaded = !note && replaced.has(member.rulesFingerprint ?? '');
      return {
        ...member,
        rulesFingerprint: mayHaveReloaded ? undefined : (note?.rules?.fingerprint ?? member.rulesFingerprint),
      };
    });
  }

  private differing(): SharedFinding[] {
    // An older release doesn't tell its rules.
    const others = this.strangers.filter((member) => member.rulesFingerprint !== undefined);
    if (others.length === 0) return [];
    const message =
      `Members of the group ${this.own.groupId} have different rules: those of ${this.context.workerName} are not ` +
      `those of ${listText(others.map((member) => member.worker))}. A topic is aggregated by the rules of whoever ` +
      'has its shard, or not at all. Finish the rollout, or give each deployment its own group_id.';
    const topics = [...this.context.catalog.entries.keys()];
    return [{ code: 'settings_differ', subject: '', message, topics, patienceMs: PATIENCE_MS }];
  }

  private unowned(nowMs: number): SharedFinding[] {
    const { catalog, feed } = this.context;
    const owners = new Map(this.strangers.flatMap(({ shards, worker }) => shards.map((shard) => [shard, worker])));
    const untaken = new Map<string, number>();
    const idle = new Set<string>();
    for (const [topic, { presence }] of owners.size > 0 ? catalog.entries : []) {
      for (
        let taskIndex = presence === 'present' ? feed.table.taskCountOf(topic) - 1 : -1;
        taskIndex >= 0;
        taskIndex--
      ) {
        const owner = owners.get(shardOf(topic, taskIndex, feed.table.place.shardCount));
        const note = owner === undefined ? undefined : feed.table.noteOf(topic, taskIndex);
        if (owner === undefined || (note?.worker === owner && nowMs - note.writtenAtMs < NOTE_LIFE_MS)) continue;
        untaken.set(topic, this.untakenSinceMs.get(topic) ?? nowMs);
        idle.add(owner);
      }
    }
    this.untakenSinceMs = untaken;
    // The owner may find a new topic one discovery later than this worker.
    const patienceMs = Math.max(PATIENCE_MS, 2 * this.discoveryIntervalMs);
    const topics = [...untaken].filter(([, sinceMs]) => nowMs - sinceMs >= patienceMs).map(([topic]) => topic);
    if (topics.length === 0) return [];
    const message =
      `No member of the group ${this.own.groupId} aggregates ${listText(topics)}. The shards are with ` +
      `${listText([...idle])}, whose rules seem to leave these topics out. Give all members the same rules, or each ` +
      'deployment its own group_id.';
    return [{ code: 'unowned', subject: '', message, topics, patienceMs: 0 }];
  }
}
