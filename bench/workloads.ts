import { READINGS_PER_MESSAGE } from './traffic/meters';
import type { PayloadName } from './traffic/payloads';
import { turnsOf } from './traffic/turns';

/** What the source topics hold. A series is a topic, or one key of a topic. */
export interface Shape {
  readonly name: string;
  readonly payload: PayloadName;
  readonly topics: number;
  readonly partitions: number;
  /** Of each topic: 1, or a multiple of `partitions`. */
  readonly groups: number;
  /** The first group of each partition sends this many times as often as the last. */
  readonly heaviest?: number;
  readonly compression?: 'lz4' | 'zstd';
  /** Absent: about 64 KB. */
  readonly recordsPerBatch?: number;
  /** Between two messages of a series, or of the lightest one. */
  readonly periodMs: number;
  /** Samples in all topics together, at scale 1. Absent: the traffic is live. */
  readonly backlog?: number;
  /** The backlog has one meaningful size, which `--scale` leaves alone. */
  readonly isFixed?: boolean;
  /** Live traffic cycles through batches of one to this many records. */
  readonly largestLiveBatch?: number;
  /** Live topics' clocks lag by up to this much, so that they don't all send at once. */
  readonly liveSpreadMs?: number;
}

export interface Workload {
  readonly name: string;
  readonly shape: Shape;
  readonly windowMs: number;
  readonly operations: readonly string[];
  readonly isSketched?: boolean;
  /** The worker creates the output topics, with its default settings. */
  readonly createsOutputs?: boolean;
  /** A broker keeps a file open for each partition, and a process may often have only 20,000. */
  readonly needsSecondBroker?: boolean;
}

export const WINDOW_EXPIRES_MS = 1000;
const HOUR_MS = 3_600_000;
const SEVEN = ['min', 'q1', 'mean', 'median', 'stdev', 'q3', 'max'];
const NO_QUANTILES = ['min', 'mean', 'stdev', 'max'];

const OF_COUNTERS = ['increase', 'rate', 'resets'];

const example = { payload: 'narrow', topics: 10, partitions: 1, groups: 1, periodMs: 10 } as const;
const narrow: Shape = { ...example, name: 'narrow', backlog: 40e6 };
const wide: Shape = { ...example, name: 'wide', payload: 'wide', topics: 4, periodMs: 20, backlog: 1e6 };
const keyed = { ...example, topics: 1, partitions: 4, periodMs: 1000 };
const groups: Shape = { ...keyed, name: 'groups', groups: 10_000, backlog: 10e6 };
const fewGroups: Shape = { ...keyed, name: 'few-groups', groups: 1000, backlog: 6e6 };
const live: Shape = { ...example, name: 'live', topics: 40, largestLiveBatch: 5 };
const spread: Shape = { ...example, name: 'spread', partitions: 4, backlog: 12e6 };
const manyTopics: Shape = { ...spread, name: 'many-topics', topics: 100 };
const slow: Shape = { ...spread, name: 'slow', periodMs: 100 };
const hour: Shape = { ...wide, name: 'hour', topics: 1, backlog: 50 * 3720, isFixed: true };
const idle: Shape = { ...spread, name: 'idle', backlog: 5000, isFixed: true };
const fleet: Shape = { ...example, name: 'fleet', topics: 3000, periodMs: 1000, liveSpreadMs: 1000 };
const largeFleet: Shape = { ...fleet, name: 'large-fleet', topics: 10_000 };

const real = { ...example, compression: 'lz4', recordsPerBatch: 200 } as const;
const observatory: Shape = { ...real, name: 'observatory', payload: 'observatory', groups: 2, backlog: 20e6 };
const protobuf: Shape = { ...observatory, name: 'protobuf', payload: 'protobuf', backlog: 12e6 };
const json: Shape = { ...observatory, name: 'json', payload: 'json', compression: 'zstd', backlog: 8e6 };
const smallBatches: Shape = {
  ...json,
  name: 'small-batches',
  payload: 'observatory',
  recordsPerBatch: 5,
  backlog: 4e6,
};
const devices = { ...real, ...keyed, backlog: 10e6 };
const uneven: Shape = { ...devices, name: 'uneven', payload: 'gauges', groups: 1000, heaviest: 200 };
const counters: Shape = { ...devices, name: 'counters', payload: 'counters', groups: 10_000 };
const gateways = { ...real, groups: READINGS_PER_MESSAGE };
const exploded: Shape = { ...gateways, name: 'exploded', payload: 'exploded', recordsPerBatch: 50, backlog: 40e6 };
const unexploded: Shape = { ...gateways, name: 'unexploded', payload: 'unexploded', backlog: 16e6 };

export const WORKLOADS: readonly Workload[] = [
  { name: 'observatory', shape: observatory, windowMs: 1000, operations: SEVEN },
  { name: 'json', shape: json, windowMs: 1000, operations: SEVEN },
  { name: 'protobuf', shape: protobuf, windowMs: 1000, operations: SEVEN },
  { name: 'small-batches', shape: smallBatches, windowMs: 1000, operations: SEVEN },
  { name: 'uneven', shape: uneven, windowMs: 10_000, operations: SEVEN },
  { name: 'counters', shape: counters, windowMs: 10_000, operations: OF_COUNTERS },
  { name: 'exploded', shape: exploded, windowMs: 1000, operations: SEVEN },
  { name: 'unexploded', shape: unexploded, windowMs: 1000, operations: SEVEN },
  { name: 'narrow', shape: narrow, windowMs: 1000, operations: SEVEN },
  { name: 'narrow-no-quantiles', shape: narrow, windowMs: 1000, operations: NO_QUANTILES },
  { name: 'wide', shape: wide, windowMs: 1000, operations: SEVEN },
  { name: 'groups', shape: groups, windowMs: 10_000, operations: SEVEN },
  { name: 'few-groups', shape: fewGroups, windowMs: 10_000, operations: SEVEN },
  { name: 'live', shape: live, windowMs: 250, operations: SEVEN },
  { name: 'spread', shape: spread, windowMs: 1000, operations: SEVEN },
  { name: 'full-windows', shape: spread, windowMs: 10_000, operations: SEVEN },
  { name: 'long-windows', shape: slow, windowMs: 10_000, operations: SEVEN },
  { name: 'many-topics', shape: manyTopics, windowMs: 1000, operations: SEVEN },
  { name: 'hour-sketch', shape: hour, windowMs: HOUR_MS, operations: SEVEN, isSketched: true },
  { name: 'hour-no-quantiles', shape: hour, windowMs: HOUR_MS, operations: NO_QUANTILES },
  { name: 'hour-exact', shape: hour, windowMs: HOUR_MS, operations: SEVEN },
  { name: 'idle', shape: idle, windowMs: 1000, operations: SEVEN },
  { name: 'fleet', shape: fleet, windowMs: 1000, operations: SEVEN, createsOutputs: true },
  { name: 'large-fleet', shape: largeFleet, windowMs: 10_000, operations: SEVEN, needsSecondBroker: true },
];

export function workloadNamed(name: string): Workload {
  const workload = WORKLOADS.find((candidate) => candidate.name === name);
  if (!workload) throw new Error(`There is no workload "${name}".`);
  return workload;
}

/** On average, where groups are of uneven weight. */
export function messagesPerRow({ shape, windowMs }: Workload): number {
  return ((windowMs / shape.periodMs) * turnsOf(shape).groups.length) / shape.groups;
}

/** Thousands of live topics. */
export function isFleet({ shape }: Workload): boolean {
  return shape.liveSpreadMs !== undefined;
}

export function isOfCounters({ operations }: Workload): boolean {
  return operations.includes('increase');
}

/** Scales a backlog's length, or the number of live topics. */
export function scaled(shape: Shape, scale: number): Shape {
  if (shape.isFixed) return shape;
  if (shape.backlog === undefined) return { ...shape, topics: Math.ceil(shape.topics * scale) };
  const perTenSeconds = (shape.topics * turnsOf(shape).groups.length * 10_000) / shape.periodMs;
  return { ...shape, backlog: Math.ceil((shape.backlog * scale) / perTenSeconds) * perTenSeconds };
}
