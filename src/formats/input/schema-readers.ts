import { Fault } from '../../core/fault';
import type { FieldCatalog } from '../fields/field-catalog';
import type { RegisteredSchema } from '../registered-schema';
import type { RecordReader, SourceSchema } from './input-format';
import { sourceSchemaOf } from './input-formats';
import { type Malformed, misfitIn } from './limits';
import type { PlainValue } from './plain-value';

const MAX_UNPROVEN_SCHEMAS = 2000;

/**
 * The writer schemas of one topic. Garbage that begins with a few zeros carries the id of some other topic's schema,
 * whose fields would stay in the output for good. So a schema counts only once a record has fitted it.
 */
export class SchemaReaders {
  private readonly readers = new Map<number, RecordReader>();
  private readonly proven = new Map<number, SourceSchema>();
  private readonly unproven = new Map<number, SourceSchema>();
  /** A copy of the record that last asked for a schema. If it fits, its partition is spared one more reading. */
  private waiting: { readonly id: number; readonly body: Buffer } | undefined;
  /** Schemas that a record has fitted, but that can't be used. */
  private readonly refused = new Set<number>();

  constructor(
    private readonly topic: string,
    private readonly catalog: FieldCatalog,
  ) {}

  get isEmpty(): boolean {
    return this.readers.size === 0;
  }

  get(id: number): RecordReader | undefined {
    return this.readers.get(id);
  }

  isFetched(id: number): boolean {
    return this.proven.has(id) || this.unproven.has(id);
  }

  /** Why the body of a message doesn't fit its schema, where that has been fetched. */
  misfitOf(id: number, body: Buffer): Malformed | undefined {
    const source = this.proven.get(id) ?? this.unproven.get(id);
    return source && misfitIn(() => source.check(body));
  }

  plainValuesOf(id: number, body: Buffer): PlainValue[] {
    const source = this.proven.get(id);
    return source && !this.misfitOf(id, body) ? [source.toPlain(body)] : [];
  }

  /** For a message whose id has no reader. On `ask` it waits for `offer`, which may throw. */
  tryRecord(id: number, body: Buffer): 'proven' | 'misfit' | 'ask' {
    const source = this.unproven.get(id);
    if (!source) {
      this.waiting = { id, body: Buffer.from(body) };
      return 'ask';
    }
    if (this.misfitOf(id, body)) return 'misfit';
    try {
      this.accept(id, source);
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
    const source = sourceSchemaOf(schema, this.topic);
    const body = this.waiting?.id === id ? this.waiting.body : undefined;
    if (this.refused.has(id) || (body && !misfitIn(() => source.check(body)))) {
      this.accept(id, source);
    } else {
      if (this.unproven.size >= MAX_UNPROVEN_SCHEMAS) this.unproven.clear();
      this.unproven.set(id, source);
    }
    if (body) this.waiting = undefined;
  }

  /** Lets a schema count. Throws a `Fault`, and then has added no field. */
  accept(id: number, source: SourceSchema): void {
    this.catalog.addSchema(id, source.fields);
    this.readers.set(id, source.compile(this.catalog));
    this.proven.set(id, source);
    this.unproven.delete(id);
  }

  /** After an alias has changed what names mean. */
  compileAgain(): void {
    for (const [id, source] of this.proven) this.readers.set(id, source.compile(this.catalog));
  }
}
