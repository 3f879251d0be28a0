import type { Clock } from '../../ports/clock';
import type { ConsumerGroupMember } from '../../ports/cluster';

/** Who was in the consumer group when the broker last said so. */
export interface Roster {
  readonly members: readonly ConsumerGroupMember[];
  readonly seenAtMs: number;
  /** When the broker last failed to say it again. */
  readonly doubtedAtMs?: number;
}

const FRESH_MS = 3000;
const PATIENCE_MS = 500;

/** Asks the broker only while someone is looking, once at a time, and answers without it when it is slow. */
export class RosterCache {
  private roster: Roster | undefined;
  private askedAtMs = -Infinity;
  private isAsking = false;
  private answerOrTimeout = Promise.resolve();

  constructor(
    private readonly members: () => Promise<ConsumerGroupMember[]>,
    private readonly clock: Clock,
  ) {}

  async get(): Promise<Roster | undefined> {
    if (!this.isAsking && Math.abs(this.clock.nowMs() - this.askedAtMs) >= FRESH_MS) {
      this.answerOrTimeout = new Promise((resolve) => {
        const cancel = this.clock.after(PATIENCE_MS, resolve);
        void this.ask().then(cancel).then(resolve);
      });
    }
    await this.answerOrTimeout;
    return this.roster;
  }

  private async ask(): Promise<void> {
    this.isAsking = true;
    try {
      this.roster = { members: this.withLastShards(await this.members()), seenAtMs: this.clock.nowMs() };
    } catch {
      // The worker reports an unreachable broker itself, and the roster's age shows in every answer.
      this.roster &&= { ...this.roster, doubtedAtMs: this.clock.nowMs() };
    }
    this.askedAtMs = this.clock.nowMs();
    this.isAsking = false;
  }

  /** During a rebalance the broker names no assignment at all, while the members go on with what they have. */
  private withLastShards(members: readonly ConsumerGroupMember[]): readonly ConsumerGroupMember[] {
    if (members.some((member) => member.shards.length > 0)) return members;
    return members.map((member) => this.roster?.members.find((last) => last.memberId === member.memberId) ?? member);
  }
}
