import { PAGES } from './manual';
import { type Rig, until } from './rig';
import type { Environment } from './product-process';

/** The block of the manual that follows `<!-- recipe: NAME -->`, pointed at the rig's servers and topics. */
export function recipe(name: string, rig: Rig): string {
  const text = PAGES.map((page) => page.text.split(`<!-- recipe: ${name} -->`)[1]).find(Boolean);
  const block = text && /^```\w+\n([^]*?)^```/m.exec(text)?.[1];
  if (!block) throw new Error(`The manual has no recipe "${name}".`);
  return block
    .replaceAll('kafka:9092', rig.kafka.bootstrap)
    .replaceAll('http://internal-registry:8081', rig.internalRegistry.url)
    .replace(/pump-aggregated|(clickhouse|telegraf)-pump|\.\*-aggregated/g, `${rig.prefix}-in-$&`);
}

/** The recipes show the pump, and say to do the same for the tank. */
export const forTank = (text: string) => text.replaceAll('pump', 'tank').replaceAll('flow', 'level');

const MESSAGES = {
  pump: [
    [10, { site: 'hill', flow: 1, temps: [1, null], mode: 'idle' }],
    [20, { site: 'hill', flow: 2.2, temps: [3], mode: 'run' }],
    [30, { site: 'Ørje "2"', flow: 7 }],
    [70, { site: 'hill', flow: null }],
    [130, { site: 'hill', flow: 0 }],
  ],
  tank: [
    [5, { site: 'hill', level: 10 }],
    [35, { site: 'Ørje "2"', level: 30 }],
    [80, { site: 'hill', level: 20 }],
    [130, { site: 'hill', level: 0 }],
  ],
} as const;

/** What the join of the two outputs gives. `minute` counts from the rig's origin. */
export const JOINED = [
  { minute: 0, site: 'hill', mean_flow: 1.6, mean_level: 10 },
  { minute: 1, site: 'hill', mean_flow: null, mean_level: 20 },
  { minute: 0, site: 'Ørje "2"', mean_flow: 7, mean_level: 30 },
];

/** Has a worker write three rows each for the pump and the tank. */
export async function writePumpAndTank(rig: Rig, settings: string, environment: Environment = {}): Promise<void> {
  for (const [name, messages] of Object.entries(MESSAGES)) {
    const topic = `${rig.prefix}-in-${name}`;
    await rig.kafka.createTopic(topic, 1);
    for (const [seconds, value] of messages) {
      rig.producer.send(topic, 0, Buffer.from(JSON.stringify(value)), undefined, rig.originMs + 1000 * seconds);
    }
  }
  const worker = await rig.worker({ CONFIG_FILE: rig.file('settings.yaml', settings), ...environment });
  for (const name of Object.keys(MESSAGES)) {
    const output = `${rig.prefix}-in-${name}-aggregated`;
    await until(async () => (await rig.kafka.messages(output)).length === 3, `the rows of ${output}`);
  }
  await worker.stop();
}

/** Adds a copy of an output's first row, in a transaction that is then aborted. */
export async function addAbortedRow(rig: Rig, output: string, change = (value: Buffer) => value): Promise<void> {
  const [{ partition, value, timestamp = 0 }] = await rig.kafka.messages(output);
  const producer = await rig.newProducer({ 'transactional.id': `${rig.prefix}-aborted` });
  await producer.begin();
  producer.send(output, partition, change(value as Buffer), undefined, timestamp);
  await producer.flush();
  await producer.end('abort');
}
