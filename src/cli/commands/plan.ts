import { checkPlan, makePlan } from '../../services/plan/plan';
import type { Command } from '../command';
import { planJson, planLines } from '../render/plan-report';
import { Wiring } from '../wiring';

export const planCommand: Command = {
  summary:
    'Shows per topic its outputs, fields, input rate f, reduction factor R and expected memory, from its last ' +
    'messages. It writes nothing, and exits with 1 if a fault would hold a topic.',
  operands: ['[TOPIC]'],
  options: {
    json: { type: 'boolean', help: 'Print JSON.' },
    strict: { type: 'boolean', help: 'Exit with 1 on any notice too.' },
  },
  async run(invocation) {
    const { settings, options, operands, signal, print } = invocation;
    const wiring = new Wiring(invocation);
    const report = await makePlan(operands.at(0), settings, {
      ...(await wiring.connect()),
      ...wiring.registries(),
      signal,
    });
    print(options.json ? JSON.stringify(planJson(report), undefined, 2) : planLines(report).join('\n'));
    checkPlan(report, options.strict === true);
  },
};
