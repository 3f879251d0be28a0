import type { RecordBatch } from '../../../core/record-batch';
import type { DeclaredField } from '../../fields/declared-field';
import { flattenedName, KEY_FIELD_PREFIX } from '../../fields/field-names';
import { idOf, type RegisteredSchema, type SchemaId } from '../../registered-schema';
import { Frame, isSchemaId, UNFRAMED } from '../frame';
import type { SourceSchema } from '../input-format';
import { sourceSchemaOf } from '../input-formats';
import { Envelope } from '../json/envelope';
import { plainJsonOf } from '../json/plain-json';
import { misfitIn } from '../limits';
import { canonicalJsonOf, isPlainObject, type PlainValue } from '../plain-value';
import { messageIn } from '../schema-readers';
import { type GroupValue, textOfBytes } from './group-value';

const MAX_SCHEMAS = 10_000;

/** A key, read as far as it can be. */
export interface DecodedKey {
  /** What `$key` is. */
  readonly text: string;
  /** Absent where it is neither framed nor a JSON object. */
  readonly value: PlainValue | undefined;
  readonly fields: readonly DeclaredField[];
}

/** One value in a key, under the flattened name that `group_by` gives it. */
export interface KeyField {
  readonly name: string;
  readonly path: readonly string[];
  readonly value: GroupValue;
}

const frame = new Frame();
const envelope = new Envelope();

/** Reads the keys of one topic. Only a key that is not in the cache of labels comes here, so it may be slow. */
export class KeyReader {
  /** Without a schema: keys that only look framed, such as a long that begins with a zero byte. */
  private readonly schemas = new Map<SchemaId, SourceSchema | undefined>();

  constructor(private readonly topic: string) {}

  /** The id that the key carries, if that has yet to be looked up. */
  missingIdAt(batch: RecordBatch, index: number): SchemaId | undefined {
    const id = keyIdAt(batch, index);
    return id === undefined || this.schemas.has(id) ? undefined : id;
  }

  /** Throws a `Fault` if the schema can't be used. */
  add(id: SchemaId, schema: RegisteredSchema | undefined): void {
    const source = schema && sourceSchemaOf(schema, this.topic);
    if (this.schemas.size >= MAX_SCHEMAS) this.schemas.clear();
    this.schemas.set(schema ? idOf(schema) : id, source);
  }

  /** Absent for a null key. */
  read(batch: RecordBatch, index: number): DecodedKey | undefined {
    const [start, length] = [batch.keyStarts[index], batch.keyLengths[index]];
    if (length < 0) return undefined;
    const text = (): string => textOfBytes(batch.bytes.subarray(start, start + length));
    const id = frame.enterKey(batch, index);
    const schema = this.schemas.get(id);
    let key: DecodedKey | undefined;
    misfitIn(() => {
      if (id === UNFRAMED) return void (key = { text: text(), value: objectInJsonKey(), fields: [] });
      if (!schema) return;
      const message = messageIn(this.topic, schema, frame);
      message.check(frame);
      const value = message.toPlain(frame);
      const own = typeof value === 'string' ? value : canonicalJsonOf(message.toPlain(frame, true));
      key = { text: own, value, fields: message.fields };
    });
    return key?.value === null ? undefined : (key ?? { text: text(), value: undefined, fields: [] });
  }
}

/** No registry gives out the id 0, and no body after a frame is empty. */
export function keyIdAt(batch: RecordBatch, index: number): SchemaId | undefined {
  if (batch.hasHeaders === false && (batch.keyLengths[index] <= 0 || batch.bytes[batch.keyStarts[index]] !== 0))
    return undefined;
  const id = frame.enterKey(batch, index);
  return isSchemaId(id) && id !== 0 && (frame.start < frame.end || frame.headerLength >= 0) ? id : undefined;
}

/** The header that names the schema of the key, which with the key's bytes decides its meaning. */
export function keyHeaderAt(batch: RecordBatch, index: number): Pick<Frame, 'headerView' | 'headerLength'> {
  frame.enterKey(batch, index);
  return frame;
}

function objectInJsonKey(): PlainValue | undefined {
  const isEnvelope = envelope.find(frame);
  const value = plainJsonOf(frame);
  if (!isPlainObject(value)) return undefined;
  return isEnvelope ? value.payload : value;
}

/** Lists and the like are given as their JSON. */
export function fieldsOfKey(value: PlainValue | undefined, path: readonly string[] = []): KeyField[] {
  if (isPlainObject(value))
    return Object.entries(value).flatMap(([name, inner]) => fieldsOfKey(inner, [...path, name]));
  if (value === undefined || path.length === 0) return [];
  const isBeyondLong = typeof value === 'bigint' && BigInt.asIntN(64, value) !== value;
  const own = (typeof value === 'object' && value !== null) || isBeyondLong ? canonicalJsonOf(value) : value;
  return [{ name: KEY_FIELD_PREFIX + flattenedName(path), path, value: own }];
}
