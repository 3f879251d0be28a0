import { type Format, Refusal } from './format';
import { propertiesOf } from './kafka-properties';

export const topicConfig: Format<Readonly<Record<string, string>>> = {
  allowed: "a topic's Kafka settings as name=value, with commas or line ends between them, or as a map",
  collection: 'map',
  parse(raw) {
    const config = Object.fromEntries(propertiesOf(raw).filter(([, value]) => value !== ''));
    if (/compact/i.test(config['cleanup.policy'] ?? '')) {
      throw new Refusal("Compaction keeps one row for each key, and a row's key is its group, not its window.");
    }
    if (!/^(?:-1|\d+)$/.test(config['retention.ms'] ?? '0')) {
      throw new Refusal('retention.ms is a whole number of milliseconds, or -1 for no limit.');
    }
    return config;
  },
};
