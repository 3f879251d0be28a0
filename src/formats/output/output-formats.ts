import type { GroupLabel, WindowRow } from '../../core/columns';
import type { OutputSpec } from '../../core/output-spec';
import type { OutputFields, WrittenField } from '../fields/output-fields';
import type { GroupKey } from '../input/groups/group-value';
import { buildOutputSchema } from './avro/output-schema';
import { RowDecoder } from './avro/row-decoder';
import { RowEncoder } from './avro/row-encoder';
import { writtenFieldsOf } from './avro/written-fields';
import { JsonEncoder } from './json/json-encoder';
import { jsonRowOf } from './json/json-rows';

/** How the rows of an output are written, and read back. */
export interface OutputFormat {
  /** The registry's name for its schemas. */
  readonly schemaType: string;
  /** Its schemas are not registered, and its rows have no framing. */
  readonly isSchemaless?: boolean;
  /** Gives a schema that can follow the previous one, and that very text if it needs no change. Throws a `Fault`. */
  schemaOf(spec: OutputSpec, fields: OutputFields, previousText?: string): string;
  encoderOf(spec: OutputSpec, fields: OutputFields, schemaText: string, schemaId: number): OutputEncoder;
  decoderOf(schemaText: string): OutputDecoder;
  writtenFieldsOf(spec: OutputSpec, schemaText: string): WrittenField[];
}

export interface OutputEncoder {
  encode(row: WindowRow): Buffer;
  /** Undefined is a null key. `hash` is Kafka's positive murmur2 of the key without its null fields. */
  keyOf(group: GroupLabel | undefined): GroupKey | undefined;
}

export interface OutputDecoder {
  /** Throws if the value doesn't fit the schema. */
  decode(value: Buffer): Record<string, unknown>;
}

const AVRO: OutputFormat = {
  schemaType: 'AVRO',
  schemaOf: buildOutputSchema,
  encoderOf: (...parts) => new RowEncoder(...parts),
  decoderOf: (schemaText) => new RowDecoder(schemaText),
  writtenFieldsOf,
};

function decodeJson(value: Buffer): Record<string, unknown> {
  const row = jsonRowOf(value);
  if (!row) throw new Error('It is no JSON row.');
  return row;
}

/** The Avro schema that its rows would have says which columns there are. It stays inside the worker. */
const PLAIN_JSON: OutputFormat = {
  schemaType: 'JSON',
  isSchemaless: true,
  schemaOf: buildOutputSchema,
  encoderOf: (spec, fields, schemaText) => new JsonEncoder(spec, fields, schemaText),
  decoderOf: () => ({ decode: decodeJson }),
  writtenFieldsOf,
};

/** A new format is one file and one line here. */
export const OUTPUT_FORMATS: OutputFormat[] = [AVRO, PLAIN_JSON];

/** For an output's spec or a registered schema. Whatever names no format of the table is taken for Avro. */
export function outputFormatOf({ format }: { readonly format?: string }): OutputFormat {
  return OUTPUT_FORMATS.find(({ schemaType }) => schemaType === format) ?? AVRO;
}
