/** A schema as a registry holds it. */
export interface RegisteredSchema {
  readonly id: number;
  /** `AVRO`, `PROTOBUF` or `JSON`. */
  readonly format: string;
  readonly text: string;
  /** The texts of all the schemas that it refers to, each after those that it needs itself. */
  readonly references: readonly string[];
}

/** Why a schema can't be used, as a clause that can follow "since". */
export class SchemaError extends Error {}
