export type PrimitiveKind = 'null' | 'boolean' | 'int' | 'long' | 'float' | 'double' | 'bytes' | 'string';

export interface Decimal {
  readonly scale: number;
  readonly precision: number;
  /** In JSON it is written as Kafka Connect does. */
  readonly isBase64?: boolean;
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
  readonly doc?: string;
}

export interface RecordType {
  readonly kind: 'record';
  readonly name: string;
  readonly fields: readonly RecordField[];
  /** It is one number: a `scale`, and then the unscaled `value`. */
  readonly isDecimal?: boolean;
}

export interface CollectionType {
  readonly kind: 'array' | 'map';
  readonly items: AvroType;
  /** Of a map whose keys need not be strings. */
  readonly keys?: AvroType;
}

/** Names are full names. A recursive schema gives a cycle. The schemas of other formats are put in these terms too. */
export type AvroType =
  | PrimitiveType
  | FixedType
  | EnumType
  | RecordType
  | CollectionType
  | { readonly kind: 'union'; readonly branches: readonly AvroType[] };

export function primitive(kind: PrimitiveKind, logicalType?: string, decimal?: Decimal): PrimitiveType {
  return { kind, logicalType, decimal };
}

export function unionOf(types: readonly AvroType[]): AvroType {
  const branches = [...new Set(types.flatMap(branchesOf))];
  return branches.length === 1 ? branches[0] : { kind: 'union', branches };
}

export const NULL_TYPE = primitive('null');

export function nullable(type: AvroType): AvroType {
  return unionOf([NULL_TYPE, type]);
}

export function isVariableDecimal(type: AvroType): type is RecordType & { isDecimal: true } {
  return type.kind === 'record' && type.isDecimal === true;
}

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
