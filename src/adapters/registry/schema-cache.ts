import { createHash } from 'node:crypto';
import { idOf, type RegisteredSchema, type SchemaId } from '../../formats/registered-schema';

const MAX_SCHEMAS = 500;
const MAX_CHARACTERS = 8_000_000;
const MAX_LOOKUPS = 20_000;

function sizeOf(schema: RegisteredSchema): number {
  return schema.references.reduce((size, text) => size + text.length, schema.text.length);
}

/** Remembers what an id means under each subject. Subjects that were given the same schema share one object. */
export class SchemaCache {
  /** The key is a hash of the content. The least recently used comes first. */
  private readonly schemas = new Map<string, RegisteredSchema>();
  /** The key is an id and a subject. The oldest comes first. */
  private readonly keys = new Map<string, string>();
  private characters = 0;

  static keyOf(content: unknown): string {
    return createHash('sha256').update(JSON.stringify(content)).digest('base64');
  }

  find(id: SchemaId, subject: string): RegisteredSchema | undefined {
    return this.get(this.keys.get(`${id} ${subject}`) ?? '');
  }

  get(key: string): RegisteredSchema | undefined {
    const schema = this.schemas.get(key);
    if (!schema) return undefined;
    this.schemas.delete(key);
    this.schemas.set(key, schema);
    return schema;
  }

  /** Gives the copy that is shared. */
  keep(key: string, subject: string, schema: RegisteredSchema): RegisteredSchema {
    this.keys.set(`${idOf(schema)} ${subject}`, key);
    for (const oldest of this.keys.keys()) {
      if (this.keys.size <= MAX_LOOKUPS) break;
      this.keys.delete(oldest);
    }
    const kept = this.get(key);
    if (kept) return kept;
    this.schemas.set(key, schema);
    this.characters += sizeOf(schema);
    for (const [oldest, unused] of this.schemas) {
      if (this.schemas.size <= MAX_SCHEMAS && this.characters <= MAX_CHARACTERS) break;
      this.schemas.delete(oldest);
      this.characters -= sizeOf(unused);
    }
    return schema;
  }
}
