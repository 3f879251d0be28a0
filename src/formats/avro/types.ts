export type PrimitiveKind = 'null' | 'boolean' | 'int' | 'long' | 'float' | 'double' | 'bytes' | 'string';

export interface Decimal {
  readonly scale: number;
  readonly precision: number;
}

export interface PrimitiveType {
  readonly kind: PrimitiveKind;
  readonly logicalType: string | undefined;
  readonly decimal: Decimal | undefined;
}

export interface FixedType {
  readonly kind: 'fixed';
  readonly name: string;
  readonly size: number;
  readonly decimal: Decimal | undefined;
}

export interface EnumType {
  readonly kind: 'enum';
  readonly name: string;
  readonly symbols: readonly string[];
}

export interface RecordField {
  readonly name: string;
  readonly type: AvroType;
  readonly units: string | undefined;
  readonly aliases: readonly string[];
}

export interface RecordType {
  readonly kind: 'record';
  readonly name: string;
  readonly fields: readonly RecordField[];
}

/** Names are full names. A recursive schema gives a cycle. */
export type AvroType =
  | PrimitiveType
  | FixedType
  | EnumType
  | RecordType
  | { readonly kind: 'array' | 'map'; readonly items: AvroType }
  | { readonly kind: 'union'; readonly branches: readonly AvroType[] };

export function branchesOf(type: AvroType): readonly AvroType[] {
  return type.kind === 'union' ? type.branches : [type];
}

export function nonNullBranchesOf(type: AvroType): AvroType[] {
  return branchesOf(type).filter((branch) => branch.kind !== 'null');
}

export function decimalOf(type: AvroType): Decimal | undefined {
  return type.kind === 'bytes' || type.kind === 'fixed' ? type.decimal : undefined;
}

/** The logical type of a date, a time of day or a timestamp. */
export function temporalTypeOf(type: AvroType): string | undefined {
  if (type.kind !== 'int' && type.kind !== 'long') return undefined;
  return /^(date|(time|timestamp|local-timestamp)-(millis|micros|nanos))$/.test(type.logicalType ?? '')
    ? type.logicalType
    : undefined;
}
