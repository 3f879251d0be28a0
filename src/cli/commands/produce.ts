import { ExampleWriter } from '../../adapters/example/example-writer';
import { KafkaCluster } from '../../adapters/kafka/admin/cluster';
import { RegistryClient } from '../../adapters/registry/registry-client';
import { feedExample, type ExampleTarget } from '../../example/example-feed';
import { exampleTopicNames, registerExampleSchemas } from '../../example/example-topics';
import type { Settings } from '../../settings/settings';
import { UsageError, type Command } from '../command';
import { warningLog } from '../wiring/wiring';

type Format = 'avro' | 'json';

export const produceCommand: Command = {
  summary: 'Feed the example topics: --max-messages each (below 1: endless), at --frequency Hz.',
  options: { format: { type: 'string', placeholder: 'avro|json', help: 'How messages are written. Default: avro.' } },

  async run({ settings, options, signal, print }) {
    const format = formatOf(options.format);
    const targets = await findTargets(settings, format);
    const writer = await ExampleWriter.open(settings.kafka, warningLog(settings));
    try {
      const { frequencyHz, maxMessages } = settings.example;
      const amount = maxMessages < 1 ? 'until stopped' : `${maxMessages} messages each`;
      print(`Producing ${format} to ${targets.length} topics at ${frequencyHz} Hz, ${amount}.`);
      const ticks = await feedExample(settings.example, targets, writer.send, signal);
      await writer.flush(signal);
      print(`Sent ${ticks * targets.length} messages, ${ticks} to each topic.`);
    } finally {
      await writer.close();
    }
  },
};

function formatOf(option: string | boolean | undefined): Format {
  const format = String(option ?? 'avro')
    .trim()
    .toLowerCase();
  if (format === 'avro' || format === 'json') return format;
  throw new UsageError(`--format must be avro or json, not ${JSON.stringify(option)}.`);
}

async function findTargets(settings: Settings, format: Format): Promise<ExampleTarget[]> {
  const cluster = new KafkaCluster(settings.kafka, warningLog(settings));
  const registry = new RegistryClient(settings.sourceRegistry);
  try {
    const partitionCounts = await cluster.listTopics();
    const topics = exampleTopicNames(settings.example).map((topic) => {
      const partitionCount = partitionCounts.get(topic);
      if (partitionCount !== undefined) return { topic, partitionCount };
      throw new Error(
        `The topic ${topic} does not exist, or this Kafka user may not see it. ` +
          'Run "kafkaaggregator init-example" first, with the same NTOPICS and SOURCE_TOPIC_NAME_PREFIX.',
      );
    });
    const schemaIds = format === 'avro' ? await registerExampleSchemas(settings.example, registry) : undefined;
    return topics.map((each) => ({ ...each, schemaId: schemaIds?.get(each.topic) }));
  } finally {
    registry.close();
    await cluster.close();
  }
}
