/** Which message to write. Under `explode` it is the first sample of one. */
export interface Position {
  series: number;
  group: number;
  /** Among the messages of its series. */
  index: number;
  timeMs: number;
}

export interface AvroField {
  readonly name: string;
  readonly type: unknown;
}

/** What a message's value holds, and what an engine must be told to aggregate it. */
export interface Payload {
  /** Absent: plain JSON, which has no frame. */
  readonly schema?: { readonly text: string; readonly type?: 'PROTOBUF' };
  /** The fields that get statistics, as the rows name them. */
  readonly fieldNames: readonly string[];
  /** Absent: the fields are scalars. */
  readonly arrayLength?: number;
  /** Absent: a group is a Kafka key. */
  readonly groups?: { readonly fields: readonly AvroField[]; valuesOf(group: number): unknown[] };
  readonly samplesPerMessage?: number;
  readonly workerSettings?: Readonly<Record<string, string>>;
  readonly mostBytes: number;
  /** Writes what follows the frame, and gives the position after it. `view` covers exactly `bytes`. */
  write(bytes: Buffer, view: DataView, at: number, position: Position): number;
  /** Columns number the values of a message, array elements included. NaN stands for null. */
  valueOf(series: number, index: number, column: number): number;
}

export function avroSchema(name: string, fields: readonly AvroField[]): Payload['schema'] {
  return { text: JSON.stringify({ type: 'record', name, namespace: 'bench', fields }) };
}

export function numbered(prefix: string, count: number): string[] {
  return Array.from({ length: count }, (_, index) => `${prefix}${index}`);
}

/** Protobuf's varint, for values under 2^31. Like the others here, it gives the position after what it wrote. */
export function writeUnsigned(bytes: Buffer, at: number, value: number): number {
  for (; value > 0x7f; value >>>= 7) bytes[at++] = value | 0x80;
  bytes[at] = value;
  return at + 1;
}

/** The zigzag varint of Avro and Kafka, for values from 0 to 2^30. */
export function writeVarint(bytes: Buffer, at: number, value: number): number {
  return writeUnsigned(bytes, at, value << 1);
}

/** Quicker than `Buffer.copy` for a few bytes. */
export function writeBytes(bytes: Buffer, at: number, some: Uint8Array): number {
  for (let index = 0; index < some.length; index++) bytes[at++] = some[index];
  return at;
}

export function writeAvroString(bytes: Buffer, at: number, text: Uint8Array): number {
  return writeBytes(bytes, writeVarint(bytes, at, text.length), text);
}
