import { type AvroType, type Decimal, branchesOf, temporalTypeOf } from '../../avro/types';
import type { GroupValue } from './group-value';

export type GroupBranch =
  | {
      readonly kind: 'boolean' | 'int' | 'long' | 'float' | 'double' | 'string' | 'bytes';
      readonly logicalType?: string;
    }
  | { readonly kind: 'enum'; readonly name: string; readonly symbols: readonly string[] };

/** What a group field can hold. Without branches, no record has had the field yet. */
export interface GroupType {
  readonly isNullable: boolean;
  readonly branches: readonly GroupBranch[];
}

export const NO_TYPE: GroupType = { isNullable: false, branches: [] };
export const ONLY_NULL: GroupType = { isNullable: true, branches: [] };

const AVRO_NAME = /^[A-Za-z_]\w*$/;
/** Avro promotes each key to its values, and no value is rounded on the way. */
const WIDER_KINDS = new Map([
  ['int', ['long', 'double']],
  ['float', ['double']],
]);

export function isExactAsDouble(decimal: Decimal): boolean {
  return decimal.precision <= 15;
}

function branchOf(type: AvroType): GroupBranch | undefined {
  switch (type.kind) {
    case 'boolean':
    case 'float':
    case 'double':
      return { kind: type.kind };
    case 'int':
    case 'long':
      return { kind: type.kind, logicalType: type.logicalType === 'time-nanos' ? undefined : temporalTypeOf(type) };
    case 'string':
      return { kind: 'string', logicalType: type.logicalType === 'uuid' ? 'uuid' : undefined };
    case 'bytes':
    case 'fixed':
      return { kind: !type.decimal ? 'bytes' : isExactAsDouble(type.decimal) ? 'double' : 'string' };
    case 'record':
      return type.isDecimal ? { kind: 'string' } : undefined;
    case 'enum': {
      const isValid = [...type.name.split('.'), ...type.symbols].every((name) => AVRO_NAME.test(name));
      return isValid && type.symbols.length > 0 ? type : { kind: 'string' };
    }
    default:
      return undefined;
  }
}

/** Undefined for a type that can't label a group: an array, a map or a record. */
export function groupTypeOf(type: AvroType): GroupType | undefined {
  let result = NO_TYPE;
  for (const member of branchesOf(type)) {
    const branch = branchOf(member);
    if (!branch && member.kind !== 'null') return undefined;
    result = widen(result, branch ? { isNullable: false, branches: [branch] } : ONLY_NULL);
  }
  return result;
}

export function typeOfValue(value: GroupValue): GroupType {
  if (value === null) return ONLY_NULL;
  const kinds = ['boolean', 'string', 'bytes', 'long', 'double'] as const;
  return { isNullable: false, branches: [{ kind: kinds.find((kind) => holds({ kind }, value)) ?? 'double' }] };
}

export function holds(branch: GroupBranch, value: GroupValue): boolean {
  switch (branch.kind) {
    case 'boolean':
    case 'string':
      return typeof value === branch.kind;
    case 'bytes':
      return Buffer.isBuffer(value);
    case 'enum':
      return typeof value === 'string' && branch.symbols.includes(value);
    case 'int':
      return typeof value === 'number' && (value | 0) === value;
    case 'long':
      if (typeof value === 'bigint') return BigInt.asIntN(64, value) === value;
      return typeof value === 'number' && Number.isInteger(value) && value >= -(2 ** 63) && value < 2 ** 63;
    case 'float':
      return typeof value === 'number' && Object.is(Math.fround(value), value);
    case 'double':
      return typeof value === 'number';
  }
}

/** A type that holds the values of both, and that can read data written with `old`. It is `old` itself if that will do. */
export function widen(old: GroupType, added: GroupType): GroupType {
  const branches = added.branches.reduce(withBranch, old.branches);
  const isNullable = old.isNullable || added.isNullable;
  return branches === old.branches && isNullable === old.isNullable ? old : { isNullable, branches };
}

function withBranch(branches: readonly GroupBranch[], added: GroupBranch): readonly GroupBranch[] {
  const same = branches.find((branch) => branch.kind === added.kind);
  if (same) {
    const merged = merge(same, added);
    return merged === same ? branches : branches.map((branch) => (branch === same ? merged : branch));
  }
  const promotes = (from: GroupBranch, to: GroupBranch): boolean =>
    (from.kind === 'enum' && to.kind === 'string' && from === added) ||
    (WIDER_KINDS.get(from.kind)?.includes(to.kind) ?? false);
  if (branches.some((branch) => promotes(added, branch))) return branches;
  return [...branches.filter((branch) => !promotes(branch, added)), added];
}

function merge(old: GroupBranch, added: GroupBranch): GroupBranch {
  if (old.kind === 'enum' || added.kind === 'enum') {
    if (old.kind !== 'enum' || added.kind !== 'enum') return old;
    const symbols = [...new Set([...old.symbols, ...added.symbols])];
    return symbols.length === old.symbols.length ? old : { ...old, symbols };
  }
  return old.logicalType === undefined || old.logicalType === added.logicalType ? old : { kind: old.kind };
}
