import { Fault } from '../../../core/fault';
import type { FieldCatalog } from '../../fields/field-catalog';
import { Malformed } from '../limits';
import type { RegisteredSchema } from '../../registered-schema';
import { AvroSource } from './avro-source';
import { ByteCursor } from './byte-cursor';
import { compile } from './compile';
import type { FlatSchema } from './flatten';
import { flatSchemaOf } from './source-schema';
import type { AvroType } from '../../avro/types';
import { checkRecord } from './values';

const MAX_UNPROVEN_SCHEMAS = 2000;

const checker = new ByteCursor();

function problemOf(body: Buffer, type: AvroType): Malformed | undefined {
  checker.bytes = body;
  checker.position = 0;
  checker.end = body.length;
  try {
    checkRecord(checker, type);
    return undefined;
  } catch (error) {
    if (error instanceof Malformed) return error;
    throw error;
  }
}

/**
 * The writer schemas of one topic. Garbage that begins with a few zeros carries the id of some other topic's schema,
 * whose fields would stay in the output for good. So a schema counts only once a record has fitted it.
 */
export class AvroSources {
  private readonly sources = new Map<number, AvroSource>();
  private readonly proven = new Map<number, FlatSchema>();
  private readonly unproven = new Map<number, FlatSchema>();
  /** A copy of the record that last asked for a schema. If it fits, its partition is spared one more reading. */
  private waiting: { readonly id: number; readonly body: Buffer } | undefined;
  /** Schemas that a record has fitted, but that can't be used. */
  private readonly refused = new Set<number>();

  constructor(
    private readonly topic: string,
    private readonly catalog: FieldCatalog,
    private readonly cursor: ByteCursor,
  ) {}

  get isEmpty(): boolean {
    return this.sources.size === 0;
  }

  get(id: number): AvroSource | undefined {
    return this.sources.get(id);
  }

  isFetched(id: number): boolean {
    return this.proven.has(id) || this.unproven.has(id);
  }

  /** Why the record at the cursor doesn't fit its schema, where that has been fetched. */
  misfitOf(id: number): Malformed | undefined {
    const flat = this.proven.get(id) ?? this.unproven.get(id);
    return flat && problemOf(this.bodyAtCursor(), flat.type);
  }

  /** For the record at the cursor, whose id has no source. On `ask` it waits for `offer`, which may throw. */
  tryRecord(id: number): 'proven' | 'misfit' | 'ask' {
    const flat = this.unproven.get(id);
    if (!flat) {
      this.waiting = { id, body: Buffer.from(this.bodyAtCursor()) };
      return 'ask';
    }
    if (this.misfitOf(id)) return 'misfit';
    try {
      this.accept(id, flat);
      return 'proven';
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      this.refused.add(id);
      return 'ask';
    }
  }

  /** Throws a `Fault` if the schema can't be used. */
  offer(schema: RegisteredSchema): void {
    const { id } = schema;
    if (this.proven.has(id)) return;
    const flat = flatSchemaOf(schema, this.topic);
    if (this.refused.has(id) || (this.waiting?.id === id && !problemOf(this.waiting.body, flat.type))) {
      this.accept(id, flat);
    } else {
      if (this.unproven.size >= MAX_UNPROVEN_SCHEMAS) this.unproven.clear();
      this.unproven.set(id, flat);
    }
    if (this.waiting?.id === id) this.waiting = undefined;
  }

  /** Lets a schema count. Throws a `Fault`, and then has added no field. */
  accept(id: number, flat: FlatSchema): void {
    this.catalog.addSchema(id, flat.leaves);
    this.sources.set(id, this.sourceOf(flat));
    this.proven.set(id, flat);
    this.unproven.delete(id);
  }

  /** After an alias has changed what names mean. */
  compileAgain(): void {
    for (const [id, flat] of this.proven) this.sources.set(id, this.sourceOf(flat));
  }

  private sourceOf(flat: FlatSchema): AvroSource {
    return new AvroSource(compile(flat, this.catalog), this.cursor);
  }

  private bodyAtCursor(): Buffer {
    return this.cursor.bytes.subarray(this.cursor.position, this.cursor.end);
  }
}
