import type { RegisteredSchema, SchemaId } from '../formats/registered-schema';

/**
 * Each call ends within seconds. `undefined` means that the registry itself said that there is no such thing;
 * any other failure rejects with a `Fault`, and the caller tries again later.
 */
export interface SchemaSource {
  /**
   * `subject` is `<topic>-value` or `<topic>-key`, since contexts give one id to different schemas. The id need not be registered under
   * it. A refusal to show the id rejects with the code `not_authorized`.
   */
  schemaById(id: SchemaId, subject: string): Promise<RegisteredSchema | undefined>;
  latest(subject: string): Promise<RegisteredSchema | undefined>;
}

export interface SchemaStore extends SchemaSource {
  /** Gives the schema's id. Compatibility settings are neither read nor changed. */
  register(subject: string, schemaText: string, schemaType?: string): Promise<number>;
}
