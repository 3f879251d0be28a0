import { listText } from '../../core/notices/wording';
import type { SharedFinding } from '../../plan/notices/rule-checks';
import type { WorkerContext } from '../context';
import { shardOf } from '../../storage/names';
import type { ConsumerGroupMember } from '../../ports/cluster';

/** A rollout that is over within this is not worth a word. */
const PATIENCE_MS = 20_000;
const [SHORTEST_INTERVAL_MS, LONGEST_INTERVAL_MS] = [3000, 300_000];
/** An owner writes a note at least every 30 s. The rest allows for clocks that differ. */
const NOTE_LIFE_MS = 120_000;

export interface OwnRules {
  readonly groupId: string;
  /** Equal on the workers that have the same rules. */
  readonly fingerprint: string;
}

/** Compares this worker's rules with those of the group's other members. */
export class Members {
  /** The members that are not known to have the same rules. */
  private strangers: readonly ConsumerGroupMember[] = [];
  private untakenSinceMs = new Map<string, number>();
  private askedAtMs = -Infinity;
  private hasChanged = false;
  private isAsking = false;

  constructor(
    private readonly own: OwnRules,
    private readonly discoveryIntervalMs: number,
    private readonly context: Omit<WorkerContext, 'notices'>,
  ) {}

  /** Every member takes part in a rebalance whenever one comes or goes, so there is little need to ask in between. */
  onRebalance(): void {
    this.hasChanged = true;
  }

  check(nowMs: number): SharedFinding[] {
    const intervalMs = this.hasChanged || this.strangers.length > 0 ? SHORTEST_INTERVAL_MS : LONGEST_INTERVAL_MS;
    if (!this.isAsking && nowMs - this.askedAtMs >= intervalMs) void this.ask(nowMs);
    return [...this.differing(), ...this.unowned(nowMs)];
  }

  private async ask(nowMs: number): Promise<void> {
    const { own, context } = this;
    [this.isAsking, this.hasChanged, this.askedAtMs] = [true, false, nowMs];
    try {
      const members = await context.cluster.consumerGroupMembers(own.groupId);
      this.strangers = members.filter((member) => member.rulesFingerprint !== own.fingerprint);
    } catch {
      // Discovery reports an unreachable broker. Nothing is claimed of members that can't be seen.
      [this.strangers, this.hasChanged] = [[], true];
    }
    this.isAsking = false;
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
