import type { Engine } from './engine';
import { bareWalk, countingLoop } from './loops';
import { clickHouse, faust, flink, flinkSql, kafkaStreams } from './peers';
import { VARIANTS, workerEngine } from './worker';

export const PEERS: readonly Engine[] = [flink, kafkaStreams, flinkSql, clickHouse, faust];

export const ENGINES: readonly Engine[] = [
  workerEngine('batch'),
  workerEngine('librdkafka'),
  ...PEERS,
  countingLoop,
  bareWalk,
  ...VARIANTS,
];

export function engineNamed(name: string): Engine {
  const engine = ENGINES.find((candidate) => candidate.name === name);
  if (!engine) throw new Error(`There is no engine "${name}".`);
  return engine;
}
