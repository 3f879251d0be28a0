import type { Cluster } from '../ports/cluster';
import type { SchemaStore } from '../ports/registry';
import type { ExampleSettings } from '../settings/settings';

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

/** Equal to kafka-aggregator's, so that a registry which has that one gains no version. */
export function exampleSchemaText(topic: string, fieldCount: number, hasSignals = false): string {
  return JSON.stringify({
    type: 'record',
    name: topic.replace(/\W/g, '_').replace(/^\d/, '_$&'),
    doc: 'Source topic with raw values.',
    fields: exampleFieldNames(fieldCount, hasSignals).map((name) => ({ name, type: 'double' })),
  });
}

/** Gives each topic's schema id. Registering a schema again changes nothing. */
export async function registerExampleSchemas(
  example: ExampleSettings,
  registry: SchemaStore,
): Promise<Map<string, number>> {
  const schemaIds = new Map<string, number>();
  for (const topic of exampleTopicNames(example)) {
    schemaIds.set(
      topic,
      await registry.register(`${topic}-value`, exampleSchemaText(topic, example.fieldCount, example.hasSignals)),
    );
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
