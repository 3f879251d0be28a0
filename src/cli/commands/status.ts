import { isGlob } from '../../services/name-choice';
import { readConsumerGroup } from '../../services/status/consumer-group';
import { hasProblem, statusOf } from '../../services/status/status';
import type { Command } from '../command';
import { statusLines } from '../render/status-report';
import { jsonText } from '../render/text';
import { Wiring } from '../wiring';

export const statusCommand: Command = {
  summary:
    "Shows the group's subscriptions, owners, lag, errors and notices, with or without a running worker. TOPIC is a " +
    "name, for one in full, or a glob such as 'weather.*'.",
  operands: ['[TOPIC]'],
  options: {
    problems: { type: 'boolean', help: 'Show only the topics that someone should look at.' },
    all: { type: 'boolean', help: 'Cut no list short.' },
    json: { type: 'boolean', help: 'Print JSON.' },
  },
  async run(invocation) {
    const { settings, options, operands, print } = invocation;
    const [pattern, onlyProblems] = [operands.at(0), options.problems === true];
    const status = statusOf(await readConsumerGroup(await new Wiring(invocation).connect(), settings), pattern);
    if (options.json) {
      const subscriptions = status.subscriptions.filter((entry) => !onlyProblems || hasProblem(entry));
      return print(jsonText({ ...status, subscriptions }));
    }
    const isDetailed = pattern !== undefined && !isGlob(pattern);
    print(statusLines(status, { isDetailed, onlyProblems, showsAll: options.all === true }).join('\n'));
  },
};
