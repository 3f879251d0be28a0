import { randomInt } from 'node:crypto';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { messageOf } from '../src/core/fault';
import { describeComparison, isFlawless } from '../test/support/expected-rows';
import { call } from '../test/support/kafka-client';
import { KafkaServers } from '../test/support/kafka-cluster';
import type { ProductProcess } from '../test/support/product-process';
import { Rig, until } from '../test/support/rig';
import { runScript, wholeNumber } from '../test/support/script';
import { randomFrom } from '../test/support/source-topic';
import { Load } from './chaos/load';
import { Saboteur } from './chaos/saboteur';
import { laneOf, planFaults } from './chaos/schedule';

const USAGE = `Usage: [READER=…] [WRITER=…] npm run chaos -- [--faults 100] [--seed N,random,…] [--runs N] [--timing]

Runs three brokers and three workers under load on 127.0.0.1, injects random faults, and checks every row.
The runs take the seeds in turn, share the brokers, and end at the first that fails. --timing also times a handover.`;

const WORKERS = 3;
const SESSION_TIMEOUT_SECONDS = 6;
const HANDOVER_TARGET_SECONDS = 5;
const startedAtMs = Date.now();

function say(line: string): void {
  console.log(`${((Date.now() - startedAtMs) / 1000).toFixed(1).padStart(6)} s  ${line}`);
}

/** From the signal until every steady topic has a committed row for a window that began after the worker was gone. */
async function timeTakeover(rig: Rig, load: Load, workers: ProductProcess[], how: 'stop' | 'kill'): Promise<number> {
  const secondsNow = (): number => (Date.now() - rig.originMs) / 1000;
  await rig.untilMembers(WORKERS);
  await rig.untilRowsFrom(load.steady, secondsNow());
  await sleep(1000);
  const tails = await Promise.all(load.steady.map(({ output }) => rig.kafka.follow(output, 1)));
  const signalledAtMs = Date.now();
  await workers[0][how]();
  const goneAtMs = Date.now();
  await until(() => tails.every((tail) => (tail.at(-1)?.timestamp ?? 0) >= goneAtMs), 'the others to take over');
  const seconds = (Date.now() - signalledAtMs) / 1000;
  workers[0] = await rig.worker();
  return seconds;
}

function timing(what: string, seconds: number, targetSeconds: number): string {
  return `${what}: ${seconds.toFixed(1)} s (target under ${targetSeconds} s: ${seconds < targetSeconds ? 'met' : 'MISSED'})`;
}

interface Plan {
  readonly seed: number;
  readonly faultCount: number;
  readonly isTimed: boolean;
}

async function wreak(rig: Rig, servers: KafkaServers, { seed, faultCount, isTimed }: Plan): Promise<void> {
  const load = await Load.start(rig, randomFrom(`load ${seed}`));
  rig.configure({ CONFIG_FILE: rig.file('chaos.json', load.config) });
  const workers = await Promise.all(Array.from({ length: WORKERS }, () => rig.worker()));

  if (isTimed) {
    say(timing('graceful handover', await timeTakeover(rig, load, workers, 'stop'), HANDOVER_TARGET_SECONDS));
    const targetSeconds = SESSION_TIMEOUT_SECONDS + HANDOVER_TARGET_SECONDS;
    say(timing('takeover after a kill', await timeTakeover(rig, load, workers, 'kill'), targetSeconds));
  }
  await rig.untilMembers(WORKERS);
  await rig.untilRowsFrom(load.steady, (Date.now() - rig.originMs) / 1000);

  const faults = planFaults(seed, faultCount);
  const saboteur = new Saboteur(rig, servers, workers, say);
  // An operator would be watching, which makes the workers ask Kafka about their group in the worst moments.
  const watching = setInterval(() => workers.forEach((worker) => void worker.get('/api/subscriptions')), 2000);
  await saboteur.run(faults).finally(() => clearInterval(watching));
  say('faults over: waiting for the last rows');
  await load.stop();
  const verdict = await load.judge();

  const kinds = [...new Set(faults.map(({ kind }) => kind))].sort();
  const workerFaults = faults.filter(({ kind }) => laneOf(kind) === 'worker').length;
  const longWaits = rig.processes
    .flatMap((child) => child.logRecords())
    .filter(({ code }) => code === 'waiting').length;
  say(`done

seed ${seed}, reader ${process.env.READER || 'auto'}, writer ${process.env.WRITER || 'auto'}
${faultCount} faults: ${kinds.map((kind) => `${faults.filter((fault) => fault.kind === kind).length} ${kind}`).join(', ')}
${saboteur.hitsOnWriters} of the ${workerFaults} worker faults hit a process that had written rows
${longWaits} waits of over 30 s were logged
${verdict.records} records (the load's producer stored ${verdict.storedTwice} twice), ${verdict.expected} rows expected: ${describeComparison(verdict)}`);
  if (!isFlawless(verdict)) throw new Error('The rows differ from the batch calculation.');
}

/** Each run has a group and topics of its own. It deletes them, so that the brokers restart as quickly in the next. */
async function runOnce(rig: Rig, servers: KafkaServers, plan: Plan): Promise<void> {
  try {
    await wreak(rig, servers, plan);
  } catch (error) {
    const file = join(mkdtempSync(join(tmpdir(), 'kafkaaggregator-chaos-')), 'workers.log');
    writeFileSync(file, rig.processes.map(({ pid, output }) => `--- pid ${pid}\n${output}`).join('\n'));
    const again = `The same faults again: --faults ${plan.faultCount} --seed ${plan.seed}`;
    throw new Error(`${messageOf(error)}\nThe workers' logs are in ${file}. ${again}`);
  }
  const topics = await call<string[]>((done) => rig.kafka.admin.listTopics({ timeout: 30_000 }, done));
  for (const topic of topics) if (topic.includes(rig.prefix)) await rig.kafka.deleteTopic(topic);
}

runScript(USAGE, async (defer) => {
  const { values } = parseArgs({
    options: {
      faults: { type: 'string', default: '100' },
      seed: { type: 'string', default: 'random' },
      runs: { type: 'string' },
      timing: { type: 'boolean', default: false },
    },
  });
  const faultCount = wholeNumber('faults', values.faults, 1, 1000);
  const seeds = values.seed
    .split(',')
    .map((text) => (text === 'random' ? undefined : wholeNumber('seed', text, 0, Number.MAX_SAFE_INTEGER)));
  const runs = values.runs === undefined ? seeds.length : wholeNumber('runs', values.runs, 1, 1000);
  say('starting three brokers');
  // Leaders also move back to a restarted broker within the run.
  const servers = await KafkaServers.start({
    brokers: 3,
    proxied: true,
    properties: { 'leader.imbalance.check.interval.seconds': '20' },
  });
  defer(() => servers.stop());
  const environment = {
    KAFKA_BROKER_URL: servers.proxiedBootstrap,
    SHARDS: 6,
    TOPIC_PARTITIONS: 1,
    SESSION_TIMEOUT: SESSION_TIMEOUT_SECONDS,
    IDLE_TIMEOUT: undefined,
    TOPIC_REGEX: undefined,
  };
  let rig: Rig | undefined;
  defer(async () => rig?.stop());
  const used: number[] = [];
  while (used.length < runs) {
    const seed = seeds[used.length % seeds.length] ?? randomInt(1e9);
    say(`run ${used.push(seed)} of ${runs}, seed ${seed}`);
    const current = (rig = await Rig.start({ bootstrap: servers.bootstrap, environment }));
    await runOnce(current, servers, { seed, faultCount, isTimed: values.timing });
    rig = undefined;
    await current.stop();
  }
  say(`clean runs in a row: ${runs}, with the seeds ${used.join(', ')}`);
});
