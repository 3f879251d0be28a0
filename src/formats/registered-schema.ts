/** What a record names its schema by: an id, or a GUID in the usual form with hyphens. */
export type SchemaId = number | string;

/** A schema as a registry holds it. */
export interface RegisteredSchema {
  /** -1 where it was asked for by its GUID, and the registry gave no id. */
  readonly id: number;
  /** Present where it was asked for by this. */
  readonly guid?: string;
  /** `AVRO`, `PROTOBUF` or `JSON`. */
  readonly format: string;
  readonly text: string;
  /** The texts of all the schemas that it refers to, each after those that it needs itself. */
  readonly references: readonly string[];
  /** The names by which it refers to them, in the same order. */
  readonly referenceNames?: readonly string[];
}

export function idOf({ id, guid }: RegisteredSchema): SchemaId {
  return guid ?? id;
}

/** Why a schema can't be used, as a clause that can follow "since". */
export class SchemaError extends Error {}
