import { openReader } from '../../adapters/kafka/reader/open-reader';
import { KafkaShardWriter } from '../../adapters/kafka/writer/shard-writer';
import { RegistryClient } from '../../adapters/registry/registry-client';
import { backfillTopicOf, checkpointTopicOf } from '../../storage/names';
import type { Log } from '../../ports/observer';
import type { Reader } from '../../ports/reader';
import type { OpenWriter } from '../../ports/writer';
import type { PlanTopics } from '../../pipeline/worker/topic-catalog';
import { planTopics } from '../../plan/topic-plans';
import type { Settings } from '../../settings/settings';

type RegistryName = 'source' | 'internal';

export interface Registries {
  readonly sourceRegistry: RegistryClient;
  readonly internalRegistry: RegistryClient;
}

export function openRegistries(
  settings: Settings,
  onRequest?: (registry: RegistryName, outcome: 'ok' | 'error', durationMs: number) => void,
): Registries {
  return {
    sourceRegistry: new RegistryClient(settings.sourceRegistry, (...request) => onRequest?.('source', ...request)),
    internalRegistry: new RegistryClient(settings.internalRegistry, (...request) =>
      onRequest?.('internal', ...request),
    ),
  };
}

export function closeRegistries({ sourceRegistry, internalRegistry }: Registries): void {
  sourceRegistry.close();
  internalRegistry.close();
}

/** A shard's transactional id is `<idPrefix>-<shard>`. */
export function writersFor(settings: Settings, idPrefix: string, clientId: string, log: Log): OpenWriter {
  const isTransactional = settings.processingGuarantee === 'exactly_once';
  return (shard) =>
    KafkaShardWriter.open({
      kafka: settings.kafka,
      clientId,
      transactionalId: isTransactional ? `${idPrefix}-${shard}` : undefined,
      log,
    });
}

export function readerFor(settings: Settings, log: Log): () => Promise<Reader> {
  return () => openReader(settings.reader, settings.kafka, settings.groupId, log);
}

export function plannerFor({ rules, groupId }: Settings): PlanTopics {
  return (names) => planTopics(names, rules, [checkpointTopicOf(groupId), backfillTopicOf(groupId)]);
}

export function noMatchMessage({ rules }: Settings): string {
  const patterns = rules.map((rule) => rule.topicRegex.source).join(' or ');
  return (
    `No topic matches topic_regex (${patterns}). Check TOPIC_REGEX, which is matched from the start of the name, ` +
    'EXCLUDED_TOPICS, and that the Kafka user may describe the topics. `kafkaaggregator init-example` creates some to try.'
  );
}
