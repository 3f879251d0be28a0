import { createExampleTopics, exampleTopicNames, registerExampleSchemas } from '../../example/example-topics';
import type { Command } from '../command';
import { exampleFormatOf, FORMAT_OPTION } from '../example-format';
import { formatTable } from '../render/text';
import { Wiring } from '../wiring';

export const initExampleCommand: Command = {
  summary: 'Create the example topics and register their schema.',
  options: { format: FORMAT_OPTION, json: { type: 'boolean', help: 'Print JSON instead of a table.' } },
  async run(invocation) {
    const { settings, options, signal, print } = invocation;
    const format = exampleFormatOf(options.format, settings);
    const wiring = new Wiring(invocation);
    // Schemas come first, so that a running worker never finds a topic without its subject.
    const schemaIds = await registerExampleSchemas(settings.example, format, wiring.registry('source'));
    const created = new Set(await createExampleTopics(settings.example, wiring.cluster(), signal));
    const topics = exampleTopicNames(settings.example).map((topic) => ({
      topic,
      schema_id: schemaIds.get(topic) ?? null,
      created: created.has(topic),
    }));
    if (options.json) return print(JSON.stringify(topics));
    const rows = topics.map((each) => [each.topic, each.schema_id ?? '-', each.created ? 'created' : 'already there']);
    print(formatTable(['topic', 'schema id', 'state'], rows).join('\n'));
  },
};
