import { parseArgs } from 'node:util';
import { messageOf } from '../../src/core/fault';
import { call } from '../../test/support/kafka-client';
import { KafkaServers } from '../../test/support/kafka-cluster';
import { Rig } from '../../test/support/rig';
import { runScript } from '../../test/support/script';
import { measureCounters } from './counters';
import { LOADS } from './loads';
import { measureMemory } from './memory';
import { measureRecovery } from './recovery';

const USAGE = `Usage: npm run bench:state -- [--only TEXT]

Measures peak memory under a cap, the time from a kill to the next row, and the cost of counters, with one broker on 127.0.0.1.
--only picks the runs whose names hold the text, such as recovery, counters or groups. It needs Linux, and takes about ten minutes.`;

const RECORD_COUNTS = [1_000_000, 10_000_000];

function print(...cells: string[]): void {
  console.log(`| ${cells.join(' | ')} |`);
}

runScript(USAGE, async (defer) => {
  const { only = '' } = parseArgs({ options: { only: { type: 'string' } } }).values;
  const servers = await KafkaServers.start();
  defer(() => servers.stop());
  let rig: Rig | undefined;
  defer(async () => rig?.stop());
  let failures = 0;
  const run = async (measure: (rig: Rig) => Promise<string[][]>): Promise<void> => {
    const current = (rig = await Rig.start({ bootstrap: servers.bootstrap }));
    try {
      for (const cells of await measure(current)) print(...cells);
    } catch (error) {
      failures++;
      console.log(`${messageOf(error)}\n${current.processes.at(-1)?.digest(5)}`);
    }
    await Promise.all(current.processes.map((child) => child.kill()));
    const topics = await call<string[]>((done) => current.kafka.admin.listTopics({ timeout: 30_000 }, done));
    const own = topics.filter((topic) => topic.includes(current.prefix));
    if (own.length < 100) for (const topic of own) await current.kafka.deleteTopic(topic);
    rig = undefined;
    await current.stop();
  };

  if ('recovery'.includes(only)) {
    print('Records in the window', 'Rebuilt from', 'Kill to row', 'Takeover to row');
    for (const hasSnapshots of [true, false]) {
      for (const count of RECORD_COUNTS) {
        await run(async (current) => [
          [
            count.toLocaleString('en'),
            hasSnapshots ? 'The snapshot' : 'The source',
            ...(await measureRecovery(current, count, hasSnapshots)).map((seconds) => `${seconds.toFixed(1)} s`),
          ],
        ]);
      }
    }
  }
  if ('counters'.includes(only)) {
    print('100,000 meters with', 'Messages per CPU second', 'Ratio', 'Peak memory');
    await run(measureCounters);
  }
  const loads = LOADS.filter(({ name }) => `memory ${name}`.includes(only));
  if (loads.length > 0) print('Input', 'Outcome', 'Peak memory', 'Bound', 'Slowest /healthz');
  for (const load of loads) await run(async (current) => [await measureMemory(current, load)]);
  if (failures > 0) throw new Error(`${failures} runs failed.`);
});
