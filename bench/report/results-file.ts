import { appendFileSync, readFileSync } from 'node:fs';
import { availableParallelism, cpus, release, totalmem, type } from 'node:os';
import { KAFKA_VERSION } from '../../test/support/kafka-jars';
import { jdks } from '../engines/jdks';
import type { Result } from '../measure/result';

/** The first line that a run appends. Every further line is a result. */
export interface Setting {
  readonly startedAt: string;
  readonly command: string;
  readonly hardware: string;
  readonly versions: readonly string[];
}

export interface Recorded {
  readonly settings: readonly Setting[];
  readonly results: readonly Result[];
}

export function settingOf(args: readonly string[], engineVersions: readonly string[]): Setting {
  const java = jdks()
    .map(({ version }) => version)
    .join(' and ');
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  const platform = [`Kafka ${KAFKA_VERSION}`, `Java ${java}`, `Node ${process.versions.node}`];
  return {
    startedAt: new Date().toISOString(),
    command: ['npm run bench', ...(args.length > 0 ? ['--', ...args] : [])].join(' '),
    hardware: `${availableParallelism()} cores of ${cpus()[0].model.trim()}, ${memory}, ${type()} ${release().split('-')[0]}`,
    versions: [...new Set([...platform, ...engineVersions])],
  };
}

export function append(path: string, line: Setting | Result): void {
  appendFileSync(path, `${JSON.stringify(line)}\n`);
}

export function readResults(paths: readonly string[]): Recorded {
  const lines = paths.flatMap((path) => readFileSync(path, 'utf8').split('\n')).filter((line) => line.trim() !== '');
  const entries = lines.map((line) => JSON.parse(line) as Setting | Result);
  return {
    settings: entries.filter((entry) => 'hardware' in entry),
    results: entries.filter((entry) => 'trial' in entry),
  };
}
