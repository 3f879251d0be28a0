import { isSameTimeField, type OutputSpec } from '../../core/output-spec';
import { Fault } from '../../core/fault';
import { freshProgress, windowingOf, type OutputProgress } from '../../core/aggregation/progress';
import { closingDelayMsOf, lookBackMsOf } from '../../core/signals/signal-settings';
import { gridOf, nextWindowMs } from '../../core/time/window-grid';
import type { ParkedOutput, PartitionCheckpoint, TaskProgress } from '../../storage/checkpoints/checkpoint';
import type { WorkerContext } from '../context';
import type { LiveTopic } from './layout';
import { canResume } from './parked-outputs';
import { asRunStart, outputsOf, withOnlyOutputs } from './task-progress';
import { allAnswered } from './start-offsets';

type Context = Pick<WorkerContext, 'clock' | 'findOffsets' | 'observer'>;

/**
 * Fits what was stored to the present outputs, each of which is known by its topic's name. One that went away is
 * parked, one that is back resumes, and one that is new is placed far enough back for its first window to be whole.
 */
export async function fitOutputs(stored: TaskProgress, topic: LiveTopic, context: Context): Promise<TaskProgress> {
  const specs = topic.plan.outputs;
  const nowMs = context.clock.nowMs();
  const { partitions } = withOnlyOutputs(stored, [], nowMs);
  const isWanted = (output: ParkedOutput): boolean => specs.some((spec) => spec.outputTopic === output.topic);
  const left = leftPending(partitions, nowMs).filter((output) => !isWanted(output));
  const progressBySpec: OutputProgress[][] = [];
  let hasAdded = false;
  for (const spec of specs) {
    const resumed = partitions.map((entry) => resume(entry, spec, nowMs));
    const placed = resumed.includes(undefined)
      ? await place(spec, stored, partitions, left, topic.partitionCount, context)
      : [];
    hasAdded ||= placed.length > 0;
    progressBySpec.push(resumed.map((progress, index) => progress ?? placed[index]));
  }
  return {
    topicId: stored.topicId,
    outputs: outputsOf(specs),
    partitions: partitions.map((entry, index) => ({
      ...asRunStart(entry),
      outputs: progressBySpec.map((progress) => progress[index]),
      parked: entry.parked
        .filter((output) => !isWanted(output))
        .map((output) => (hasAdded ? { ...output, hasSuccessor: true } : output)),
    })),
  };
}

function resume({ parked }: PartitionCheckpoint, spec: OutputSpec, nowMs: number): OutputProgress | undefined {
  const found = parked.find((output) => output.topic === spec.outputTopic && canResume(output, nowMs));
  const windowing = found?.progress.partlyClosed?.windowing;
  if (windowing !== undefined && windowing !== windowingOf(spec)) {
    throw new Fault(
      'state_unusable',
      `A worker stopped in the middle of a large window of ${spec.outputTopic}, under other settings (${windowing}). Run ` +
        `with those until it has written the rest, or give the open windows up with \`kafkaaggregator reset ${spec.sourceTopic}\`.`,
    );
  }
  if (!found || isSameTimeField(found.timeField, spec.timeField)) return found?.progress;
  const { progress, timeField } = found;
  return { ...progress, eras: [...progress.eras, { beforeOffset: progress.position, timeField }] };
}

/** In every partition, the places of the outputs that went away with records that no row holds. */
function leftPending(partitions: readonly PartitionCheckpoint[], nowMs: number): ParkedOutput[] {
  const all = partitions.flatMap(({ parked }) => parked).filter((one) => !one.hasSuccessor && canResume(one, nowMs));
  const unfinished = all.filter(({ progress }) => progress.ledger.pending > 0 || progress.addedAtOffset !== undefined);
  const topics = new Set(unfinished.map((output) => output.topic));
  return all.filter((output) => topics.has(output.topic));
}

/** The progress of a new output in each partition. */
async function place(
  spec: OutputSpec,
  stored: TaskProgress,
  partitions: readonly PartitionCheckpoint[],
  left: readonly ParkedOutput[],
  partitionCount: number,
  { clock, findOffsets, observer }: Context,
): Promise<OutputProgress[]> {
  const { sourceTopic: topic, outputTopic, timeField } = spec;
  const grid = gridOf(spec);
  const peer = stored.outputs.findIndex((output) => isSameTimeField(output.timeField, timeField));
  const peerProgress = peer < 0 ? [] : stored.partitions.map((entry) => entry.outputs[peer]);
  // Times of another field say nothing of this output's, which then has to look through the whole log.
  const oldestMs = left.reduce(
    (lowestMs, { progress, timeField: field }) =>
      Math.min(lowestMs, isSameTimeField(field, timeField) ? (progress.openFromMs ?? -Infinity) : -Infinity),
    lowestNextMs(peerProgress) - closingDelayMsOf(spec),
  );
  const fromMs = grid.firstWindowMs(oldestMs);
  const searchFromMs = earliestStampOf(spec, fromMs);
  // A topic that was recreated with fewer partitions has nothing to read back in the others.
  const places = partitions.flatMap(({ partition }) => (partition < partitionCount ? [{ topic, partition }] : []));
  const found = allAnswered(topic, await findOffsets(places, searchFromMs > 0 ? searchFromMs : 'earliest'));
  const carryFromMs = searchFromMs - lookBackMsOf(spec) - grid.shiftMs;
  const starts =
    lookBackMsOf(spec) > 0
      ? allAnswered(topic, await findOffsets(places, carryFromMs > 0 ? carryFromMs : 'earliest'))
      : found;
  const logStarts = allAnswered(topic, await findOffsets(places, 'earliest'));
  observer.log({
    level: 'info',
    source: 'subscription',
    topic,
    message: `${outputTopic} is a new output of ${topic}. It reads back, and begins with the first window that it can make whole.`,
  });
  const leftOutputs = new Set(left);
  return partitions.map((entry, index) => {
    const addedAtOffset = entry.parked
      .filter((output) => leftOutputs.has(output))
      .reduce(
        (lowest, { progress }) => Math.min(lowest, progress.addedAtOffset ?? progress.replayOffset),
        entry.position,
      );
    const isCutShort = logStarts[index] > 0 && found[index] <= logStarts[index];
    // Another field's time is a better guess at what has expired than none.
    const lastMs = (peerProgress[index] ?? stored.partitions[index].outputs[0])?.timeMs;
    // Records that expired unread may be later than any that was read.
    const wasAllRead = entry.offsetsLost === 0 && logStarts[index] <= entry.position;
    const gap = {
      fromMs: -Infinity,
      toMs: (wasAllRead ? lastMs : undefined) ?? clock.nowMs(),
      openAfter: lastMs === undefined ? 'start' : 'loss',
    } as const;
    // An output that was parked for too long to resume must still not repeat a window.
    const closedMs = entry.parked.findLast((output) => output.topic === outputTopic)?.progress.openFromMs ?? -Infinity;
    const openFromMs = finiteOrNone(Math.max(fromMs, nextWindowMs(grid, closedMs)));
    const progress = freshProgress(Math.min(starts[index] ?? 0, addedAtOffset), openFromMs);
    return { ...progress, addedAtOffset, gap: isCutShort ? gap : undefined };
  });
}

/** The watermark at the checkpoint, or less. A quiet partition's time may be far behind what has closed. */
function lowestNextMs(progress: readonly OutputProgress[]): number {
  const timesMs = progress.map(({ timeMs }) => timeMs ?? -Infinity);
  if (progress.every(({ openFromMs }) => openFromMs === undefined)) return -Infinity;
  // The tasks of a split topic close apart, so one partition may have closed nothing while another is far on.
  const closedMs = progress.flatMap(({ openFromMs, timeMs }) => openFromMs ?? timeMs ?? []);
  return Math.min(Math.max(...timesMs), Math.max(Math.min(...timesMs), Math.min(...closedMs)));
}

/** The lowest Kafka timestamp, by which a log is searched, that an accepted record timed `timeMs` can have. */
export function earliestStampOf(spec: OutputSpec, timeMs: number): number {
  if (!spec.timeField) return timeMs;
  return spec.ignoresKafkaTimestamp ? -Infinity : timeMs - spec.maxFutureSkewMs;
}

function finiteOrNone(timeMs: number): number | undefined {
  return Number.isFinite(timeMs) ? timeMs : undefined;
}
