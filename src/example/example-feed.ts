import { setTimeout as sleep } from 'node:timers/promises';
import type { ExampleSettings } from '../settings/settings';
import { EXAMPLE_FORMATS, type ExampleFormatName, framed } from './example-formats';
import { ANGLE_FIELD, COUNTER_FIELD, exampleFieldNames } from './example-topics';

export interface ExampleTarget {
  readonly topic: string;
  readonly partitionCount: number;
  readonly format: ExampleFormatName;
  /** Absent for plain JSON. */
  readonly schemaId: number | undefined;
}

export interface ExampleMessage {
  readonly topic: string;
  readonly partition: number;
  readonly value: Buffer;
  readonly timestampMs: number;
}

/** Resolves once the message is queued, which takes a while if the queue is full. */
export type Send = (message: ExampleMessage) => Promise<void>;

export interface FeedClock {
  nowMs(): number;
  /** Ends early, without an error, if the signal is aborted. */
  sleep(durationMs: number, signal: AbortSignal): Promise<void>;
}

const WALL_CLOCK: FeedClock = {
  nowMs: () => Date.now(),
  sleep: (durationMs, signal) => sleep(durationMs, undefined, { signal }).catch(() => undefined),
};

/** Further behind than this, as after a laptop's sleep, the schedule starts anew rather than catching up. */
const MAX_CATCH_UP_MS = 60_000;
/** A feed that is behind still lets signals and delivery reports through this often. */
const MAX_BUSY_MS = 10;
const MAX_SLEEP_MS = 1000;
const WAVE_PERIOD_S = 60;

/** Between 0 and 1: a slow wave with noise, so that a plot of the statistics has something to show. */
function sampleOf(timeS: number, phase: number): number {
  return 0.5 + 0.3 * Math.sin((2 * Math.PI * timeS) / WAVE_PERIOD_S + phase) + 0.4 * (Math.random() - 0.5);
}

/** A meter that gains about 2 a second and restarts each minute, a wind from around north, and waves. */
function valueOf(name: string, timeS: number, phase: number): number {
  if (name === COUNTER_FIELD) return 2 * (timeS % WAVE_PERIOD_S);
  return name === ANGLE_FIELD ? (330 + 60 * sampleOf(timeS, phase)) % 360 : sampleOf(timeS, phase);
}

/**
 * Sends each target a message at every tick, and gives the number of ticks. Tick n is due, and stamped, n periods
 * after the first, however long sending takes. So nothing drifts, and each whole window holds the same count.
 */
export async function feedExample(
  example: Pick<ExampleSettings, 'fieldCount' | 'frequencyHz' | 'maxMessages' | 'hasSignals'>,
  targets: readonly ExampleTarget[],
  send: Send,
  signal: AbortSignal,
  clock = WALL_CLOCK,
): Promise<number> {
  const names = exampleFieldNames(example.fieldCount, example.hasSignals);
  const tickLimit = example.maxMessages < 1 ? Infinity : example.maxMessages;
  let startMs = clock.nowMs();
  let restedAtMs = startMs;
  let tick = 0;
  while (tick < tickLimit && !signal.aborted) {
    const nowMs = clock.nowMs();
    const timestampMs = startMs + Math.floor((tick * 1000) / example.frequencyHz);
    if (nowMs - timestampMs > MAX_CATCH_UP_MS) {
      startMs += nowMs - timestampMs;
    } else if (timestampMs > nowMs || nowMs - restedAtMs > MAX_BUSY_MS) {
      await clock.sleep(Math.min(Math.max(0, timestampMs - nowMs), MAX_SLEEP_MS), signal);
      restedAtMs = clock.nowMs();
    } else {
      const timeS = timestampMs / 1000;
      for (const [index, { topic, partitionCount, format, schemaId }] of targets.entries()) {
        const values = names.map((name, field) => (field === 0 ? timeS : valueOf(name, timeS, index + field)));
        const body = EXAMPLE_FORMATS[format].bodyOf(names, values);
        const value = schemaId === undefined ? body : framed(schemaId, body);
        await send({ topic, partition: tick % partitionCount, value, timestampMs });
      }
      tick++;
    }
  }
  return tick;
}
