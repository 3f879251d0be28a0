import { resetTopic, type ResetTarget } from '../../services/reset';
import { UsageError } from '../../services/usage-error';
import type { Command } from '../command';
import { formatTable } from '../render/text';
import { parseTime } from '../time-argument';
import { Wiring } from '../wiring';

function targetOf(value: string | boolean | undefined): ResetTarget {
  const keyword = typeof value === 'string' ? value.trim().toLowerCase() : undefined;
  return keyword === 'earliest' || keyword === 'latest' ? keyword : parseTime('--to', value, 'earliest, latest, ');
}

export const resetCommand: Command = {
  summary: "Move a topic's checkpoint, while no worker of the group is running",
  operands: ['TOPIC'],
  options: {
    to: { type: 'string', placeholder: 'earliest|latest|TIME', help: 'Where the topic is read from next.' },
    yes: { type: 'boolean', help: 'Confirm that rows may be written again, or records passed over.' },
    json: { type: 'boolean', help: 'Print JSON.' },
  },
  async run(invocation) {
    const { settings, operands, options, print } = invocation;
    const [topic, target] = [operands[0], targetOf(options.to)];
    if (!options.yes) {
      throw new UsageError(
        'Moving a checkpoint back writes rows a second time, and moving it on passes over records and open windows. Add --yes to do it.',
      );
    }
    const wiring = new Wiring(invocation);
    const openWriter = wiring.writers(settings.groupId, 'kafkaaggregator-reset');
    const partitions = await resetTopic(topic, target, settings, { ...(await wiring.connect()), openWriter });
    if (options.json) return print(JSON.stringify({ topic, partitions }));
    const rows = partitions.map((row) => [row.partition, row.previous_offset ?? '-', row.offset]);
    print(`Moved the checkpoint of ${topic}.`);
    print(formatTable(['partition', 'previous_offset', 'offset'], rows).join('\n'));
  },
};
