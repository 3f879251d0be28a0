import { Fault } from '../../core/fault';
import { type RegisteredSchema, SchemaError } from '../registered-schema';
import { parseAvro } from './avro/avro-reader';
import type { InputFormat, SourceSchema } from './input-format';

/** By the registry's `schemaType`. A new format is one file and one line here. */
export const INPUT_FORMATS = new Map<string, InputFormat>([['AVRO', parseAvro]]);

const FORMAT_NAMES = new Map([
  ['AVRO', 'Avro'],
  ['PROTOBUF', 'Protobuf'],
  ['JSON', 'JSON Schema'],
]);

/** Topics with one schema share its names and types for as long as the registry client holds the schema. */
const parsed = new WeakMap<RegisteredSchema, SourceSchema>();

/** Throws a `Fault` if the schema can't be used. */
export function sourceSchemaOf(schema: RegisteredSchema, topic: string): SourceSchema {
  const cure = 'or add the topic to excluded_topics.';
  const parse = INPUT_FORMATS.get(schema.format);
  const formatName = FORMAT_NAMES.get(schema.format);
  if (!parse) {
    throw new Fault(
      'schema_unusable',
      `Topic ${topic}: schema ${schema.id} is ${formatName ?? 'of another format'} ` +
        `(schemaType ${schema.format}), which can't be read. Produce Avro or plain JSON objects, ${cure}`,
    );
  }
  try {
    const source = parsed.get(schema) ?? parse(schema);
    parsed.set(schema, source);
    return source;
  } catch (error) {
    if (!(error instanceof SchemaError)) throw error;
    throw new Fault(
      'schema_unusable',
      `Topic ${topic}: ${formatName ?? schema.format} schema ${schema.id} can't be used, since ${error.message}. ` +
        `Correct it, move past its records with the reset command, ${cure}`,
    );
  }
}
