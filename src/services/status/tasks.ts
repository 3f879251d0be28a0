import { partitionsOf } from '../../pipeline/restore/layout';
import type { PartitionView, TaskView } from '../../pipeline/status/views';
import { redact } from '../../settings/redact';
import type { Settings } from '../../settings/settings';
import type { Checkpoint, TaskProgress } from '../../storage/checkpoints/checkpoint';
import type { StoredTask } from '../../storage/checkpoints/checkpoint-table';
import { shardOf } from '../../storage/names';
import type { PartitionGroup, PartitionOffsets, Problem, State } from './api';
import type { MemberList, ConsumerGroupState } from './consumer-group';
import { hasBacklog, healthOf, type Liveness } from './health';
import { isoTimeOrNull, sumOfKnown } from './json-values';
import { bySpan, ratesOf } from './rates';

/** What is known of a task: its live view if the answering worker owns it, and otherwise what is stored. */
export interface TaskFacts {
  readonly taskIndex: number;
  readonly shard: number;
  readonly partitions: readonly number[];
  readonly view: TaskView | undefined;
  readonly stored: StoredTask | undefined;
  readonly checkpoint: Checkpoint | undefined;
  /** The checkpoint, or until there is one, what the task inherited when the partitions were divided anew. */
  readonly taskProgress: TaskProgress | undefined;
}

/** An owner rewrites its note about every 30 s. */
const NOTE_MAX_AGE_MS = 45_000;
/** A run this young may still lack its first checkpoint and its end offsets. */
const YOUNG_RUN_MS = 30_000;

export function factsOf(
  topic: string,
  known: Pick<ConsumerGroupState, 'settings' | 'topics' | 'stored' | 'self'>,
): TaskFacts[] {
  const views = known.self?.tasks.get(topic) ?? [];
  const ownFirst = views.find((view) => view.taskIndex === 0)?.checkpoint;
  // Stored checkpoints are parsed on demand, and add nothing to a topic that is wholly this worker's.
  const storedTasks = ownFirst?.layout.taskCount === 1 ? [] : (known.stored?.tasksOf(topic) ?? []);
  const first = ownFirst ?? storedTasks.at(0)?.checkpoint;
  const partitionCount = known.topics.get(topic)?.partitionCount ?? first?.layout.partitionCount ?? 0;
  const layout = first && first.layout.taskCount > 1 ? first.layout : { generation: 0, taskCount: 1, partitionCount };
  const indexes = new Set([0, ...[...storedTasks, ...views].map((entry) => entry.taskIndex)]);
  return [...indexes]
    .sort((a, b) => a - b)
    .map((taskIndex) => {
      const view = views.find((entry) => entry.taskIndex === taskIndex);
      const stored = storedTasks.find((entry) => entry.taskIndex === taskIndex);
      const checkpoint = view?.checkpoint ?? stored?.checkpoint;
      const partitions = view?.partitions.length
        ? view.partitions.map((entry) => entry.partition)
        : partitionsOf(layout, taskIndex);
      const inherited = first?.handoff && {
        ...first.handoff,
        partitions: first.handoff.partitions.filter((entry) => partitions.includes(entry.partition)),
      };
      const shard = view?.shard ?? stored?.shard ?? shardOf(topic, taskIndex, known.settings.shards);
      return { taskIndex, shard, partitions, view, stored, checkpoint, taskProgress: checkpoint ?? inherited };
    });
}

function hasLapsed({ seenAtMs, failedAtMs = seenAtMs }: MemberList, settings: Settings): boolean {
  return failedAtMs - seenAtMs > settings.sessionTimeoutMs;
}

function ownerOf(
  { view, stored, shard }: TaskFacts,
  known: ConsumerGroupState,
): { worker: string; seenAtMs?: number } | undefined {
  const { memberList, self } = known;
  const member = memberList?.members.find((entry) => entry.shards.includes(shard));
  if (view && self) {
    const isListed = memberList?.members.some((entry) => entry.worker === self.summary.name);
    return { worker: self.summary.name, seenAtMs: isListed ? memberList?.seenAtMs : undefined };
  }
  if (memberList) {
    return member && !hasLapsed(memberList, known.settings)
      ? { worker: member.worker, seenAtMs: memberList.seenAtMs }
      : undefined;
  }
  // The broker hasn't said who the members are, but a fresh note shows that its writer was at work.
  const note = stored?.note;
  if (!note || note.state === 'STOPPING' || known.nowMs - note.writtenAtMs > NOTE_MAX_AGE_MS) return undefined;
  return { worker: note.worker };
}

function stateOf({ view, stored }: TaskFacts, worker: string | null): State {
  if (view) return view.state;
  const note = stored?.note;
  if (note?.worker === worker) return note.state;
  // The note is a former owner's. A takeover is due, unless that owner stopped cleanly and none has followed.
  return worker === null && note?.state === 'STOPPING' ? 'STOPPING' : 'REFRESHING';
}

/** Offsets between the checkpoint and the end. The two are learnt at different moments, so the end may be behind. */
export function lagOf({ position, endOffset }: Pick<PartitionView, 'position' | 'endOffset'>): number | null {
  return position === undefined || endOffset === undefined ? null : Math.max(0, endOffset - position);
}

function offsetsOf(
  topic: string,
  { view, partitions, taskProgress }: TaskFacts,
  known: ConsumerGroupState,
): PartitionOffsets[] {
  const positions = new Map(taskProgress?.partitions.map((entry) => [entry.partition, entry.position]));
  const ends = known.logEnds?.get(topic);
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

function errorOf(topic: string, { view, stored }: TaskFacts, known: ConsumerGroupState): Problem | null {
  const error = (view ? view.fault : (stored?.fault ?? stored?.note?.error)) ?? known.topics.get(topic)?.plan.fault;
  return error ? { code: error.code, message: redact(error.message, known.settings.secrets) } : null;
}

function livenessOf(
  { view, stored, checkpoint }: TaskFacts,
  worker: string | null,
  known: ConsumerGroupState,
): Liveness {
  const { nowMs, memberList, settings } = known;
  const self = known.self?.summary;
  // A worker that is cut off or frozen sees no lag and no note change, which must not pass for good news.
  const canSee = !self || (self.ready && self.running);
  const isNew = self?.starting ?? false;
  if (view) {
    const silentMs = nowMs - view.checkpointFreshAtMs;
    const ageMs = checkpoint ? nowMs - checkpoint.runStartedAtMs : silentMs;
    return {
      silentMs,
      isCurrent: canSee,
      isNew: isNew || (canSee && view.state !== 'STOPPING' && ageMs < YOUNG_RUN_MS),
    };
  }
  if (worker === null) {
    return { silentMs: 0, isCurrent: canSee && memberList !== undefined && !hasLapsed(memberList, settings), isNew };
  }
  const note = stored?.note;
  const silentMs = nowMs - Math.max(note?.writtenAtMs ?? -Infinity, checkpoint?.writtenAtMs ?? -Infinity);
  const isCurrent = canSee && silentMs <= NOTE_MAX_AGE_MS + settings.commitIntervalMs;
  // A new owner has not stalled, however old the last owner's note is.
  return { silentMs: canSee && note?.worker === worker ? silentMs : 0, isCurrent, isNew };
}

/** Users know a task as a partition group. */
export function describeTask(topic: string, facts: TaskFacts, known: ConsumerGroupState): PartitionGroup {
  const { view, checkpoint } = facts;
  const { settings, nowMs } = known;
  const note = view ? undefined : facts.stored?.note;
  // The member that has the shard may have rules that leave the topic out.
  const isLeftOut = !view && known.self?.noticesOf(topic).some((entry) => entry.code === 'unowned');
  const owner = isLeftOut ? undefined : ownerOf(facts, known);
  const worker = owner?.worker ?? null;
  const partitions = offsetsOf(topic, facts, known);
  const measured = view?.traffic.averages() ?? note?.averages;
  const averages = measured && measured['24h'].coveredMs > 0 ? bySpan((span) => ratesOf(measured[span])) : null;
  const notice = view?.notice ?? note?.notice;
  const writtenAtMs = note || checkpoint ? Math.max(note?.writtenAtMs ?? 0, checkpoint?.writtenAtMs ?? 0) : undefined;
  // The notes of a held topic go on while its checkpoint stands still.
  const updatedAtMs = view?.checkpointFreshAtMs ?? (note?.error ? checkpoint?.writtenAtMs : writtenAtMs);
  const condition = {
    worker,
    state: stateOf(facts, worker),
    error: errorOf(topic, facts, known),
    lag: sumOfKnown(partitions.map((entry) => entry.lag)) ?? note?.lag ?? null,
    averages,
  };
  return {
    number: facts.taskIndex,
    shard: facts.shard,
    first_partition: facts.partitions.at(0) ?? 0,
    last_partition: facts.partitions.at(-1) ?? 0,
    owner: worker === null ? 'NONE' : hasBacklog(condition, settings.commitIntervalMs) ? 'PROCESSING' : 'LOCKED',
    health: isLeftOut ? 'unowned' : healthOf(condition, livenessOf(facts, worker, known), settings.commitIntervalMs),
    ...condition,
    averages_updated: averages && isoTimeOrNull(view ? nowMs : note?.writtenAtMs),
    notice: notice === undefined ? null : redact(notice, settings.secrets),
    updated: isoTimeOrNull(updatedAtMs),
    ownership_lapses: isoTimeOrNull(owner?.seenAtMs && owner.seenAtMs + settings.sessionTimeoutMs),
    partitions,
  };
}
