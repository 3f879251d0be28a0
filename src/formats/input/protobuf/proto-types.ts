import type { AvroType, RecordType } from '../../avro/types';

export const enum Wire {
  Varint,
  Fixed64,
  Sized,
  GroupStart,
  GroupEnd,
  Fixed32,
}

/** How a value lies in the bytes. */
export const enum Kind {
  Double,
  Float,
  Int32,
  Uint32,
  Sint32,
  Fixed32,
  Sfixed32,
  Int64,
  Uint64,
  Sint64,
  Fixed64,
  Sfixed64,
  Bool,
  Enum,
  String,
  Bytes,
  Message,
  /** These four are messages that are read as one value. */
  Wrapper,
  Timestamp,
  Duration,
  Decimal,
}

export interface ProtoType {
  readonly kind: Kind;
  readonly wire: Wire;
  /** What its values are to the fields. */
  readonly meaning: AvroType;
  /** Present for all that are messages on the wire. */
  readonly message?: ProtoMessage;
  /** Of an enum, by number. */
  readonly symbols?: ReadonlyMap<number, string>;
}

export interface ProtoField {
  readonly name: string;
  readonly number: number;
  /** Of a map, that of its entries: a message of a key and a value. */
  readonly type: ProtoType;
  /** `implicit`: where it is absent, it is zero. */
  readonly label: 'implicit' | 'optional' | 'repeated' | 'map';
  readonly oneof: string | undefined;
}

/** A recursive schema gives a cycle. */
export interface ProtoMessage {
  /** In the order of the record's. */
  readonly fields: readonly ProtoField[];
  readonly fieldsByNumber: ReadonlyMap<number, ProtoField>;
  readonly record: RecordType;
}
