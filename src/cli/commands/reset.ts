import { isGlob } from '../../services/name-choice';
import { Reset, type MovedTopic } from '../../services/reset/reset';
import type { ResetTarget } from '../../services/reset/target';
import { UsageError } from '../../services/usage-error';
import type { Command } from '../command';
import { counted, formatTable, someOf } from '../render/text';
import { parseTime } from '../time-argument';
import { Wiring } from '../wiring';

const WARNING =
  'Moving a checkpoint back writes rows a second time, and moving it on passes over records and open windows. Add --yes to do it.';

function targetOf(value: string | boolean | undefined): ResetTarget {
  const keyword = typeof value === 'string' ? value.trim().toLowerCase() : undefined;
  return keyword === 'earliest' || keyword === 'latest' ? keyword : parseTime('--to', value, 'earliest, latest, ');
}

function movedLines(moved: readonly MovedTopic[], isOfOutputs: boolean): string[] {
  const names = moved.flatMap(({ topic, outputs }) => (isOfOutputs ? outputs : topic));
  const lead = moved.length > 1 ? 0 : 1;
  const rows = moved.flatMap(({ topic, partitions }) =>
    partitions.map((row) => [topic, row.partition, row.previous_offset ?? '-', row.offset].slice(lead)),
  );
  return [
    `Moved the checkpoint of ${someOf(names)}.${isOfOutputs ? ' Other outputs go on where they were.' : ''}`,
    ...formatTable(['topic', 'partition', 'previous_offset', 'offset'].slice(lead), rows),
  ];
}

export const resetCommand: Command = {
  summary:
    "Moves a topic's checkpoint, while no worker of the group is running. TOPIC is a name, or a glob such as 'weather.*'.",
  operands: ['TOPIC'],
  options: {
    to: { type: 'string', placeholder: 'earliest|latest|TIME', help: 'Where the topic is read from next.' },
    output: { type: 'string', placeholder: 'NAME', help: 'Move only this output, or those that a glob fits.' },
    yes: { type: 'boolean', help: 'Confirm that rows may be written again, or records passed over.' },
    json: { type: 'boolean', help: 'Print JSON.' },
  },
  async run(invocation) {
    const { settings, operands, options, print } = invocation;
    const [topic, target] = [operands[0], targetOf(options.to)];
    const output = typeof options.output === 'string' ? options.output : undefined;
    if (!options.yes && !isGlob(topic) && output === undefined) throw new UsageError(WARNING);
    const wiring = new Wiring(invocation);
    const openWriter = wiring.writers(settings.groupId, 'kafkaaggregator-reset');
    const reset = new Reset({ topic, output }, settings, { ...(await wiring.connect()), openWriter });
    if (!options.yes) {
      const chosen = await reset.chosen();
      const names = chosen.flatMap(({ outputs }) => outputs.map((spec) => spec.outputTopic));
      const what = `${counted(names.length, 'output')} of ${counted(chosen.length, 'topic')}`;
      throw new UsageError(`This would move ${what}: ${someOf(names, 10)}. ${WARNING}`);
    }
    const moved = await reset.run(target);
    if (options.json) return print(JSON.stringify(isGlob(topic) ? { topics: moved } : moved[0]));
    print(movedLines(moved, output !== undefined).join('\n'));
  },
};
