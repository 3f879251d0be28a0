import { createHash } from 'node:crypto';
import { Type, type Schema } from 'avsc';
import { messageOf } from '../core/fault';

export interface SchemaReference {
  readonly name: string;
  readonly subject: string;
  readonly version: number;
}

/** A schema as the Confluent API writes it: `schemaType` is left out for Avro, and `references` when there are none. */
export interface StoredSchema {
  readonly schema: string;
  readonly schemaType?: string;
  readonly references?: readonly SchemaReference[];
}

export interface SubjectVersion extends StoredSchema {
  readonly subject: string;
  readonly version: number;
  readonly id: number;
}

/** Carries one of the Confluent API's error codes, whose first three digits are the HTTP status. */
export class RegistryError extends Error {
  constructor(
    readonly errorCode: number,
    message: string,
  ) {
    super(message);
  }

  get status(): number {
    return Number(String(this.errorCode).slice(0, 3));
  }
}

const COMPATIBILITY_LEVEL = /^(NONE|(BACKWARD|FORWARD|FULL)(_TRANSITIVE)?)$/;

/** A registry's schemas, subjects and compatibility levels, in memory. */
export class SchemaCatalog {
  private readonly schemas: StoredSchema[] = [];
  private readonly idsByGuid = new Map<string, number>();
  private readonly versionsBySubject = new Map<string, SubjectVersion[]>();
  /** The registry's own level is under `undefined`. */
  private readonly levels = new Map<string | undefined, string>([[undefined, 'BACKWARD']]);

  /** Checks nothing. An equal schema keeps its id, whatever the subject. */
  add(subject: string | undefined, given: StoredSchema): number {
    const schema = inApiForm(given);
    const guid = guidOf(schema);
    const id = this.idsByGuid.get(guid) ?? this.schemas.push(schema);
    this.idsByGuid.set(guid, id);
    if (subject === undefined) return id;
    const versions = this.versionsBySubject.get(subject) ?? [];
    this.versionsBySubject.set(subject, versions);
    if (!versions.some((each) => each.id === id)) {
      versions.push({ subject, version: versions.length + 1, id, ...this.schemas[id - 1] });
    }
    return id;
  }

  /** Refuses an invalid Avro schema, and one that breaks the subject's compatibility level. */
  addChecked(subject: string, schema: StoredSchema): number {
    const known = this.find(subject, schema);
    if (known) return known.id;
    const conflict = this.conflictOf(subject, schema, this.versionsOf(subject));
    if (conflict === undefined) return this.add(subject, schema);
    throw new RegistryError(
      409,
      `Schema being registered is incompatible with an earlier schema for subject "${subject}", details: [${conflict}]`,
    );
  }

  /** Why `schema` can't follow `earlier` under the subject's level, if it can't. Only Avro schemas are compared. */
  conflictOf(subject: string, schema: StoredSchema, earlier: readonly SubjectVersion[]): string | undefined {
    const type = this.avroTypeOf(schema);
    const level = this.levelOf(subject) ?? this.levelOf(undefined) ?? 'NONE';
    if (level === 'NONE') return undefined;
    for (const version of level.endsWith('_TRANSITIVE') ? earlier : earlier.slice(-1)) {
      if (version.schemaType !== inApiForm(schema).schemaType) return `version ${version.version} has another format`;
      const earlierType = this.avroTypeOf(version);
      if (!type || !earlierType) continue;
      try {
        // Avro matches records by their unqualified names.
        if (!level.startsWith('FORWARD')) type.createResolver(earlierType, { ignoreNamespaces: true });
        if (!level.startsWith('BACKWARD')) earlierType.createResolver(type, { ignoreNamespaces: true });
      } catch (error) {
        return `not ${level} compatible with version ${version.version}: ${messageOf(error)}`;
      }
    }
    return undefined;
  }

  byId(id: number): StoredSchema | undefined {
    return this.schemas[id - 1];
  }

  byGuid(guid: string): StoredSchema | undefined {
    return this.byId(this.idsByGuid.get(guid.toLowerCase()) ?? 0);
  }

  find(subject: string, schema: StoredSchema): SubjectVersion | undefined {
    const id = this.idsByGuid.get(guidOf(schema));
    return this.versionsOf(subject).find((each) => each.id === id);
  }

  subjects(): string[] {
    return [...this.versionsBySubject.keys()];
  }

  versionsOf(subject: string): readonly SubjectVersion[] {
    return this.versionsBySubject.get(subject) ?? [];
  }

  /** The schemas keep their ids, as after a soft delete. */
  deleteSubject(subject: string): void {
    this.versionsBySubject.delete(subject);
  }

  levelOf(subject: string | undefined): string | undefined {
    return this.levels.get(subject);
  }

  setLevel(subject: string | undefined, level: unknown): void {
    if (typeof level !== 'string' || !COMPATIBILITY_LEVEL.test(level.toUpperCase())) {
      throw new RegistryError(42203, 'Invalid compatibility level');
    }
    this.levels.set(subject, level.toUpperCase());
  }

  private avroTypeOf(schema: StoredSchema): Type | undefined {
    const namedTypes: Record<string, Type> = Object.create(null);
    try {
      const parts = [...this.referencedBy(schema, new Set()), schema];
      if (inApiForm(schema).schemaType !== undefined) return undefined;
      return parts.map((part) => Type.forSchema(parseAvro(part.schema), { registry: namedTypes })).at(-1);
    } catch (error) {
      throw new RegistryError(42201, `Invalid schema: ${messageOf(error)}`);
    }
  }

  /** Each schema once, after those that it needs itself. */
  private referencedBy(schema: StoredSchema, seenIds: Set<number>): StoredSchema[] {
    return (schema.references ?? []).flatMap(({ subject, version }) => {
      const target = this.versionsOf(subject).at(version === -1 ? -1 : version - 1);
      if (!target) throw new Error(`no schema reference found for subject "${subject}" and version ${version}`);
      if (seenIds.has(target.id)) return [];
      seenIds.add(target.id);
      return [...this.referencedBy(target, seenIds), target];
    });
  }
}

function inApiForm({ schema, schemaType, references }: StoredSchema): StoredSchema {
  return {
    ...(schemaType !== undefined && schemaType !== 'AVRO' && { schemaType }),
    ...(references?.length && { references }),
    schema,
  };
}

/** A hash in the form of a UUID, so it is the same in every registry. */
export function guidOf(schema: StoredSchema): string {
  const hash = createHash('sha256')
    .update(identityOf(inApiForm(schema)))
    .digest('hex');
  return hash.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5');
}

/** Equal for schemas that differ only in the white space of their JSON. */
function identityOf({ schema, schemaType, references = [] }: StoredSchema): string {
  // In Protobuf, white space parts words and ends comments.
  const compact = schemaType === 'PROTOBUF' ? schema : schema.replace(/("(?:[^"\\]|\\.)*")|\s+/g, '$1');
  return JSON.stringify([
    schemaType,
    compact,
    references.map(({ name, subject, version }) => [name, subject, version]),
  ]);
}

/** Registries accept `["double", "null"]` with a null default, and avsc doesn't. Branch order plays no part in compatibility. */
function parseAvro(text: string): Schema {
  return JSON.parse(text, (_, value) =>
    value?.default === null && Array.isArray(value.type) && value.type.includes('null')
      ? { ...value, type: ['null', ...value.type.filter((branch: unknown) => branch !== 'null')] }
      : value,
  );
}
