import { roughDurationText } from '../time/duration';
import type { Laggard } from '../aggregation/evidence';
import type { OutputSpec } from '../output-spec';
import type { Finding } from './notice';
import { timeText } from './wording';

/** A busy partition is not at its end at every look. */
const LONGEST_GAP_MS = 3000;
/** A partition that delivers this often while it is behind is slow, and not about to go quiet. */
const LEAST_DELIVERIES = 2;
const SILENT_PATIENCE_MS = 15_000;

function harmlessDelayMs({ windowSizeMs }: OutputSpec): number {
  return Math.max(60_000, 10 * windowSizeMs);
}

export function timeHeldBack(spec: OutputSpec, { partition, timeMs, behindMs }: Laggard): Finding | undefined {
  if (behindMs <= harmlessDelayMs(spec)) return undefined;
  return {
    code: 'time_held_back',
    subject: `${spec.outputTopic} ${partition}`,
    message:
      `The rows of ${spec.outputTopic} wait for partition ${partition}: it is read to its end, and its ` +
      `time, ${timeText(timeMs)}, is ${roughDurationText(behindMs)} behind the others. ` +
      "Set its producer's clock right. Or set max_partition_delay, past which its records are late; " +
      'if it is only silent, lower idle_timeout.',
  };
}

interface Episode {
  readonly sinceMs: number;
  laggard: Laggard;
  seenAtMs: number;
  position: number;
  deliveries: number;
}

/** Every partition that has ended lags until it is quiet. This tells from those the one that keeps the rows waiting. */
export class LaggardWatch {
  private episode: Episode | undefined = undefined;

  constructor(private readonly spec: OutputSpec) {}

  check(laggard: Laggard | undefined, positionOf: (partition: number) => number, nowMs: number): Finding | undefined {
    const limitMs = harmlessDelayMs(this.spec);
    if (laggard && laggard.behindMs > limitMs) {
      const position = positionOf(laggard.partition);
      if (this.episode?.laggard.partition !== laggard.partition) {
        this.episode = { sinceMs: nowMs, laggard, seenAtMs: nowMs, position, deliveries: 0 };
      }
      if (position > this.episode.position) this.episode.deliveries++;
      Object.assign(this.episode, { laggard, position, seenAtMs: nowMs });
    } else if (this.episode && nowMs - this.episode.seenAtMs > LONGEST_GAP_MS) this.episode = undefined;
    const { episode } = this;
    if (!episode) return undefined;
    const isWaitedFor = this.spec.idleTimeoutMs > limitMs && episode.seenAtMs - episode.sinceMs >= SILENT_PATIENCE_MS;
    return episode.deliveries >= LEAST_DELIVERIES || isWaitedFor ? timeHeldBack(this.spec, episode.laggard) : undefined;
  }
}
