import { once } from 'node:events';
import { createServer } from 'node:net';
import {
  EMBEDDED_FEED_PROPERTIES,
  EMBEDDED_PARTITION_COUNT,
  EmbeddedBroker,
} from '../../adapters/example/embedded-broker';
import { ExampleWriter } from '../../adapters/example/example-writer';
import { openReader } from '../../adapters/kafka/reader/open-reader';
import { EmbeddedRegistry } from '../../example/embedded-registry';
import { feedExample } from '../../example/example-feed';
import { withSignals } from '../../example/example-signals';
import { createExampleTopics, exampleTopicNames, registerExampleSchemas } from '../../example/example-topics';
import { demoOutputs, demoSettings, retrying, runTogether } from '../../services/demo';
import { followRows } from '../../services/tail';
import type { Settings } from '../../settings/settings';
import type { Command, Invocation } from '../command';
import { exampleFormatOf, FORMAT_OPTION } from '../example-format';
import { DemoDisplay } from '../render/demo-display';
import { warningLog, Wiring } from '../wiring';
import { runWorker } from './worker';

export const demoCommand: Command = {
  summary: 'Run a worker on the example, with an embedded broker and registries, and show its rows.',
  options: { format: FORMAT_OPTION, signals: { type: 'boolean', help: 'Add a counter and an angle, and show those.' } },
  async run(invocation) {
    const { options, print, own } = invocation;
    const given = options.signals ? withSignals(invocation.settings) : invocation.settings;
    const topics = demoOutputs(exampleTopicNames(given.example), given);
    const log = warningLog(given);
    const broker = await EmbeddedBroker.start(log);
    own({ close: () => broker.stop() });
    const partitionCount = EMBEDDED_PARTITION_COUNT;
    const settings = demoSettings(given, {
      kafka: broker.kafka,
      partitionCount,
      sourceRegistryUrl: await startRegistry(invocation),
      internalRegistryUrl: await startRegistry(invocation),
      httpPort: (await isFree(given.httpHost, given.httpPort)) ? given.httpPort : 0,
    });
    const format = exampleFormatOf(options.format, settings);
    print(introductionOf(settings));

    const wiring = new Wiring({ settings, own });
    const [sourceRegistry, registry] = (['source', 'internal'] as const).map((name) =>
      retrying(wiring.registry(name), wiring.clock, invocation.signal, log),
    );
    const cluster = own(broker.openCluster(log));
    const schemaIds = await registerExampleSchemas(settings.example, format, sourceRegistry);
    // The mock broker makes topics at once, so an early Ctrl-C need not cut this short.
    await createExampleTopics(settings.example, cluster, new AbortController().signal);
    const targets = exampleTopicNames(settings.example).map((topic) => ({
      topic,
      format,
      schemaId: schemaIds.get(topic),
      partitionCount,
    }));
    const writer = own(await ExampleWriter.open({ ...settings.kafka, properties: EMBEDDED_FEED_PROPERTIES }, log));
    const reader = own(await openReader(settings.reader, settings.kafka, `${settings.groupId}-demo-display`, log));

    const display = new DemoDisplay(print, options.signals ? 2 : 1);
    const logTo = { write: (line: string) => showLogLine(line, settings) };
    const kafka = { clock: wiring.clock, cluster, reader, log };
    await runTogether(invocation.signal, [
      (signal) => feedExample(settings.example, targets, writer.send, signal),
      (signal) => runWorker({ ...invocation, settings, signal }, { cluster, logTo, onListening: display.showPage }),
      (signal) =>
        followRows(kafka, { topics, from: 'beginning', stopsAtEnd: false, registry, signal, onRow: display.showRow }),
    ]);
    print('\nStopped. The demo kept nothing on disk.');
  },
};

async function startRegistry({ own }: Invocation): Promise<string> {
  const registry = await EmbeddedRegistry.start();
  own({ close: () => registry.stop() });
  return registry.url;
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
