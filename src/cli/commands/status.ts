import { readConsumerGroup } from '../../services/status/consumer-group';
import { statusOf } from '../../services/status/status';
import type { Command } from '../command';
import { statusLines } from '../render/status-report';
import { printable } from '../render/text';
import { Wiring } from '../wiring';

export const statusCommand: Command = {
  summary: "Shows the group's subscriptions, owners, lag, errors and notices, with or without a running worker.",
  operands: ['[TOPIC]'],
  options: { json: { type: 'boolean', help: 'Print JSON.' } },
  async run(invocation) {
    const { settings, options, operands, print } = invocation;
    const consumerGroup = await readConsumerGroup(await new Wiring(invocation).connect(), settings);
    const status = statusOf(consumerGroup, operands.map(printable).at(0));
    print(options.json ? JSON.stringify(status, null, 2) : statusLines(status, operands.length > 0).join('\n'));
  },
};
