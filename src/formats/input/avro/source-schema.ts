import { Fault } from '../../../core/fault';
import type { RegisteredSchema } from '../../registered-schema';
import { type FlatSchema, flatten } from './flatten';
import { SchemaError, parseSchema } from '../../avro/parse-schema';

const FORMAT_NAMES = new Map([
  ['PROTOBUF', 'Protobuf'],
  ['JSON', 'JSON Schema'],
]);

/** Topics with one schema share its names and types for as long as the registry client holds the schema. */
const flattened = new WeakMap<RegisteredSchema, FlatSchema>();

export function flatSchemaOf(schema: RegisteredSchema, topic: string): FlatSchema {
  const cure = 'or add the topic to excluded_topics.';
  if (schema.format !== 'AVRO') {
    throw new Fault(
      'schema_unusable',
      `Topic ${topic}: schema ${schema.id} is ${FORMAT_NAMES.get(schema.format) ?? 'of another format'} ` +
        `(schemaType ${schema.format}), which can't be read. Produce Avro or plain JSON objects, ${cure}`,
    );
  }
  try {
    const flat = flattened.get(schema) ?? flatten(parseSchema(schema.text, schema.references));
    flattened.set(schema, flat);
    return flat;
  } catch (error) {
    if (!(error instanceof SchemaError)) throw error;
    throw new Fault(
      'schema_unusable',
      `Topic ${topic}: Avro schema ${schema.id} can't be used, since ${error.message}. ` +
        `Correct it, move past its records with the reset command, ${cure}`,
    );
  }
}
