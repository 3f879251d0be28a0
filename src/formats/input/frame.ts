import { copyHeader, type RecordBatch } from '../../core/record-batch';
import type { SchemaId } from '../registered-schema';
import { FRAME_BYTES } from './framing';
import { MAX_MESSAGE_BYTES, Malformed } from './limits';

/** A key or value without what names its schema. */
export interface Body {
  readonly bytes: Buffer;
  /** A view of exactly `bytes`. */
  readonly view: DataView;
  readonly start: number;
  readonly end: number;
}

/** What a key or value is, where it has no schema id. */
export const UNFRAMED = -1;
export const UNREADABLE = -2;

export const VALUE_HEADER = Buffer.from('__value_schema_id');
const KEY_HEADER = Buffer.from('__key_schema_id');
const GUID_FRAME_BYTES = 17;
/** With room for Protobuf's message indexes. */
export const MAX_HEADER_BYTES = 160;
const MAX_REMEMBERED_GUIDS = 4096;
const BAD_INDEXES = new Malformed('its Protobuf message indexes are missing or cut short');

/** By a hash of their bytes, which spares making a string for each record. */
const guids = new Map<number, { readonly bytes: Buffer; readonly text: string }>();

function guidIn(header: Buffer): string {
  let hash = 0;
  for (let at = 1; at < GUID_FRAME_BYTES; at++) hash = (Math.imul(hash, 31) + header[at]) & 0x3fffffff;
  const known = guids.get(hash);
  let at = 1;
  while (known && at < GUID_FRAME_BYTES && known.bytes[at] === header[at]) at++;
  if (known && at === GUID_FRAME_BYTES) return known.text;
  if (guids.size >= MAX_REMEMBERED_GUIDS) guids.clear();
  const text = header.toString('hex', 1, GUID_FRAME_BYTES).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  guids.set(hash, { bytes: Buffer.copyBytesFrom(header, 0, GUID_FRAME_BYTES), text });
  return text;
}

/** Finds the schema id of a key or value: in a header if there is one, as Confluent's clients do, or else before the body. */
export class Frame implements Body {
  bytes: Buffer = Buffer.alloc(0);
  view: DataView = new DataView(new ArrayBuffer(0));
  start = 0;
  end = 0;
  id: SchemaId = UNREADABLE;
  readonly header = Buffer.alloc(MAX_HEADER_BYTES);
  readonly headerView = new DataView(this.header.buffer, this.header.byteOffset);
  /** -1 where there is none. */
  headerLength = -1;
  private headerAt = 0;

  enterValue(batch: RecordBatch, index: number): SchemaId {
    return this.enter(batch, index, batch.valueStarts[index], batch.valueLengths[index], VALUE_HEADER);
  }

  enterKey(batch: RecordBatch, index: number): SchemaId {
    return this.enter(batch, index, batch.keyStarts[index], batch.keyLengths[index], KEY_HEADER);
  }

  /** Takes the next of Protobuf's message indexes, which follow the id. Throws `Malformed`. */
  readIndex(): number {
    // A header with only an id means the first message.
    if (this.headerAt === this.headerLength && this.headerAt === this.idBytes) return 0;
    let bits = 0;
    for (let shift = 0; shift < 28; shift += 7) {
      const isInHeader = this.headerLength >= 0;
      if (isInHeader ? this.headerAt >= this.headerLength : this.start >= this.end) break;
      const byte = isInHeader ? this.header[this.headerAt++] : this.bytes[this.start++];
      bits |= (byte & 0x7f) << shift;
      if (byte < 0x80) return (bits >>> 1) ^ -(bits & 1);
    }
    throw BAD_INDEXES;
  }

  /** A copy that outlives the batch. */
  copy(): Frame {
    const bytes = Buffer.from(this.bytes.subarray(this.start, this.end));
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const { id, headerLength, headerAt } = this;
    const copy = new Frame();
    Object.assign(copy, { bytes, view, end: bytes.length, id, headerLength, headerAt });
    copy.header.set(this.header);
    return copy;
  }

  private enter(batch: RecordBatch, index: number, start: number, length: number, headerName: Buffer): SchemaId {
    this.bytes = batch.bytes;
    this.view = batch.view;
    this.start = start;
    this.end = start + length;
    if (length < 0 || length > MAX_MESSAGE_BYTES) return (this.id = UNREADABLE);
    this.headerLength = batch.hasHeaders === false ? -1 : copyHeader(batch, index, headerName, this.header);
    if (this.headerLength >= 0) return (this.id = this.idInHeader());
    if (length === 0 || batch.bytes[start] !== 0) return (this.id = UNFRAMED);
    const id = length < FRAME_BYTES ? UNREADABLE : batch.view.getInt32(start + 1);
    this.start += FRAME_BYTES;
    return (this.id = id < 0 ? UNREADABLE : id);
  }

  private get idBytes(): number {
    return this.header[0] === 1 ? GUID_FRAME_BYTES : FRAME_BYTES;
  }

  private idInHeader(): SchemaId {
    const { header, headerLength } = this;
    this.headerAt = this.idBytes;
    if (header[0] > 1 || headerLength < this.headerAt || headerLength > MAX_HEADER_BYTES) return UNREADABLE;
    if (header[0] === 1) return guidIn(header);
    return header[1] < 0x80 ? header.readInt32BE(1) : UNREADABLE;
  }
}

export function isSchemaId(id: SchemaId): boolean {
  return id !== UNFRAMED && id !== UNREADABLE;
}
