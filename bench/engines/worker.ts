import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { MANIFEST, PROJECT_FOLDER } from '../paths';
import { PAYLOADS } from '../traffic/payloads';
import { isKeyed } from '../traffic/source';
import { isOfCounters, WINDOW_EXPIRES_MS } from '../workloads';
import type { Engine, Job, Launch } from './engine';

const NO_SIMD = '--import=data:text/javascript,WebAssembly.validate=()=>false';

/** The built product. Every setting that the workload doesn't need keeps its default. */
export function workerEngine(
  reader: 'batch' | 'librdkafka',
  folder = PROJECT_FOLDER,
  nodeFlags: string[] = [],
): Engine {
  const main = resolve(folder, 'dist', 'cli', 'main.js');
  return {
    name: reader,
    label: reader === 'batch' ? 'kafkaaggregator' : `kafkaaggregator, \`${reader}\` reader`,
    kind: 'worker',
    prepare(): string {
      if (!existsSync(main)) throw new Error(`${main} is not built; run npm run setup there`);
      return `kafkaaggregator ${MANIFEST.version}`;
    },
    launch: (job): Launch => ({
      command: process.execPath,
      args: [...job.nodeFlags, ...nodeFlags, main, 'worker'],
      env: { ...settingsOf(job), READER: reader, ...job.workerEnv },
    }),
  };
}

/** They show what a change or a technique costs, and run only when they are named. */
export const VARIANTS: readonly Engine[] = [
  {
    ...workerEngine('batch', process.env.BASELINE ?? 'BASELINE'),
    name: 'baseline',
    label: 'The checkout in `BASELINE`',
  },
  { ...workerEngine('batch', PROJECT_FOLDER, [NO_SIMD]), name: 'no-simd', label: 'kafkaaggregator without SIMD' },
];

function settingsOf(job: Job): Record<string, string> {
  const { workload } = job;
  return {
    KAFKA_BROKER_URL: job.broker,
    SCHEMA_REGISTRY_URL: job.sourceRegistryUrl,
    INTERNAL_SCHEMA_REGISTRY_URL: job.internalRegistryUrl,
    GROUP_ID: job.id,
    HTTP_PORT: String(job.httpPort),
    TOPIC_REGEX: `^${job.source.prefix}-[0-9]+$`,
    TOPIC_RENAME_FORMAT: `{source_topic_name}-${job.id}`,
    ...(!isOfCounters(workload) && { OPERATIONS: workload.operations.join() }),
    WINDOW_SIZE: `${workload.windowMs}ms`,
    WINDOW_EXPIRES: `${WINDOW_EXPIRES_MS}ms`,
    COMMIT_INTERVAL: `${job.commitIntervalMs}ms`,
    ...(isKeyed(workload.shape) && { GROUP_BY: '$key' }),
    ...PAYLOADS[workload.shape.payload].workerSettings,
    // The first writes to so many partitions hold the feed up for longer than the default.
    ...(workload.needsSecondBroker && { IDLE_TIMEOUT: '2m' }),
    ...(workload.isSketched && { QUANTILE_METHOD: 'sketch' }),
  };
}
