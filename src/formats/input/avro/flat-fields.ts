import { type AvroType, branchesOf } from '../../avro/types';
import type { FieldBindings } from '../../fields/field-catalog';
import { CLOCK_TYPES } from '../event-time';
import { ARRAY_ROUTINES, type ArrayEncoding } from '../runs/array-routines';
import type { Encoding, FlatArray, FlatField } from '../runs/flat-reader';
import { MAX_RUN_FIELDS } from '../runs/memory-layout';
import { type AvroField, isNumber } from './avro-field';
import type { ByteCursor } from './byte-cursor';
import type { Part } from './flatten';
import type { Program } from './program';
import { readMixed, readNumber, readState, skipValue } from './values';

const ENCODINGS: Partial<Record<AvroType['kind'], Encoding>> = {
  double: 'double',
  float: 'float',
  int: 'varint',
  long: 'varint',
};
const UNREAD_ENCODINGS: typeof ENCODINGS = {
  ...ENCODINGS,
  boolean: 'byte',
  string: 'sized',
  bytes: 'sized',
};

/** A gap stands for a part with alternatives, samples or entries. */
function leavesOf(part: Part): (AvroField | undefined)[] {
  if (part.kind === 'fields') return part.fields.flatMap((field) => leavesOf(field.part));
  return [part.kind === 'leaf' ? part : undefined];
}

/** Absent unless the schema is a row of fields, and the arrays that are read are of plain numbers. */
export function flatFieldsOf(
  root: Part,
  program: Program,
  bindings: FieldBindings,
  cursor: ByteCursor,
): (FlatField | FlatArray)[] | undefined {
  const leaves = leavesOf(root);
  if (leaves.length > MAX_RUN_FIELDS) return undefined;
  const fields = leaves.map((leaf) => leaf && flatFieldOf(leaf, program, bindings, cursor));
  return fields.every((field) => field !== undefined) ? fields : undefined;
}

function flatArrayOf(type: AvroType, slot: number): FlatArray | undefined {
  if (type.kind !== 'array') return undefined;
  const kinds = branchesOf(type.items).map(({ kind }) => ENCODINGS[kind] ?? kind);
  const items = `array of ${kinds.join()}`;
  // A union of one branch still has the byte that picks it.
  const isKnown = items in ARRAY_ROUTINES && (kinds.length > 1 || type.items.kind !== 'union');
  return isKnown ? { items: items as ArrayEncoding, slot } : undefined;
}

function flatFieldOf(
  leaf: AvroField,
  { types, stateNames }: Program,
  bindings: FieldBindings,
  cursor: ByteCursor,
): FlatField | FlatArray | undefined {
  const stateShape = bindings.stateShapeOf(leaf);
  const shape = leaf.shape ?? stateShape ?? bindings.mixedShapeOf(leaf);
  const slot = shape ? bindings.slotOf(leaf.name, shape) : -1;
  const mark = bindings.markOf(leaf.name);
  if (slot >= 0 && shape === 'array') return leaf.shape && mark < 0 ? flatArrayOf(leaf.type, slot) : undefined;
  const branches = branchesOf(leaf.type);
  const nullIndex = branches.length === 2 ? branches.findIndex(({ kind }) => kind === 'null') : -1;
  const type = nullIndex < 0 ? leaf.type : branches[1 - nullIndex];
  const isInteger = type.kind === 'int' || type.kind === 'long';
  const encoding = (slot < 0 ? UNREAD_ENCODINGS : leaf.shape && ENCODINGS)?.[type.kind] ?? 'other';
  const depth = leaf.path.length;
  const read = (): number => {
    if (encoding === 'varint') return cursor.readLong();
    if (slot >= 0 && leaf.shape) return readNumber(cursor, type);
    if (slot >= 0) return stateShape ? readState(cursor, type, stateNames) : readMixed(cursor, type, depth);
    skipValue(cursor, type, depth);
    return NaN;
  };
  return {
    slot,
    mark,
    markedIndex: types.indexOf(leaf.type),
    holdsTime: encoding === ENCODINGS[type.kind] && (isInteger || isNumber(type)),
    clockType: isInteger ? CLOCK_TYPES.get(type.logicalType) : undefined,
    encoding,
    isZigzag: true,
    isLong: isInteger,
    prefix: nullIndex < 0 ? 0 : 2 * (1 - nullIndex),
    prefixBytes: nullIndex < 0 ? 0 : 1,
    nullByte: 2 * Math.max(0, nullIndex),
    absentValue: NaN,
    read,
  };
}
