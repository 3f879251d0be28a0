import type { GroupLabel, WindowRow } from '../../core/columns';
import type { OutputSpec } from '../../core/output-spec';
import type { OutputFields, WrittenField } from '../fields/output-fields';
import type { GroupKey } from '../input/groups/group-value';
import { buildOutputSchema } from './avro/output-schema';
import { RowDecoder } from './avro/row-decoder';
import { RowEncoder } from './avro/row-encoder';
import { writtenFieldsOf } from './avro/written-fields';

/** How the rows of an output are written, and read back. */
export interface OutputFormat {
  /** The registry's name for its schemas. */
  readonly schemaType: string;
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

/** A new format is one file and one line here. */
export const OUTPUT_FORMATS: OutputFormat[] = [AVRO];

/** For an output's spec or a registered schema. Whatever names no format of the table is taken for Avro. */
export function outputFormatOf({ format }: { readonly format?: string }): OutputFormat {
  return OUTPUT_FORMATS.find(({ schemaType }) => schemaType === format) ?? AVRO;
}
