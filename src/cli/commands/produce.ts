import { ExampleWriter } from '../../adapters/example/example-writer';
import { feedExample } from '../../example/example-feed';
import { findExampleTopics, registerExampleSchemas } from '../../example/example-topics';
import type { Command } from '../command';
import { exampleFormatOf, FORMAT_OPTION } from '../example-format';
import { Wiring } from '../wiring';

export const produceCommand: Command = {
  summary: 'Feed the example topics: --max-messages each (below 1: endless), at --frequency Hz.',
  options: { format: FORMAT_OPTION },
  async run(invocation) {
    const { settings, options, signal, print, own } = invocation;
    const { example } = settings;
    const format = exampleFormatOf(options.format, settings);
    const wiring = new Wiring(invocation);
    const topics = await findExampleTopics(example, wiring.cluster());
    const schemaIds = await registerExampleSchemas(example, format, wiring.registry('source'));
    const targets = topics.map((each) => ({ ...each, format, schemaId: schemaIds.get(each.topic) }));
    const writer = own(await ExampleWriter.open(settings.kafka, wiring.log));
    const amount = example.maxMessages < 1 ? 'until stopped' : `${example.maxMessages} messages each`;
    print(`Producing ${format} to ${targets.length} topics at ${example.frequencyHz} Hz, ${amount}.`);
    const ticks = await feedExample(example, targets, writer.send, signal);
    await writer.flush(signal);
    print(`Sent ${ticks * targets.length} messages, ${ticks} to each topic.`);
  },
};
