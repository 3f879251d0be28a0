import { EXAMPLE_FORMAT_NAMES, type ExampleFormatName } from '../example/example-formats';
import { UsageError } from '../services/usage-error';
import type { Settings } from '../settings/settings';
import { NO_REGISTRY_URL } from '../settings/value-formats/addresses';

export const FORMAT_OPTION = {
  type: 'string',
  placeholder: 'FORMAT',
  help: 'Of the messages: avro (the default), json, protobuf or json-schema.',
} as const;

/** Reads `--format`. Without a registry, only plain JSON can be written. */
export function exampleFormatOf(option: string | boolean | undefined, { sourceRegistry }: Settings): ExampleFormatName {
  const hasRegistry = sourceRegistry.url !== NO_REGISTRY_URL;
  const word = `${option ?? (hasRegistry ? 'avro' : 'json')}`.trim().toLowerCase().replace('_', '-');
  const format = EXAMPLE_FORMAT_NAMES.find((name) => name === word);
  if (format === undefined) {
    throw new UsageError(`--format must be avro, json, protobuf or json-schema, not ${JSON.stringify(option)}.`);
  }
  if (format === 'json' || hasRegistry) return format;
  throw new UsageError(`--format ${format} needs a registry, and SCHEMA_REGISTRY_URL is none. Set it, or use json.`);
}
