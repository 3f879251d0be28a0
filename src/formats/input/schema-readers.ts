import { Fault } from '../../core/fault';
import type { FieldCatalog } from '../fields/field-catalog';
import { idOf, type RegisteredSchema, type SchemaId } from '../registered-schema';
import type { Frame } from './frame';
import type { RecordReader, SourceSchema } from './input-format';
import { faultOf, sourceSchemaOf, usingSchema } from './input-formats';
import { misfitIn } from './limits';

const MAX_UNPROVEN_SCHEMAS = 2000;

/**
 * The writer schemas of one topic. Garbage that begins with a few zeros carries the id of some other topic's schema,
 * whose fields would stay in the output for good. So a schema counts only once a record has fitted it.
 */
export class SchemaReaders {
  private readonly proven = new Map<SchemaId, SourceSchema>();
  private readonly unproven = new Map<SchemaId, SourceSchema>();
  /** By the schema of a message, as `messageOf` gives it. */
  private readonly readers = new Map<SourceSchema, RecordReader>();
  /** A copy of the record that last asked for a schema. If it fits, its partition is spared one more reading. */
  private waiting: Frame | undefined = undefined;
  /** The messages that a record has fitted, but that can't be used. */
  private readonly refused = new Map<SchemaId, SourceSchema>();
  private lastId: SchemaId | undefined = undefined;
  private lastSchema: SourceSchema | undefined = undefined;
  private lastMessage: SourceSchema | undefined = undefined;
  private lastReader: RecordReader | undefined = undefined;

  constructor(
    private readonly topic: string,
    private readonly catalog: FieldCatalog,
  ) {}

  get isEmpty(): boolean {
    return this.readers.size === 0;
  }

  isFetched(id: SchemaId): boolean {
    return this.proven.has(id) || this.unproven.has(id);
  }

  /** The schema of the frame's message, where that has been fetched. Once a frame. Throws `Malformed` or a `Fault`. */
  messageOf(frame: Frame): SourceSchema | undefined {
    const { id } = frame;
    if (id !== this.lastId || !this.lastSchema) {
      this.lastId = id;
      this.lastSchema = this.proven.get(id) ?? this.unproven.get(id);
    }
    return this.lastSchema?.messageOf ? messageIn(this.topic, this.lastSchema, frame) : this.lastSchema;
  }

  readerOf(message: SourceSchema): RecordReader | undefined {
    if (message !== this.lastMessage || !this.lastReader) {
      this.lastMessage = message;
      this.lastReader = this.readers.get(message);
    }
    return this.lastReader;
  }

  /** For a frame whose schema has not been fetched. */
  awaitSchema(frame: Frame): void {
    this.waiting = frame.copy();
  }

  /** For a message that has no reader. On `ask` it waits for `offer`, which may throw. Throws `Malformed`. */
  tryRecord(message: SourceSchema, frame: Frame): 'proven' | 'ask' {
    message.check(frame);
    try {
      this.accept(frame.id, message);
      return 'proven';
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      this.refused.set(frame.id, message);
      return 'ask';
    }
  }

  /** Throws a `Fault` if the schema can't be used. */
  offer(schema: RegisteredSchema): void {
    const id = idOf(schema);
    const refused = this.refused.get(id);
    if (refused) return this.accept(id, refused);
    if (this.proven.has(id)) return;
    const source = this.unproven.get(id) ?? sourceSchemaOf(schema, this.topic);
    const frame = this.waiting?.id === id ? this.waiting.copy() : undefined;
    if (this.unproven.size >= MAX_UNPROVEN_SCHEMAS) this.unproven.clear();
    this.unproven.set(id, source);
    if (!frame) return;
    misfitIn(() => {
      const message = messageIn(this.topic, source, frame);
      message.check(frame);
      if (!message.isOpen) this.accept(id, message);
    });
    this.waiting = undefined;
  }

  /** Lets the schema of a message count. Throws a `Fault`, and then has added no field. */
  accept(id: SchemaId, message: SourceSchema): void {
    const shaped = this.shaped(id, message);
    this.catalog.addSchema(id, shaped);
    this.readers.set(message, shaped.compile(this.catalog));
    this.proven.set(id, this.proven.get(id) ?? this.unproven.get(id) ?? message);
    this.unproven.delete(id);
    this.refused.delete(id);
  }

  /** With the samples and entries that the topic's settings ask for. Throws a `Fault`. */
  shaped(id: SchemaId, message: SourceSchema): SourceSchema {
    return usingSchema(this.topic, id, () => message.shapedFor?.(this.catalog.requests) ?? message);
  }

  /** After an alias has changed what names mean. */
  compileAgain(): void {
    this.lastReader = undefined;
    for (const message of this.readers.keys())
      this.readers.set(message, this.shaped('', message).compile(this.catalog));
  }
}

/** The schema of the frame's message. Throws `Malformed` or a `Fault`. */
export function messageIn(topic: string, schema: SourceSchema, frame: Frame): SourceSchema {
  try {
    return schema.messageOf?.(frame) ?? schema;
  } catch (error) {
    throw faultOf(topic, frame.id, error);
  }
}
