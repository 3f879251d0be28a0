import { followRows, outputsNamedBy, type Row } from '../../services/tail';
import { UsageError } from '../../services/usage-error';
import type { Command } from '../command';
import { jsonOf, rowLines, withFields } from '../render/row-text';
import { Wiring } from '../wiring';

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

  async run(invocation) {
    const { settings, options, operands, signal, print } = invocation;
    let rowsLeft = maxRowsOf(options['max-rows']);
    const patterns = typeof options.fields === 'string' ? options.fields.split(',').map((p) => p.trim()) : undefined;
    const enough = new AbortController();
    const onRow = (topic: string, whole: Row): void => {
      const row = patterns ? withFields(whole, patterns) : whole;
      print(options.json ? jsonOf(row) : `${rowLines(topic, row).join('\n')}\n`);
      if (--rowsLeft === 0) enough.abort();
    };
    const wiring = new Wiring(invocation);
    const kafka = await wiring.connect();
    await followRows(kafka, {
      topics: await outputsNamedBy(operands[0], settings, kafka),
      from: options['from-beginning'] ? 'beginning' : 'recent',
      signal: AbortSignal.any([signal, enough.signal]),
      stopsAtEnd: options['exit-at-end'] === true,
      registry: wiring.registry('internal'),
      onRow,
    });
  },
};

function maxRowsOf(option: string | boolean | undefined): number {
  if (option === undefined) return Infinity;
  if (/^\d+$/.test(String(option)) && Number(option) > 0) return Number(option);
  throw new UsageError(`--max-rows must be a whole number from 1 up, not ${JSON.stringify(option)}.`);
}
