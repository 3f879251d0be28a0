import type { Checkpoint, TaskProgress } from '../../storage/checkpoints/checkpoint';
import { partitionsOf } from '../../pipeline/restore/layout';
import { shardOf } from '../../storage/names';
import type { TaskView, SourceTopic, WorkerView } from '../../pipeline/status/views';
import type { StoredTask, StoredState } from '../../storage/checkpoints/checkpoint-table';
import { redact } from '../../settings/redact';
import type { Settings } from '../../settings/settings';
import type { PartitionGroup, PartitionOffsets, Problem, State, WorkerSummary } from '../api';
import { hasBacklog, healthOf, type Signs } from './health';
import { isoTimeOrNull, sumOfKnown } from '../http/json-values';
import type { LogEnds } from './log-ends';
import { lagOf } from './own-tasks';
import { bySpan, ratesOf } from './rates';
import type { Roster } from './roster';

/** All that is known of the consumer group at one moment, to a worker or to a command. */
export interface Scene {
  readonly settings: Settings;
  readonly nowMs: number;
  readonly topics: ReadonlyMap<string, SourceTopic>;
  readonly stored: StoredState | undefined;
  readonly roster: Roster | undefined;
  readonly maxBatchSize: number;
  /** The worker that looks. */
  readonly self?: {
    readonly summary: WorkerSummary;
    readonly groups: ReadonlyMap<string, readonly TaskView[]>;
    readonly noticesOf: WorkerView['noticesOf'];
  };
  /** Of the topics for which they have just been asked. */
  readonly logEnds?: ReadonlyMap<string, LogEnds>;
}

/** A partition group, from the live view if the worker that looks owns it and from the checkpoint topic otherwise. */
export interface TaskFacts {
  readonly group: number;
  readonly shard: number;
  readonly partitions: readonly number[];
  readonly view: TaskView | undefined;
  readonly stored: StoredTask | undefined;
  readonly checkpoint: Checkpoint | undefined;
  /** The checkpoint, or until there is one, what the group inherited when the partitions were regrouped. */
  readonly taskProgress: TaskProgress | undefined;
}

// An owner rewrites its note about every 30 s.
const NOTE_LIFE_MS = 45_000;
/** For so long a run may lack its first checkpoint and its end offsets. */
const FIRST_STEPS_MS = 30_000;

export function factsOf(topic: string, scene: Pick<Scene, 'settings' | 'topics' | 'stored' | 'self'>): TaskFacts[] {
  const views = scene.self?.groups.get(topic) ?? [];
  const ownFirst = views.find((view) => view.taskIndex === 0)?.checkpoint;
  // Stored checkpoints are parsed on demand, and add nothing to a topic that is wholly this worker's.
  const storedGroups = ownFirst?.layout.taskCount === 1 ? [] : (scene.stored?.tasksOf(topic) ?? []);
  const first = ownFirst ?? storedGroups.at(0)?.checkpoint;
  const partitionCount = scene.topics.get(topic)?.partitionCount ?? first?.layout.partitionCount ?? 0;
  const layout = first && first.layout.taskCount > 1 ? first.layout : { generation: 0, taskCount: 1, partitionCount };
  const numbers = new Set([0, ...[...storedGroups, ...views].map((entry) => entry.taskIndex)]);
  return [...numbers]
    .sort((a, b) => a - b)
    .map((group) => {
      const view = views.find((entry) => entry.taskIndex === group);
      const stored = storedGroups.find((entry) => entry.taskIndex === group);
      const checkpoint = view?.checkpoint ?? stored?.checkpoint;
      const partitions = view?.partitions.length
        ? view.partitions.map((entry) => entry.partition)
        : partitionsOf(layout, group);
      const inherited = first?.handoff && {
        ...first.handoff,
        partitions: first.handoff.partitions.filter((entry) => partitions.includes(entry.partition)),
      };
      const shard = view?.shard ?? stored?.shard ?? shardOf(topic, group, scene.settings.shards);
      return { group, shard, partitions, view, stored, checkpoint, taskProgress: checkpoint ?? inherited };
    });
}

function hasLapsed({ seenAtMs, doubtedAtMs = seenAtMs }: Roster, settings: Settings): boolean {
  return doubtedAtMs - seenAtMs > settings.sessionTimeoutMs;
}

function ownerOf({ view, stored, shard }: TaskFacts, scene: Scene): { worker: string; seenAtMs?: number } | undefined {
  const { roster, self } = scene;
  const member = roster?.members.find((entry) => entry.shards.includes(shard));
  if (view && self) {
    const isListed = roster?.members.some((entry) => entry.worker === self.summary.name);
    return { worker: self.summary.name, seenAtMs: isListed ? roster?.seenAtMs : undefined };
  }
  if (roster) {
    return member && !hasLapsed(roster, scene.settings)
      ? { worker: member.worker, seenAtMs: roster.seenAtMs }
      : undefined;
  }
  // The broker hasn't said who the members are, but a fresh note shows that its writer was at work.
  const note = stored?.note;
  if (!note || note.state === 'STOPPING' || scene.nowMs - note.writtenAtMs > NOTE_LIFE_MS) return undefined;
  return { worker: note.worker };
}

function stateOf({ view, stored }: TaskFacts, worker: string | null): State {
  if (view) return view.state;
  const note = stored?.note;
  if (note?.worker === worker) return note.state;
  // The note is a former owner's. Unless that one said goodbye and nobody has come since, a takeover is due.
  return worker === null && note?.state === 'STOPPING' ? 'STOPPING' : 'REFRESHING';
}

function offsetsOf(topic: string, { view, partitions, taskProgress }: TaskFacts, scene: Scene): PartitionOffsets[] {
  const positions = new Map(taskProgress?.partitions.map((entry) => [entry.partition, entry.position]));
  const ends = scene.logEnds?.get(topic);
  return partitions.map((partition, index) => {
    const position = view?.partitions.at(index)?.position ?? positions.get(partition);
    const startOffset = ends?.startOffsets[partition] ?? view?.partitions.at(index)?.startOffset;
    const endOffset = view?.partitions.at(index)?.endOffset ?? ends?.endOffsets[partition];
    return {
      partition,
      start_offset: startOffset ?? null,
      offset: position ?? null,
      end_offset: endOffset ?? null,
      lag: lagOf({ position, endOffset }),
    };
  });
}

function errorOf(topic: string, { view, stored }: TaskFacts, scene: Scene): Problem | null {
  const error = (view ? view.fault : (stored?.fault ?? stored?.note?.error)) ?? scene.topics.get(topic)?.plan.fault;
  return error ? { code: error.code, message: redact(error.message, scene.settings.secrets) } : null;
}

function signsOf({ view, stored, checkpoint }: TaskFacts, worker: string | null, scene: Scene): Signs {
  const { nowMs, roster, settings } = scene;
  const self = scene.self?.summary;
  // A worker that is cut off or frozen sees no lag and no note change, which must not pass for good news.
  const canSee = !self || (self.ready && self.running);
  const isNew = self?.starting ?? false;
  if (view) {
    const silentMs = nowMs - view.checkpointFreshAtMs;
    const ageMs = checkpoint ? nowMs - checkpoint.runStartedAtMs : silentMs;
    return {
      silentMs,
      isCurrent: canSee,
      isNew: isNew || (canSee && view.state !== 'STOPPING' && ageMs < FIRST_STEPS_MS),
    };
  }
  if (worker === null) {
    return { silentMs: 0, isCurrent: canSee && roster !== undefined && !hasLapsed(roster, settings), isNew };
  }
  const note = stored?.note;
  const silentMs = nowMs - Math.max(note?.writtenAtMs ?? -Infinity, checkpoint?.writtenAtMs ?? -Infinity);
  const isCurrent = canSee && silentMs <= NOTE_LIFE_MS + settings.commitIntervalMs;
  // A new owner has not stalled, however long ago the last one spoke.
  return { silentMs: canSee && note?.worker === worker ? silentMs : 0, isCurrent, isNew };
}

export function describeGroup(topic: string, facts: TaskFacts, scene: Scene): PartitionGroup {
  const { view, checkpoint } = facts;
  const { settings, nowMs } = scene;
  const note = view ? undefined : facts.stored?.note;
  // The member that has the shard may have rules that leave the topic out.
  const isLeftOut = !view && scene.self?.noticesOf(topic).some((entry) => entry.code === 'unowned');
  const owner = isLeftOut ? undefined : ownerOf(facts, scene);
  const worker = owner?.worker ?? null;
  const partitions = offsetsOf(topic, facts, scene);
  const measured = view?.traffic.averages() ?? note?.averages;
  const averages = measured && measured['24h'].coveredMs > 0 ? bySpan((span) => ratesOf(measured[span])) : null;
  const notice = view?.notice ?? note?.notice;
  const writtenAtMs = note || checkpoint ? Math.max(note?.writtenAtMs ?? 0, checkpoint?.writtenAtMs ?? 0) : undefined;
  // The notes of a held topic go on while its checkpoint stands still.
  const updatedAtMs = view?.checkpointFreshAtMs ?? (note?.error ? checkpoint?.writtenAtMs : writtenAtMs);
  const condition = {
    worker,
    state: stateOf(facts, worker),
    error: errorOf(topic, facts, scene),
    lag: sumOfKnown(partitions.map((entry) => entry.lag)) ?? note?.lag ?? null,
    averages,
  };
  return {
    number: facts.group,
    shard: facts.shard,
    first_partition: facts.partitions.at(0) ?? 0,
    last_partition: facts.partitions.at(-1) ?? 0,
    owner: worker === null ? 'NONE' : hasBacklog(condition, settings.commitIntervalMs) ? 'PROCESSING' : 'LOCKED',
    health: isLeftOut ? 'unowned' : healthOf(condition, signsOf(facts, worker, scene), settings.commitIntervalMs),
    ...condition,
    averages_updated: averages && isoTimeOrNull(view ? nowMs : note?.writtenAtMs),
    notice: notice === undefined ? null : redact(notice, settings.secrets),
    updated: isoTimeOrNull(updatedAtMs),
    ownership_lapses: isoTimeOrNull(owner?.seenAtMs && owner.seenAtMs + settings.sessionTimeoutMs),
    partitions,
  };
}
