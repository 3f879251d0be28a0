import type { SourceTopic } from '../../pipeline/status/views';
import { within, type Clock } from '../../ports/clock';
import type { Cluster, ConsumerGroupMember } from '../../ports/cluster';
import { logEndsOf, type LogEnds, type MemberList } from '../../services/status/consumer-group';

const FRESH_MS = 3000;
const PATIENCE_MS = 500;
const LOG_ENDS_MAX_AGE_MS = 60_000;

/**
 * What the API needs to ask of the broker. It asks only while someone is looking, and answers from what it has when
 * the broker is slow. Failures are not logged here, since the worker reports an unreachable broker itself.
 */
export class BrokerCache {
  private memberList: MemberList | undefined;
  private membersAskedAtMs = -Infinity;
  private readonly knownEnds = new Map<string, LogEnds & { readonly seenAtMs: number }>();
  private readonly requests = new Map<string, Promise<boolean>>();

  constructor(
    private readonly askMembers: () => Promise<ConsumerGroupMember[]>,
    private readonly askOffsets: Cluster['offsets'],
    private readonly clock: Clock,
  ) {}

  async members(): Promise<MemberList | undefined> {
    if (this.ageMs(this.membersAskedAtMs) >= FRESH_MS) await this.request('members', () => this.refreshMembers());
    return this.memberList;
  }

  readonly logEnds = async (topics: readonly SourceTopic[]): Promise<ReadonlyMap<string, LogEnds>> => {
    const known = this.knownEnds;
    for (const [topic, { seenAtMs }] of known) if (this.ageMs(seenAtMs) > LOG_ENDS_MAX_AGE_MS) known.delete(topic);
    const due = topics.filter(({ plan }) => this.ageMs(known.get(plan.topic)?.seenAtMs ?? -Infinity) >= FRESH_MS);
    if (due.length === 0) return known;
    await this.request('offsets', async () => {
      const found = await logEndsOf(this.askOffsets, due);
      for (const [topic, ends] of found) known.set(topic, { ...ends, seenAtMs: this.clock.nowMs() });
    });
    return known;
  };

  /** Keeps one request of each kind in flight, which all callers share and nobody waits for longer than the patience. */
  private request(kind: string, ask: () => Promise<void>): Promise<boolean> {
    const forget = (): boolean => this.requests.delete(kind);
    const request = this.requests.get(kind) ?? within(this.clock, PATIENCE_MS, ask().then(forget, forget));
    this.requests.set(kind, request);
    return request;
  }

  private async refreshMembers(): Promise<void> {
    try {
      this.memberList = { members: this.withLastShards(await this.askMembers()), seenAtMs: this.clock.nowMs() };
    } catch {
      this.memberList &&= { ...this.memberList, failedAtMs: this.clock.nowMs() };
    }
    this.membersAskedAtMs = this.clock.nowMs();
  }

  /** During a rebalance the broker names no assignment at all, while the members go on with what they have. */
  private withLastShards(members: readonly ConsumerGroupMember[]): readonly ConsumerGroupMember[] {
    if (members.some((member) => member.shards.length > 0)) return members;
    return members.map(
      (member) => this.memberList?.members.find((last) => last.memberId === member.memberId) ?? member,
    );
  }

  /** The clock may have been set back. */
  private ageMs(timeMs: number): number {
    return Math.abs(this.clock.nowMs() - timeMs);
  }
}
