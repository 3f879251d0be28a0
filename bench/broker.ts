import { spawn } from 'node:child_process';
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { KafkaServers } from '../test/support/kafka-cluster';
import { isRunning } from '../test/support/processes';
import { runScript } from '../test/support/script';
import { until } from '../test/support/until';
import { CACHE_FOLDER, TS_NODE } from './paths';
import { BrokerClient } from './traffic/broker-client';

/** Holds the kept broker's address. The broker lives for as long as this file exists. */
const KEPT_FILE = join(CACHE_FOLDER, 'kept-broker');
const KEPT_FOR_MS = 2 * 3_600_000;

export function startBroker(): Promise<KafkaServers> {
  return KafkaServers.start({
    jvmFlags: ['-Xms1g', '-Xmx2g', '-XX:+UseParallelGC'],
    properties: {
      // Deleted topics leave the disk at once, and not a minute later in the middle of another engine's intervals.
      'log.segment.delete.delay.ms': '500',
      // A backlog has fixed times, years old, so that every run reads the same bytes.
      'log.retention.ms': '-1',
      // The harness gives every topic its partitions, and no engine may be quicker.
      'auto.create.topics.enable': 'false',
    },
  });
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
export async function keptBroker(): Promise<string> {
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

export function stopKeptBroker(): void {
  rmSync(KEPT_FILE, { force: true });
}

if (require.main === module) {
  runScript('Keeps a broker for npm run bench -- --keep.', async (defer) => {
    const servers = await startBroker();
    defer(async () => {
      if (keptAddress() === servers.bootstrap) stopKeptBroker();
      await servers.stop();
    });
    writeFileSync(KEPT_FILE, servers.bootstrap);
    await until(() => keptAddress() !== servers.bootstrap, 'the end', KEPT_FOR_MS);
  });
}
