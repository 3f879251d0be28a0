import { checkPlan, makePlan } from '../../services/plan/plan';
import type { Command } from '../command';
import { planJson, planLines } from '../render/plan-report';
import { jsonText } from '../render/text';
import { Wiring } from '../wiring';

export const planCommand: Command = {
  summary:
    'Shows per topic its outputs, fields, input rate f, reduction factor R and expected memory, from its last ' +
    'messages. Of many topics it shows the sums and the problems. It writes nothing, and exits with 1 if a fault ' +
    "would hold a topic. TOPIC is a name, or a glob such as 'weather.*'.",
  operands: ['[TOPIC]'],
  options: {
    preview: { type: 'boolean', help: 'Show a sample message and the first rows of each topic, as it does of one.' },
    problems: { type: 'boolean', help: 'Show only faults, notices and warnings.' },
    all: { type: 'boolean', help: 'Cut no list short.' },
    json: { type: 'boolean', help: 'Print JSON.' },
    strict: { type: 'boolean', help: 'Exit with 1 on any notice too.' },
  },
  async run(invocation) {
    const { settings, options, operands, signal, print } = invocation;
    const wiring = new Wiring(invocation);
    const view = {
      onlyProblems: options.problems === true,
      showsAll: options.all === true,
      withPreviews: options.preview === true,
    };
    const ports = { ...(await wiring.connect()), ...wiring.registries(), signal };
    const previews = view.withPreviews ? 'all' : view.onlyProblems ? 'none' : 'of_sole_topic';
    const report = await makePlan(operands.at(0), settings, ports, previews);
    print(options.json ? jsonText(planJson(report, view)) : planLines(report, view).join('\n'));
    checkPlan(report, options.strict === true);
  },
};
