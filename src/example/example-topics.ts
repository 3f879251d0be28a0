import type { Cluster } from '../ports/cluster';
import type { SchemaStore } from '../ports/registry';
import type { ExampleSettings } from '../settings/settings';
import { EXAMPLE_FORMATS, type ExampleFormatName } from './example-formats';

export const [COUNTER_FIELD, ANGLE_FIELD] = ['kwh', 'wind'];

export function exampleTopicNames({ topicPrefix, topicCount }: ExampleSettings): string[] {
  return Array.from({ length: topicCount }, (_, index) => `${topicPrefix}-${String(index).padStart(3, '0')}`);
}

/** With `hasSignals` a counter and an angle come first. */
export function exampleFieldNames(fieldCount: number, hasSignals = false): string[] {
  return [
    'time',
    ...(hasSignals ? [COUNTER_FIELD, ANGLE_FIELD] : []),
    ...Array.from({ length: fieldCount }, (_, index) => `value${index}`),
  ];
}

/**
 * Gives each topic's schema id, and none for plain JSON. Registering a schema again changes nothing. A subject has one
 * format, so where `<topic>-value` has another the subject is `<topic>-<format>`.
 */
export async function registerExampleSchemas(
  example: ExampleSettings,
  format: ExampleFormatName,
  registry: Pick<SchemaStore, 'latest' | 'register'>,
): Promise<Map<string, number>> {
  const schemaIds = new Map<string, number>();
  const { schema } = EXAMPLE_FORMATS[format];
  if (!schema) return schemaIds;
  const names = exampleFieldNames(example.fieldCount, example.hasSignals);
  for (const topic of exampleTopicNames(example)) {
    const latest = await registry.latest(`${topic}-value`);
    const subject = `${topic}-${latest && latest.format !== schema.type ? format : 'value'}`;
    const text = schema.textOf(topic.replace(/\W/g, '_').replace(/^\d/, '_$&'), names);
    schemaIds.set(topic, await registry.register(subject, text, schema.type));
  }
  return schemaIds;
}

/** Creates the topics that are missing, so that existing ones need no create rights. Gives their names. */
export async function createExampleTopics(
  example: ExampleSettings,
  cluster: Cluster,
  signal: AbortSignal,
): Promise<string[]> {
  const existing = await cluster.listTopics();
  const missing = exampleTopicNames(example).filter((name) => !existing.has(name));
  for (const name of missing) {
    if (signal.aborted) throw new Error('Stopped before every topic was created. Run the command again to finish.');
    await cluster.createTopic({ name, partitionCount: example.topicPartitions });
  }
  return missing;
}

/** Rejects if one of them is missing. */
export async function findExampleTopics(
  example: ExampleSettings,
  cluster: Cluster,
): Promise<{ topic: string; partitionCount: number }[]> {
  const partitionCounts = await cluster.listTopics();
  return exampleTopicNames(example).map((topic) => {
    const partitionCount = partitionCounts.get(topic);
    if (partitionCount !== undefined) return { topic, partitionCount };
    throw new Error(
      `The topic ${topic} does not exist, or this Kafka user may not see it. ` +
        'Run "kafkaaggregator init-example" first, with the same NTOPICS and SOURCE_TOPIC_NAME_PREFIX.',
    );
  });
}
