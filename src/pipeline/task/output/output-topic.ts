import type { OutputSpec } from '../../../core/output-spec';
import { newOutputRetentionMs } from '../../../plan/output-retention';
import type { WorkerContext } from '../../context';

/** Gives the partition count of the output's topic, which is created if it is missing and never altered. */
export async function ensureOutputTopic(spec: OutputSpec, context: WorkerContext): Promise<number> {
  const { outputTopic: name, outputTopicConfig, topicPartitions } = spec;
  const known = context.catalog.partitionCountOf(name);
  if (known !== undefined) return known;
  const retention = outputTopicConfig['retention.ms'] ?? (await retentionFor(spec, context));
  const config = { ...outputTopicConfig, 'retention.ms': retention };
  return context.catalog.ensureTopic({ name, partitionCount: topicPartitions, config });
}

async function retentionFor(spec: OutputSpec, { cluster, observer }: WorkerContext): Promise<string> {
  const { sourceTopic, outputTopic } = spec;
  const [ofSource, ofBroker] = await Promise.all([cluster.retentionOf([sourceTopic]), cluster.defaultRetention()]);
  const sourceMs = ofSource.get(sourceTopic)?.retentionMs;
  if (sourceMs === undefined || ofBroker === undefined) {
    observer.log({
      level: 'warn',
      source: 'subscription',
      topic: sourceTopic,
      message:
        `The retention of ${sourceMs === undefined ? sourceTopic : 'new topics'} can't be read, so ${outputTopic} is ` +
        'created to keep its rows for ever. Grant DescribeConfigs, or set retention.ms in output_topic_config.',
    });
    return '-1';
  }
  const retentionMs = newOutputRetentionMs(spec, sourceMs, ofBroker.retentionMs);
  return Number.isSafeInteger(retentionMs) ? String(retentionMs) : '-1';
}
