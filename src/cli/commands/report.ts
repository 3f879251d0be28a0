import { readConsumerGroup } from '../../services/status/consumer-group';
import { accountsOf } from '../../services/status/status';
import type { Command } from '../command';
import { accountLines } from '../render/account-report';
import { jsonText } from '../render/text';
import { Wiring } from '../wiring';

export const reportCommand: Command = {
  summary:
    'Prints the ledger and the consumption, checkpoint and production reports of the last run. TOPIC is a name, ' +
    "or a glob such as 'weather.*'.",
  operands: ['[TOPIC]'],
  options: { json: { type: 'boolean', help: 'Print JSON.' } },
  async run(invocation) {
    const { settings, options, operands, print } = invocation;
    const { groupId } = settings;
    const consumerGroup = await readConsumerGroup(await new Wiring(invocation).connect(), settings);
    const topics = accountsOf(consumerGroup, operands.at(0));
    if (options.json) print(jsonText({ group_id: groupId, topics }));
    else if (topics.length === 0) print(`The group ${groupId} has no checkpoints yet. If it should, check GROUP_ID.`);
    else print(topics.map((account) => accountLines(account).join('\n')).join('\n\n'));
  },
};
