import type { SnapshotAddress } from '../../core/aggregation/progress';
import type { StoredPart } from '../../core/snapshots/part';
import { sleep } from '../../ports/clock';
import { chunkKey, decodeChunk, PartReader, UnusableSnapshot } from './chunk-codec';
import { scan, type ScanPorts, type Visitor } from './log-scan';

export interface LoadRequest {
  readonly sourceTopic: string;
  readonly address: SnapshotAddress;
  /** What it throws ends the load. */
  readonly onPart: (part: StoredPart) => void;
}

interface Load extends LoadRequest {
  readonly parts: PartReader;
  nextIndex: number;
  readonly resolve: () => void;
  readonly reject: (error: unknown) => void;
}

function keyOf({ sourceTopic, address, nextIndex }: Load): string {
  return chunkKey({ topic: sourceTopic, id: address.id, index: nextIndex });
}

/** Reads the snapshot topic. A shard's tasks start together, and one pass over its partition serves them all. */
export class SnapshotReader {
  /** By partition. It has one cursor, so passes take turns. */
  private readonly turns = new Map<number, Promise<unknown>>();
  private readonly waiting = new Map<number, Load[]>();

  constructor(
    private readonly topic: string,
    private readonly ports: ScanPorts,
  ) {}

  /** Rejects with `UnusableSnapshot`, with a `Fault` if Kafka can't be read, or with what `onPart` has thrown. */
  load(request: LoadRequest): Promise<void> {
    const { partition } = request.address;
    return new Promise((resolve, reject) => {
      const load = { ...request, parts: new PartReader(), nextIndex: 0, resolve, reject };
      if (this.waiting.get(partition)?.push(load)) return;
      this.waiting.set(partition, [load]);
      void this.inTurn(partition, () => this.loadWaiting(partition));
    });
  }

  /** Rejects with a `Fault`. */
  visit(partition: number, visitor: Visitor): Promise<void> {
    return this.inTurn(partition, () => scan({ topic: this.topic, partition }, visitor, this.ports));
  }

  private inTurn(partition: number, work: () => Promise<void>): Promise<void> {
    const done = (this.turns.get(partition) ?? sleep(this.ports.clock, 0)).then(work);
    this.turns.set(
      partition,
      done.catch(() => undefined),
    );
    return done;
  }

  private async loadWaiting(partition: number): Promise<void> {
    const lookUp = this.ports.cluster.describeTopics([this.topic]);
    // Tasks that start while the broker is being asked join this pass.
    await lookUp.catch(() => undefined);
    const loads = (this.waiting.get(partition) ?? []).sort((a, b) => a.address.fromOffset - b.address.fromOffset);
    this.waiting.delete(partition);
    const open = new Set(loads);
    try {
      const found = (await lookUp).get(this.topic);
      if (found === 'denied') throw new UnusableSnapshot(`the Kafka user may not read ${this.topic}`);
      if (found === 'missing' || partition >= (found?.partitionCount ?? Infinity)) {
        throw new UnusableSnapshot(`${this.topic}[${partition}] is gone`);
      }
      await scan({ topic: this.topic, partition }, visitorOf(open), this.ports);
      for (const load of open) load.reject(new UnusableSnapshot(`its chunk ${keyOf(load)} is gone from ${this.topic}`));
    } catch (error) {
      for (const load of open) load.reject(error);
    }
  }
}

/** `open` is ordered by offset, and loses each load that has ended. After a regrouping, several may want one snapshot. */
function visitorOf(open: Set<Load>): Visitor {
  const byKey = new Map<string, Load[]>();
  const expect = (load: Load): unknown => byKey.get(keyOf(load))?.push(load) ?? byKey.set(keyOf(load), [load]);
  open.forEach(expect);
  return {
    wantedOffset: () => open.values().next().value?.address.fromOffset ?? Infinity,
    onRecord: (key, value): void => {
      const loads = value && byKey.get(key);
      if (!loads) return;
      byKey.delete(key);
      for (const load of loads) {
        try {
          load.parts.read(decodeChunk(key, value), load.onPart);
          if (++load.nextIndex < load.address.chunkCount) {
            expect(load);
            continue;
          }
          if (!load.parts.isAtBoundary) throw new UnusableSnapshot('it ends in the middle of a part');
          load.resolve();
        } catch (error) {
          load.reject(error);
        }
        open.delete(load);
      }
    },
  };
}
