import { KafkaCluster } from '../../adapters/kafka/admin/cluster';
import { RegistryClient } from '../../adapters/registry/registry-client';
import { createExampleTopics, registerExampleSchemas } from '../../example/example-topics';
import type { Command } from '../command';
import { formatTable } from '../render/table';
import { warningLog } from '../wiring/wiring';

export const initExampleCommand: Command = {
  summary: 'Create the example topics and register their schema.',
  options: { json: { type: 'boolean', help: 'Print JSON instead of a table.' } },

  async run({ settings, options, signal, print }) {
    const cluster = new KafkaCluster(settings.kafka, warningLog(settings));
    const registry = new RegistryClient(settings.sourceRegistry);
    try {
      // Schemas come first, so that a running worker never finds a topic without its subject.
      const schemaIds = await registerExampleSchemas(settings.example, registry);
      const created = new Set(await createExampleTopics(settings.example, cluster, signal));
      const topics = [...schemaIds].map(([topic, id]) => ({ topic, schema_id: id, created: created.has(topic) }));
      if (options.json) return print(JSON.stringify(topics));
      const rows = topics.map((each) => [each.topic, each.schema_id, each.created ? 'created' : 'already there']);
      for (const line of formatTable(['topic', 'schema id', 'state'], rows)) print(line);
    } finally {
      registry.close();
      await cluster.close();
    }
  },
};
