import { asFault, Fault } from '../../core/fault';
import type { Checkpoint } from './checkpoint';
import type { StatusNote } from '../status/note';
import { shardOf } from '../names';
import { decodeCheckpoint, isPlainlyUnsplit } from './checkpoint-codec';
import { decodeNote } from '../status/note-codec';

/** Where a consumer group's checkpoints are kept. */
export interface CheckpointPlace {
  readonly topic: string;
  readonly shardCount: number;
  /** Keeps apart the backfills that share one topic. Empty for the live workers. */
  readonly keyPrefix: string;
}

export function checkpointKey(place: CheckpointPlace, topic: string, taskIndex: number): string {
  return `${place.keyPrefix}${topic}/${taskIndex}`;
}

export function noteKey(place: CheckpointPlace, topic: string, taskIndex: number): string {
  return `${checkpointKey(place, topic, taskIndex)}/status`;
}

/** Among a backfill's records, an empty value deletes its key. */
export const FORGOTTEN = Buffer.alloc(0);

/** What the checkpoint topic holds of a task. */
export interface StoredTask {
  readonly taskIndex: number;
  readonly shard: number;
  readonly checkpoint: Checkpoint | undefined;
  /** Set when there is a checkpoint that this version can't read. */
  readonly fault: Fault | undefined;
  readonly note: StatusNote | undefined;
}

/** The latest checkpoints and status notes of the whole consumer group. Each is parsed when first asked for. */
export interface StoredState {
  topics(): string[];
  /** The tasks of the topic's present layout. Task 0 is there even if nothing is stored. */
  tasksOf(topic: string): StoredTask[];
}

interface Entry {
  /** The record's bytes as one-byte characters: unlike a small Buffer, a string keeps no slab alive. */
  readonly bytes: string;
  checkpoint?: Checkpoint | Fault;
  note?: StatusNote;
}

/** The latest record of each key of the checkpoint topic. */
export class CheckpointTable implements StoredState {
  /** The topics that may have several tasks. */
  readonly splitTopics = new Set<string>();
  private readonly entries = new Map<string, Entry>();

  constructor(readonly place: CheckpointPlace) {}

  put(key: string, value: Buffer | null): void {
    if (!key.startsWith(this.place.keyPrefix)) return;
    if (this.place.keyPrefix !== '' && value?.equals(FORGOTTEN)) return this.put(key, null);
    if (value === null) this.entries.delete(key);
    else this.entries.set(key, { bytes: value.toString('latin1') });
    if (!key.endsWith('/0')) return;
    if (value !== null && !isPlainlyUnsplit(value)) this.splitTopics.add(this.topicOf(key));
    else if (this.splitTopics.size > 0) this.splitTopics.delete(this.topicOf(key));
  }

  bytesOf(key: string): Buffer | undefined {
    const entry = this.entries.get(key);
    return entry && Buffer.from(entry.bytes, 'latin1');
  }

  checkpointOf(topic: string, taskIndex: number): Checkpoint | Fault | undefined {
    const key = checkpointKey(this.place, topic, taskIndex);
    const entry = this.entries.get(key);
    if (!entry) return undefined;
    try {
      entry.checkpoint ??= decodeCheckpoint(
        Buffer.from(entry.bytes, 'latin1'),
        `with key ${key} in ${this.place.topic}`,
      );
    } catch (error) {
      entry.checkpoint = asFault(error);
    }
    return entry.checkpoint;
  }

  readableCheckpointOf(topic: string, taskIndex: number): Checkpoint | undefined {
    const stored = this.checkpointOf(topic, taskIndex);
    return stored instanceof Fault ? undefined : stored;
  }

  noteOf(topic: string, taskIndex: number): StatusNote | undefined {
    const noted = this.entries.get(noteKey(this.place, topic, taskIndex));
    return noted && (noted.note ??= decodeNote(Buffer.from(noted.bytes, 'latin1')));
  }

  taskCountOf(topic: string): number {
    return (this.splitTopics.has(topic) && this.readableCheckpointOf(topic, 0)?.layout.taskCount) || 1;
  }

  topics(): string[] {
    return [...this.entries.keys()].filter((key) => key.endsWith('/0')).map((key) => this.topicOf(key));
  }

  tasksOf(topic: string): StoredTask[] {
    const first = this.checkpointOf(topic, 0);
    const generation = first instanceof Fault ? undefined : first?.layout.generation;
    return Array.from({ length: this.taskCountOf(topic) }, (_, taskIndex) => {
      const stored = this.checkpointOf(topic, taskIndex);
      return {
        taskIndex,
        shard: shardOf(topic, taskIndex, this.place.shardCount),
        checkpoint: stored instanceof Fault || stored?.layout.generation !== generation ? undefined : stored,
        fault: stored instanceof Fault ? stored : undefined,
        note: this.noteOf(topic, taskIndex),
      };
    });
  }

  /** Throws if partitions were added to the checkpoint topic, after which fencing would no longer cover old writers. */
  checkShardCount(): void {
    for (const topic of this.topics()) {
      const stored = this.checkpointOf(topic, 0);
      if (stored instanceof Fault || !stored || stored.shardCount === this.place.shardCount) continue;
      throw shardsChanged(this.place.topic, stored.shardCount, this.place.shardCount);
    }
  }

  private topicOf(key: string): string {
    return key.slice(this.place.keyPrefix.length, -'/0'.length);
  }
}

export function shardsChanged(topic: string, before: number, now: number): Fault {
  return new Fault(
    'shards_changed',
    `${topic} has ${now} partitions, but its checkpoints were written when it had ${before}, and the number of shards ` +
      'can not change. See "Changing the number of shards" in docs/backfill-and-reset.md.',
  );
}
