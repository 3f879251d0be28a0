import type { Membership, ShardListener } from '../../src/ports/membership';
import type { FakeKafka } from './fake-kafka';
import type { Process } from './virtual-time';

export const SESSION_TIMEOUT_MS = 4000;
const HEARTBEAT_MS = 700;

interface Member {
  heardAtMs: number;
}

/** A cooperative group: a shard is handed on once its owner has let go of it, or has been silent for a session. */
export class FakeGroup {
  private readonly members = new Set<Member>();
  private readonly owners = new Map<number, Member>();

  constructor(private readonly kafka: FakeKafka) {}

  membershipFor(process: Process): Membership {
    const member: Member = { heardAtMs: 0 };
    let hasLeft = false;
    const beat = async (shardCount: number, listener: ShardListener) => {
      // What the worker believes, which the coordinator may no longer.
      let held: number[] = [];
      for (; !hasLeft; await process.sleep(HEARTBEAT_MS)) {
        if (!this.kafka.isReachableFrom(process)) continue;
        this.evictSilent();
        if (!this.members.has(member) && held.length > 0) await listener.onRevoked(held.splice(0), true);
        if (hasLeft) return;
        this.members.add(member);
        member.heardAtMs = process.nowMs();
        const isMine = (shard: number) => [...this.members][shard % this.members.size] === member;
        const revoked = held.filter((shard) => !isMine(shard));
        held = held.filter(isMine);
        if (revoked.length > 0) {
          await listener.onRevoked(revoked, false);
          for (const shard of revoked) if (this.owners.get(shard) === member) this.owners.delete(shard);
          continue;
        }
        const gained = Array.from({ length: shardCount }, (_, shard) => shard).filter(
          (s) => isMine(s) && !this.owners.has(s),
        );
        for (const shard of gained) this.owners.set(shard, member);
        held.push(...gained);
        listener.onAssigned(gained);
      }
    };
    return {
      join: async (topic, listener) => void beat(this.kafka.topics.get(topic)?.logs.length ?? 0, listener),
      publishOffsets: async (offsets) => {
        if (!this.kafka.isReachableFrom(process) || !this.members.has(member)) return false;
        for (const { topic, partition, offset } of offsets)
          this.kafka.consumerGroupOffsets.set(`${topic}/${partition}`, offset);
        return true;
      },
      leave: async () => {
        hasLeft = true;
        if (this.kafka.isReachableFrom(process)) this.remove(member);
      },
    };
  }

  private evictSilent(): void {
    for (const member of this.members) {
      if (this.kafka.time.nowMs() - member.heardAtMs > SESSION_TIMEOUT_MS) this.remove(member);
    }
  }

  private remove(member: Member): void {
    this.members.delete(member);
    for (const [shard, owner] of this.owners) if (owner === member) this.owners.delete(shard);
  }
}
