import { spawn } from 'node:child_process';
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { KafkaServers } from '../test/support/kafka-cluster';
import { isRunning } from '../test/support/processes';
import { runScript } from '../test/support/script';
import { until } from '../test/support/until';
import { childrenWith } from './measure/process-tree';
import { CACHE_FOLDER, TS_NODE } from './paths';
import { BrokerClient } from './traffic/broker-client';

/** Holds the kept broker's address. The broker lives for as long as this file exists. */
const KEPT_FILE = join(CACHE_FOLDER, 'kept-broker');
const KEPT_PID_FILE = `${KEPT_FILE}.pid`;
const BROKER_CLASS = 'kafka.Kafka';
const KEPT_FOR_MS = 2 * 3_600_000;

export interface Brokers {
  readonly addresses: readonly string[];
  readonly pids: readonly number[];
  stop(): Promise<void>;
}

export async function startBrokers(count = 1): Promise<Brokers> {
  const earlier = childrenWith(BROKER_CLASS);
  const servers = await KafkaServers.start({
    brokers: count,
    jvmFlags: ['-Xms1g', '-Xmx2g', '-XX:+UseParallelGC'],
    properties: {
      // Deleted topics leave the disk at once, and not a minute later in the middle of another engine's intervals.
      'log.segment.delete.delay.ms': '500',
      // A backlog has fixed times, years old, so that every run reads the same bytes.
      'log.retention.ms': '-1',
      // The harness gives every topic its partitions, and no engine may be quicker.
      'auto.create.topics.enable': 'false',
      // A broker that is busy creating thousands of partitions must not be taken for dead.
      'broker.session.timeout.ms': '60000',
      'default.replication.factor': '1',
      'offsets.topic.replication.factor': '1',
      'transaction.state.log.replication.factor': '1',
    },
  });
  const pids = childrenWith(BROKER_CLASS).filter((pid) => !earlier.includes(pid));
  return { addresses: servers.bootstrap.split(','), pids, stop: () => servers.stop() };
}

function keptAddress(): string {
  return existsSync(KEPT_FILE) ? readFileSync(KEPT_FILE, 'utf8') : '';
}

async function answers(address: string): Promise<boolean> {
  try {
    await (await BrokerClient.connect(address)).close();
    return true;
  } catch {
    return false;
  }
}

/** The address of a broker that outlives this process, in the care of another that runs this file. */
async function keptBrokerAddress(): Promise<string> {
  if (keptAddress() && (await answers(keptAddress()))) return keptAddress();
  stopKeptBroker();
  mkdirSync(CACHE_FOLDER, { recursive: true });
  const logPath = `${KEPT_FILE}.log`;
  const log = openSync(logPath, 'w');
  const keeper = spawn(process.execPath, [...TS_NODE, __filename], { detached: true, stdio: ['ignore', log, log] });
  closeSync(log);
  keeper.unref();
  await until(() => keptAddress() !== '' || !isRunning(keeper), 'the kept broker to start', 240_000);
  if (!keptAddress()) throw new Error(`The kept broker did not start:\n${readFileSync(logPath, 'utf8')}`);
  return keptAddress();
}

export async function keptBroker(): Promise<Brokers> {
  const addresses = [await keptBrokerAddress()];
  const pids = existsSync(KEPT_PID_FILE) ? [Number(readFileSync(KEPT_PID_FILE, 'utf8'))] : [];
  return { addresses, pids, stop: () => Promise.resolve() };
}

export function stopKeptBroker(): void {
  rmSync(KEPT_FILE, { force: true });
}

if (require.main === module) {
  runScript('Keeps a broker for npm run bench -- --keep.', async (defer) => {
    const servers = await startBrokers();
    const [address] = servers.addresses;
    defer(async () => {
      if (keptAddress() === address) stopKeptBroker();
      await servers.stop();
    });
    writeFileSync(KEPT_PID_FILE, String(servers.pids[0]));
    writeFileSync(KEPT_FILE, address);
    await until(() => keptAddress() !== address, 'the end', KEPT_FOR_MS);
  });
}
