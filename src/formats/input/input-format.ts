import type { FieldRequests, FieldTree, SchemaFields } from '../fields/declared-field';
import type { FieldCatalog } from '../fields/field-catalog';
import type { MarkedFields } from '../fields/marked-fields';
import type { RegisteredSchema } from '../registered-schema';
import type { ColumnStore } from './column-store';
import type { Body, Frame } from './frame';
import type { PlainValue } from './plain-value';
import type { Run } from './runs/run';

/** A format whose messages carry a schema id. It parses a registered schema, and throws `SchemaError`. */
export type InputFormat = (schema: RegisteredSchema) => SourceSchema;

/** A parsed schema, which all the topics that use it share. */
export interface SourceSchema extends SchemaFields {
  readonly root: FieldTree;
  /** It is of JSON objects and declares none of their keys, so its messages are read as if they had no schema. */
  readonly isOpen?: boolean;
  /** The schema with the samples and the entries of maps that settings ask for. Throws `SchemaError`. */
  shapedFor?(requests: FieldRequests): SourceSchema;
  /** Where it has several types of message: takes the frame's choice of one. Throws `Malformed` or `SchemaError`. */
  messageOf?(frame: Frame): SourceSchema;
  /** Throws `Malformed` unless the body fits the schema. */
  check(body: Body): void;
  /** For a body that has passed `check`. With `isSparse`, fields that only its schema fills in are null. */
  toPlain(body: Body, isSparse?: boolean): PlainValue;
  compile(catalog: FieldCatalog): RecordReader;
}

/** Reads the messages of one schema into the columns of one topic. */
export interface RecordReader extends MarkedFields {
  /** How many scalar slots every record fills. If those are all of them, a row needs no clearing. */
  readonly certainScalars: number;
  /** What can read the records that follow the last one in a run, if anything. */
  runReader(): RunReader | undefined;
  /** Reads into the store's current row, and any that it adds. Throws `Malformed`, for less if the record `wasDecoded`. */
  read(body: Body, store: ColumnStore, wasDecoded: boolean): void;
}

export interface RunReader {
  /** Cuts the run off where it can't read it. `template` is the record that the run follows. */
  read(run: Run, template: Body): void;
}
