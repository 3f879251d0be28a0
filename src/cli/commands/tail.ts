import { RegistryClient } from '../../adapters/registry/registry-client';
import { backfillTopicOf, checkpointTopicOf } from '../../storage/names';
import { planTopics } from '../../plan/topic-plans';
import type { Settings } from '../../settings/settings';
import { UsageError, type Command } from '../command';
import { followRows } from '../../services/row-follower';
import { jsonOf, rowLines, withFields } from '../render/row-text';
import type { Row } from '../../services/row-follower';
import { withKafka } from '../wiring/wiring';
import type { KafkaAccess } from '../../services/kafka-access';

export const tailCommand: Command = {
  summary: "Print an output topic's latest rows, then new ones as they come. A source topic stands for its outputs.",
  operands: ['TOPIC'],
  options: {
    json: { type: 'boolean', help: 'Print each row as a JSON object on one line.' },
    'from-beginning': { type: 'boolean', help: 'Start at the oldest row.' },
    'exit-at-end': { type: 'boolean', help: 'Exit after the rows that are there now.' },
    'max-rows': { type: 'string', placeholder: 'N', help: 'Exit after this many rows.' },
    fields: {
      type: 'string',
      placeholder: 'NAMES',
      help: 'Show only these source fields: names or globs, with commas.',
    },
  },

  async run({ settings, options, operands, signal, print }) {
    let rowsLeft = maxRowsOf(options['max-rows']);
    const patterns = typeof options.fields === 'string' ? options.fields.split(',').map((p) => p.trim()) : undefined;
    const stopsAtEnd = options['exit-at-end'] === true;
    const enough = new AbortController();
    const onRow = (topic: string, whole: Row): void => {
      const row = patterns ? withFields(whole, patterns) : whole;
      print(options.json ? jsonOf(row) : `${rowLines(topic, row).join('\n')}\n`);
      if (--rowsLeft === 0) enough.abort();
    };
    const registry = new RegistryClient(settings.internalRegistry);
    try {
      await withKafka(settings, async (kafka) =>
        followRows(kafka, {
          topics: await outputsNamedBy(operands[0], settings, kafka),
          from: options['from-beginning'] ? 'beginning' : 'recent',
          signal: AbortSignal.any([signal, enough.signal]),
          stopsAtEnd,
          registry,
          onRow,
        }),
      );
    } finally {
      registry.close();
    }
  },
};

function maxRowsOf(option: string | boolean | undefined): number {
  if (option === undefined) return Infinity;
  if (/^\d+$/.test(String(option)) && Number(option) > 0) return Number(option);
  throw new UsageError(`--max-rows must be a whole number from 1 up, not ${JSON.stringify(option)}.`);
}

async function outputsNamedBy(name: string, settings: Settings, { cluster, log }: KafkaAccess): Promise<string[]> {
  const existing = await cluster.listTopics();
  const reserved = [checkpointTopicOf(settings.groupId), backfillTopicOf(settings.groupId)];
  const plans = planTopics([...existing.keys()], settings.rules, reserved);
  const isPlannedOutput = [...plans.values()].some((plan) =>
    plan.outputs.some((output) => output.outputTopic === name),
  );
  const plan = plans.get(name);
  if (plan?.fault) throw plan.fault;
  if (!existing.has(name) && !isPlannedOutput) {
    throw new Error(
      `The topic ${name} does not exist, or this Kafka user may not see it. "kafkaaggregator plan" lists the outputs.`,
    );
  }
  const topics = plan?.outputs.map((output) => output.outputTopic) ?? [name];
  for (const topic of topics.filter((each) => !existing.has(each))) {
    log({ level: 'warn', source: 'tail', message: `${topic} does not exist yet. A running worker creates it.` });
  }
  return topics;
}
