import { once } from 'node:events';
import { createServer } from 'node:net';
import {
  EMBEDDED_FEED_PROPERTIES,
  EMBEDDED_PARTITION_COUNT,
  EmbeddedBroker,
} from '../../adapters/example/embedded-broker';
import { ExampleWriter } from '../../adapters/example/example-writer';
import { openReader } from '../../adapters/kafka/reader/open-reader';
import { RegistryClient } from '../../adapters/registry/registry-client';
import { systemClock } from '../../adapters/system-clock';
import { EmbeddedRegistry } from '../../example/embedded-registry';
import { feedExample } from '../../example/example-feed';
import { createExampleTopics, exampleTopicNames, registerExampleSchemas } from '../../example/example-topics';
import { planTopics } from '../../plan/topic-plans';
import type { RegistrySettings, Settings } from '../../settings/settings';
import { UsageError, type Command, type Invocation } from '../command';
import { DemoDisplay } from '../render/demo-display';
import { followRows } from '../../services/row-follower';
import { warningLog } from '../wiring/wiring';
import { runWorker } from './worker';

type Defer = (release: () => Promise<void> | void) => void;

export const demoCommand: Command = {
  summary: 'Run a worker on the example, with an embedded broker and registries, and show its rows.',

  async run(invocation) {
    const releases: Parameters<Defer>[0][] = [];
    try {
      await runDemo(invocation, (release) => releases.unshift(release));
    } finally {
      for (const release of releases) await release();
    }
    invocation.print('\nStopped. The demo kept nothing on disk.');
  },
};

async function runDemo({ settings: given, signal, print }: Invocation, defer: Defer): Promise<void> {
  const outputs = outputTopicsOf(given);
  const log = warningLog(given);
  const broker = await EmbeddedBroker.start(log);
  defer(() => broker.stop());
  const settings: Settings = {
    ...given,
    kafka: broker.kafka,
    sourceRegistry: await startRegistry(given.sourceRegistry, defer),
    internalRegistry: await startRegistry(given.internalRegistry, defer),
    // The mock broker's transactions isolate nothing, and their markers fail the readers' CRC check.
    processingGuarantee: 'at_least_once',
    shards: EMBEDDED_PARTITION_COUNT,
    rules: given.rules.map((rule) => ({ ...rule, topicPartitions: EMBEDDED_PARTITION_COUNT })),
    httpPort: (await isFree(given.httpHost, given.httpPort)) ? given.httpPort : 0,
    example: { ...given.example, maxMessages: 0 },
  };
  print(introductionOf(settings));

  const [source, internal] = [settings.sourceRegistry, settings.internalRegistry].map((r) => new RegistryClient(r));
  defer(() => [source, internal].forEach((client) => client.close()));
  const cluster = broker.openCluster(log);
  defer(() => cluster.close());
  const schemaIds = await registerExampleSchemas(settings.example, source);
  // The mock broker makes topics at once, so an early Ctrl-C need not cut this short.
  await createExampleTopics(settings.example, cluster, new AbortController().signal);
  const targets = [...schemaIds].map(([topic, id]) => ({
    topic,
    schemaId: id,
    partitionCount: EMBEDDED_PARTITION_COUNT,
  }));
  const writer = await ExampleWriter.open({ ...settings.kafka, properties: EMBEDDED_FEED_PROPERTIES }, log);
  defer(() => writer.close());
  const reader = await openReader(settings.reader, settings.kafka, `${settings.groupId}-demo-display`, log);
  defer(() => reader.close());

  const display = new DemoDisplay(print);
  await together(signal, [
    (signal) => feedExample(settings.example, targets, writer.send, signal),
    (signal) =>
      runWorker(settings, {
        signal,
        cluster,
        logTo: { write: (line) => showLogLine(line, settings) },
        onListening: (url) => display.showPage(url),
      }),
    (signal) =>
      followRows(
        { clock: systemClock, cluster, reader, log },
        {
          topics: outputs,
          from: 'beginning',
          stopsAtEnd: false,
          registry: internal,
          signal,
          onRow: (topic, row) => display.showRow(topic, row),
        },
      ),
  ]);
}

/** When one task ends, the others are stopped and waited for. The first failure is passed on. */
async function together(signal: AbortSignal, tasks: ((signal: AbortSignal) => Promise<unknown>)[]): Promise<void> {
  const oneEnded = new AbortController();
  const shared = AbortSignal.any([signal, oneEnded.signal]);
  const running = tasks.map((task) => task(shared).finally(() => oneEnded.abort()));
  await Promise.all(running).finally(() => Promise.allSettled(running));
}

function outputTopicsOf({ example, rules }: Settings): string[] {
  const topics = exampleTopicNames(example);
  const plans = [...planTopics(topics, rules, []).values()];
  const fault = plans.find((plan) => plan.fault)?.fault;
  if (fault) throw new UsageError(fault.message);
  if (plans.length > 0) return plans.flatMap((plan) => plan.outputs.map((output) => output.outputTopic));
  throw new UsageError(
    `The settings select none of the demo's topics, such as ${topics[0]}. ` +
      `Add --topic-regex '^${example.topicPrefix}-', or change excluded_topics or rules.`,
  );
}

/** The user's credentials are for the user's own registry, and are not passed on. */
async function startRegistry(given: RegistrySettings, defer: Defer): Promise<RegistrySettings> {
  const registry = await EmbeddedRegistry.start();
  defer(() => registry.stop());
  return { ...given, url: registry.url, auth: undefined };
}

async function isFree(host: string, port: number): Promise<boolean> {
  const server = createServer((socket) => socket.destroy());
  try {
    await once(server.listen(port, host), 'listening');
  } catch {
    return false;
  }
  await once(server.close(), 'close');
  return true;
}

function introductionOf({ example, kafka, sourceRegistry, internalRegistry }: Settings): string {
  const { topicCount, fieldCount, frequencyHz } = example;
  return [
    `kafkaaggregator demo: ${topicCount} topics of ${fieldCount} fields at ${frequencyHz} Hz, all in this process.`,
    '',
    `Embedded broker     ${kafka.brokers[0]}`,
    `Source registry     ${sourceRegistry.url}`,
    `Internal registry   ${internalRegistry.url}`,
  ].join('\n');
}

/** The worker's routine log would bury the rows, so it shows only at the levels debug and trace. */
function showLogLine(line: string, { logLevel }: Settings): void {
  const { level, topic, msg } = JSON.parse(line) as { level: string; topic?: string; msg?: string };
  if (logLevel === 'debug' || logLevel === 'trace') process.stderr.write(line);
  else if (level !== 'info') process.stderr.write(`${level}: ${topic ? `${topic}: ` : ''}${msg}\n`);
}
