import { Fault } from '../../core/fault';
import { idOf, type RegisteredSchema, SchemaError, type SchemaId } from '../registered-schema';
import { parseAvro } from './avro/avro-reader';
import type { InputFormat, SourceSchema } from './input-format';
import { parseJsonSchema } from './json/json-schema';
import { parseProtobuf } from './protobuf/protobuf-reader';

/** By the registry's `schemaType`. A new format is one file and one line here. */
export const INPUT_FORMATS = new Map<string, InputFormat>([
  ['AVRO', parseAvro],
  ['PROTOBUF', parseProtobuf],
  ['JSON', parseJsonSchema],
]);

/** Topics with one schema share its names and types for as long as the registry client holds the schema. */
const parsed = new WeakMap<RegisteredSchema, SourceSchema>();

const CURE = 'move past its records with the reset command, or add the topic to excluded_topics.';

/** Turns a `SchemaError` into a `Fault`, and gives any other error back. */
export function faultOf(topic: string, id: SchemaId, error: unknown): unknown {
  if (!(error instanceof SchemaError)) return error;
  return new Fault(
    'schema_unusable',
    `Topic ${topic}: schema ${id} can't be used, since ${error.message}. Correct it, ${CURE}`,
  );
}

export function usingSchema<Result>(topic: string, id: SchemaId, use: () => Result): Result {
  try {
    return use();
  } catch (error) {
    throw faultOf(topic, id, error);
  }
}

/** Throws a `Fault` if the schema can't be used. */
export function sourceSchemaOf(schema: RegisteredSchema, topic: string): SourceSchema {
  const parse = INPUT_FORMATS.get(schema.format);
  if (!parse) {
    throw new Fault(
      'schema_unusable',
      `Topic ${topic}: schema ${idOf(schema)} has the schemaType ${schema.format}, which can't be read. ` +
        `Produce Avro, Protobuf or JSON, ${CURE}`,
    );
  }
  const source = parsed.get(schema) ?? usingSchema(topic, idOf(schema), () => parse(schema));
  parsed.set(schema, source);
  return source;
}
