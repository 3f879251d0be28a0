import type { FieldBindings } from '../../fields/field-catalog';
import { newTag } from '../../fields/marked-fields';
import { type RegisteredSchema, SchemaError } from '../../registered-schema';
import { isNumber } from '../avro/avro-field';
import type { Part } from '../avro/flatten';
import type { ColumnStore } from '../column-store';
import { CLOCK_TYPES } from '../event-time';
import type { Body, Frame } from '../frame';
import type { GroupValue } from '../groups/group-value';
import type { RecordReader, SourceSchema } from '../input-format';
import { MAX_DEPTH, Malformed } from '../limits';
import { FlatReader } from '../runs/flat-reader';
import type { TimeReader } from '../time/time-reader';
import { typedSchema } from '../typed-schema';
import { flatFieldsOf } from './flat-fields';
import { MessageWalk } from './message-walk';
import { ProtoFile } from './parse-proto';
import { readPlainMessage } from './plain-proto';
import { Kind, type ProtoMessage, type ProtoType } from './proto-types';
import {
  highOf,
  isLong,
  parts,
  readExact,
  readNumber,
  readParts,
  skipMessage,
  wrappedTypeOf,
  zeroOf,
} from './proto-values';
import { type MessagePlan, ReadPlanner } from './read-plan';
import { WireCursor } from './wire-cursor';

const NO_SUCH_MESSAGE = new Malformed('its message indexes name no message of its Protobuf schema');
const MILLISECONDS = CLOCK_TYPES.get('timestamp-millis');

const cursor = new WireCursor();
/** For keys, which are read while the marks of a value are in use. */
const slowCursor = new WireCursor();

/** The messages that records have named, by their indexes. */
interface IndexNode {
  readonly children: IndexNode[];
  schema?: SourceSchema;
}

/** Its own fields are those of the file's first message. */
export function parseProtobuf(registered: RegisteredSchema): SourceSchema {
  const file = new ProtoFile(registered);
  const known: IndexNode = { children: [] };
  const indexes: number[] = [];
  const schemaAt = (count: number): SourceSchema => {
    let node: IndexNode | undefined = known;
    for (let at = 0; at < count; at++) node = node?.children[indexes[at]];
    if (node?.schema) return node.schema;
    const path = indexes.slice(0, count);
    const message = file.messageAt(path);
    if (!message) throw NO_SUCH_MESSAGE;
    return (path.reduce((parent, index) => (parent.children[index] ??= { children: [] }), known).schema =
      schemaOf(message));
  };
  const messageOf = (frame: Frame): SourceSchema => {
    const count = frame.readIndex();
    if (count < 0 || count > MAX_DEPTH) throw NO_SUCH_MESSAGE;
    // An empty list stands for the first message.
    indexes[0] = 0;
    for (let at = 0; at < count; at++) indexes[at] = frame.readIndex();
    return schemaAt(Math.max(1, count));
  };
  indexes[0] = 0;
  return { ...schemaAt(1), messageOf };
}

function schemaOf(message: ProtoMessage): SourceSchema {
  return typedSchema(message.record, {
    hasWrappers: false,
    compile: ({ root, exploded }, catalog) => new ProtobufReader(message, root, exploded !== undefined, catalog),
    check(body) {
      slowCursor.enter(body);
      skipMessage(slowCursor, message, 1);
    },
    toPlain(body, isSparse) {
      slowCursor.enter(body);
      return readPlainMessage(slowCursor, message, isSparse);
    },
  });
}

class ProtobufReader implements RecordReader {
  readonly tag = newTag();
  readonly certainScalars: number;
  private readonly plan: MessagePlan;
  private readonly markedTypes: readonly ProtoType[];
  private readonly walk: MessageWalk;
  /** It is made when first asked for. Null if there can be none. */
  private flatReader: FlatReader | null | undefined = undefined;

  constructor(
    message: ProtoMessage,
    root: Part,
    private readonly hasList: boolean,
    bindings: FieldBindings,
  ) {
    if (root.kind !== 'fields') throw new SchemaError('it is no message');
    const planner = new ReadPlanner(bindings);
    this.plan = planner.planOf(message, root);
    this.markedTypes = planner.markedTypes;
    this.certainScalars = this.plan.implicit.filter(({ slot }) => slot >= 0).length;
    this.walk = new MessageWalk(cursor, bindings.stateNames);
  }

  runReader(): FlatReader | undefined {
    if (this.flatReader === undefined) {
      const fields = this.hasList ? undefined : flatFieldsOf(this.plan, this.walk, cursor);
      this.flatReader = fields ? new FlatReader(fields, cursor) : null;
    }
    return this.flatReader ?? undefined;
  }

  read(body: Body, store: ColumnStore): void {
    cursor.enter(body);
    store.hasList = this.hasList;
    this.walk.read(this.plan, store);
  }

  timeMsAt(start: number, end: number, markedIndex: number, reader: TimeReader): number {
    // A producer that set no time did not mean 1970.
    if (start === end) return reader.ofNothing();
    const outer = this.enter(start, end, markedIndex);
    if (outer.kind === Kind.Timestamp || outer.kind === Kind.Wrapper) readParts(cursor, outer);
    if (outer.kind === Kind.Timestamp)
      return reader.ofNumber(parts.seconds * 1000 + Math.floor(parts.nanos / 1e6), MILLISECONDS);
    if (outer.kind === Kind.Wrapper && parts.start < 0) return reader.ofNothing();
    if (outer.kind === Kind.Wrapper) cursor.position = parts.start;
    const type = wrappedTypeOf(outer);
    const { kind, meaning } = type;
    if (kind === Kind.String) return reader.ofText(cursor.bytes, cursor.advance(cursor.readLength()), cursor.position);
    const clockType = 'logicalType' in meaning ? CLOCK_TYPES.get(meaning.logicalType) : undefined;
    if (!clockType && !isNumber(meaning)) return reader.ofOther();
    const time = readNumber(cursor, type);
    if (!isLong(kind) || Number.isSafeInteger(time)) return reader.ofNumber(time, clockType);
    return reader.ofLong(highOf(cursor, kind) * 32 + (cursor.low >>> 27), cursor.low & (2 ** 27 - 1), clockType);
  }

  groupValueAt(start: number, end: number, markedIndex: number): GroupValue {
    const type = this.enter(start, end, markedIndex);
    return start === end ? zeroOf(type) : readExact(cursor, type);
  }

  private enter(start: number, end: number, markedIndex: number): ProtoType {
    cursor.position = start;
    cursor.end = end;
    cursor.valuesLeft = end - start;
    return this.markedTypes[markedIndex];
  }
}
