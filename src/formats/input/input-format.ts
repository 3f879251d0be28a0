import type { RecordBatch } from '../../core/record-batch';
import type { DeclaredField, FieldTree } from '../fields/declared-field';
import type { FieldBindings } from '../fields/field-catalog';
import type { MarkedFields } from '../fields/marked-fields';
import type { RegisteredSchema } from '../registered-schema';
import type { ColumnStore } from './column-store';
import type { PlainValue } from './plain-value';

/** A format whose messages carry a schema id. It parses a registered schema, and throws `SchemaError`. */
export type InputFormat = (schema: RegisteredSchema) => SourceSchema;

/** A parsed schema, which all the topics that use it share. */
export interface SourceSchema {
  readonly fields: readonly DeclaredField[];
  readonly root: FieldTree;
  /** Throws `Malformed` unless the body, which is a message without its frame, fits the schema. */
  check(body: Buffer): void;
  /** For a body that has passed `check`. */
  toPlain(body: Buffer): PlainValue;
  compile(bindings: FieldBindings): RecordReader;
}

/** Reads the messages of one schema into the columns of one topic. */
export interface RecordReader extends MarkedFields {
  /** How many scalar slots every record fills. If those are all of them, a row needs no clearing. */
  readonly certainScalars: number;
  /** Present where a whole run of messages can be read at once. */
  readonly fixedLayout?: RunReader;
  /** Reads a framed message into the store's current row. Throws `Malformed`. */
  read(batch: RecordBatch, index: number, store: ColumnStore): void;
}

export interface RunReader {
  /** The first of the records `from` up to `to` that is not a whole message of the schema, or else `to`. */
  endOfRun(batch: RecordBatch, from: number, to: number, schemaId: number): number;
  /** Reads a run into rows of `slots` numbers, from `scalars[firstAt]`. */
  read(batch: RecordBatch, from: number, to: number, scalars: Float64Array, firstAt: number, slots: number): void;
}
