import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ensurePythonClients } from '../../scripts/setup/clients';
import { CACHE_FOLDER, PROJECT_FOLDER } from '../paths';
import { PAYLOADS, type PayloadName } from '../traffic/payloads';
import { WINDOW_EXPIRES_MS } from '../workloads';
import type { Engine, Job, Launch } from './engine';
import { jdkOf, jdks } from './jdks';

const PEERS_FOLDER = join(PROJECT_FOLDER, 'bench', 'peers');
const BUILD_TIMEOUT_MS = 600_000;
const JVM_FLAGS = [
  ...['-Xmx2g', '-Xmn256m', '-XX:+UseParallelGC', '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn'],
  // Flink warns of a clash of its own metric names at every checkpoint.
  '-Dorg.slf4j.simpleLogger.log.org.apache.flink.metrics=error',
];

function run(command: string, args: readonly string[]): string {
  const { error, status, stdout, stderr } = spawnSync(command, args, { encoding: 'utf8', timeout: BUILD_TIMEOUT_MS });
  if (error) throw new Error(`${command} could not be run: ${error.message}`);
  if (status !== 0) throw new Error(`${command} failed: ${(stdout + stderr).trim().slice(-1500)}`);
  return stdout;
}

/** A folder of the cache, built again whenever one of its input files has changed. */
function built(name: string, inputs: readonly string[], build: (folder: string) => void): string {
  const folder = join(CACHE_FOLDER, name);
  const stamp = join(folder, 'built-from');
  const digest = inputs.reduce((hash, path) => hash.update(readFileSync(path)), createHash('sha256')).digest('hex');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === digest) return folder;
  console.error(`Building ${folder}`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  build(folder);
  writeFileSync(stamp, digest);
  return folder;
}

function peerSettings({ workload, source, ...job }: Job): Record<string, string> {
  return {
    BROKER: job.broker,
    SOURCE_REGISTRY: job.sourceRegistryUrl,
    INTERNAL_REGISTRY: job.internalRegistryUrl,
    APPLICATION_ID: job.id,
    TOPICS: source.topics.join(),
    PARTITIONS: String(source.shape.partitions),
    GROUPS: String(source.shape.groups),
    COMPRESSION: source.shape.compression ?? 'none',
    PAYLOAD: source.shape.payload,
    FIELDS: PAYLOADS[source.shape.payload].fieldNames.join(),
    OUTPUT_SUFFIX: `-${job.id}`,
    OUTPUT_SCHEMA_ID: String(job.outputSchemaId),
    OPERATIONS: workload.operations.join(),
    WINDOW_MS: String(workload.windowMs),
    GRACE_MS: String(WINDOW_EXPIRES_MS),
    COMMIT_MS: String(job.commitIntervalMs),
    THREADS: String(job.peerThreads),
  };
}

function jvmPeer(name: string, label: string, mainClass: string, artifacts: readonly string[]): Engine {
  const jars = join(CACHE_FOLDER, `${name}-jars`);
  const classPath = `${join(CACHE_FOLDER, `${name}-classes`)}:${join(jars, '*')}`;
  return {
    name,
    label,
    kind: 'peer',
    isJvm: true,
    prepare(): string {
      const pom = join(PEERS_FOLDER, name, 'pom.xml');
      built(`${name}-jars`, [pom], (folder) => {
        run('mvn', ['-B', '-q', '-f', pom, 'dependency:copy-dependencies', `-DoutputDirectory=${folder}`]);
      });
      const own = readdirSync(join(PEERS_FOLDER, name)).filter((file) => file.endsWith('.java'));
      const sources = own.map((file) => join(PEERS_FOLDER, name, file));
      const common = join(PEERS_FOLDER, 'jvm-common');
      const shared = readdirSync(common).map((file) => join(common, file));
      built(`${name}-classes`, [pom, ...sources, ...shared], (folder) => {
        run(join(jdks()[0].home, 'bin', 'javac'), [
          '-proc:none',
          '-sourcepath',
          common,
          '-cp',
          classPath,
          '-d',
          folder,
          ...sources,
        ]);
      });
      const named = new RegExp(`^(${artifacts.join('|')})-(\\d.*)\\.jar$`);
      const files = readdirSync(jars).filter((file) => named.test(file));
      return files.map((file) => file.replace(named, '$1 $2')).join(', ');
    },
    launch: (job): Launch => ({
      command: join(jdkOf(job.java).home, 'bin', 'java'),
      args: [...JVM_FLAGS, `-Djava.io.tmpdir=${job.folder}`, '-cp', classPath, mainClass],
      env: peerSettings(job),
    }),
  };
}

export const kafkaStreams = jvmPeer('kafka-streams', 'Kafka Streams', 'StreamsAggregator', ['kafka-streams']);
export const flink = jvmPeer('flink', 'Flink', 'FlinkAggregator', ['flink-runtime', 'flink-connector-kafka']);

/** `reasons` go beyond the job not having been written. */
function limitedTo(
  payloads: readonly PayloadName[],
  reasons: Partial<Record<PayloadName, string>> = {},
): Engine['whyNot'] {
  return ({ shape: { payload } }) =>
    payloads.includes(payload) ? undefined : (reasons[payload] ?? 'no job has been written for these messages');
}

export const flinkSql: Engine = {
  ...jvmPeer('flink-sql', 'Flink SQL', 'FlinkSqlAggregator', [
    'flink-table-runtime',
    'flink-sql-avro-confluent-registry',
  ]),
  allowances: { hasInclusiveQuartiles: true, hasRoughDeviation: true },
  whyNot: limitedTo(['observatory', 'json'], {
    protobuf: "its Protobuf format doesn't read Confluent's framing",
    wide: 'it has no statistics by array element',
    counters: "it has no function for a counter's increase",
  }),
};

export const clickHouse: Engine = {
  name: 'clickhouse',
  label: 'ClickHouse (at least once)',
  kind: 'peer',
  isAtLeastOnce: true,
  intervalFactor: 3,
  whyNot: limitedTo(['observatory', 'json', 'narrow', 'gauges'], {
    counters: "its `deltaSum` drops the step of a counter's reset, and carries nothing between windows",
  }),
  prepare: () => `ClickHouse ${run(ensurePythonClients(), ['-c', 'import chdb; print(chdb.engine_version)']).trim()}`,
  launch: (job): Launch => ({
    command: ensurePythonClients(),
    args: [join(PEERS_FOLDER, 'clickhouse', 'aggregator.py')],
    env: peerSettings(job),
  }),
};

const FAUST_PYTHON = join(CACHE_FOLDER, 'faust-venv', 'bin', 'python');

export const faust: Engine = {
  name: 'faust',
  label: 'faust-streaming',
  kind: 'peer',
  whyNot: limitedTo(['narrow', 'wide']),
  prepare(): string {
    const requirements = join(PEERS_FOLDER, 'faust', 'requirements.txt');
    built('faust-venv', [requirements], (folder) => {
      run('python3', ['-m', 'venv', folder]);
      run(FAUST_PYTHON, ['-m', 'pip', 'install', '--quiet', '--requirement', requirements]);
    });
    const pins = readFileSync(requirements, 'utf8').trim().replaceAll('==', ' ').split('\n');
    return `${pins.join(', ')} on ${run(FAUST_PYTHON, ['--version']).trim()}`;
  },
  launch: (job): Launch => ({
    command: FAUST_PYTHON,
    args: [join(PEERS_FOLDER, 'faust', 'aggregator.py'), '--loop', 'uvloop', 'worker', '--without-web', '-l', 'warn'],
    env: { ...peerSettings(job), OPENBLAS_NUM_THREADS: '1' },
  }),
};
