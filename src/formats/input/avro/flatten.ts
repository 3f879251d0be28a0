import { flattenedName } from '../../fields/field-names';
import { MAX_DEPTH } from '../limits';
import { SchemaError } from '../../avro/parse-schema';
import { type AvroType, type RecordType, decimalOf, nonNullBranchesOf, temporalTypeOf } from '../../avro/types';

/** A named record that is used twice at each level doubles the fields each time. */
export const MAX_PARTS = 100_000;
/** The aliases of nested records multiply. */
const MAX_FORMER_PATHS = 16;

/** A field that is not flattened any further. */
export interface Leaf {
  readonly kind: 'leaf';
  readonly name: string;
  readonly path: readonly string[];
  /** The flattened names that it had before it, or a record around it, was renamed. */
  readonly aliases: readonly string[];
  readonly type: AvroType;
  readonly units: string | undefined;
  /** Absent where it is not numeric. */
  readonly shape: 'scalar' | 'array' | undefined;
  /** It lies in a branch of a union, so a record may lack it. */
  readonly isOptional: boolean;
}

interface FieldPart {
  readonly name: string;
  readonly aliases: readonly string[];
  readonly part: Part;
}

export type Part =
  | Leaf
  | { readonly kind: 'fields'; readonly fields: readonly FieldPart[] }
  /** A union of records and null. */
  | { readonly kind: 'choice'; readonly type: AvroType; readonly branches: readonly Part[] };

export interface FlatSchema {
  readonly type: AvroType;
  readonly root: Part;
  readonly leaves: readonly Leaf[];
}

function isNumber(type: AvroType): boolean {
  if (type.kind === 'int' || type.kind === 'long') return temporalTypeOf(type) === undefined;
  return type.kind === 'float' || type.kind === 'double' || decimalOf(type) !== undefined;
}

function isNumeric(type: AvroType): boolean {
  const branches = nonNullBranchesOf(type);
  return branches.length > 0 && branches.every(isNumber);
}

function shapeOf(type: AvroType): Leaf['shape'] {
  if (isNumeric(type)) return 'scalar';
  const branches = nonNullBranchesOf(type);
  return branches.length === 1 && branches[0].kind === 'array' && isNumeric(branches[0].items) ? 'array' : undefined;
}

/** Whether a number can be anywhere in a value of the type. */
export function holdsNumbers(type: AvroType, visited = new Set<AvroType>()): boolean {
  if (visited.has(type)) return false;
  visited.add(type);
  if (type.kind === 'union') return type.branches.some((branch) => holdsNumbers(branch, visited));
  if (type.kind === 'record') return type.fields.some((field) => holdsNumbers(field.type, visited));
  return 'items' in type ? holdsNumbers(type.items, visited) : isNumber(type);
}

/** A type in a few words, such as `array of string`. */
export function describeType(type: AvroType, isItem = false): string {
  const words = nonNullBranchesOf(type).map((branch) => {
    if (branch.kind === 'array' && !isItem) return `array of ${describeType(branch.items, true)}`;
    if (branch.kind === 'record' && !isItem) return `record ${branch.name}`;
    return temporalTypeOf(branch) ?? (decimalOf(branch) ? 'decimal' : branch.kind);
  });
  return words.join(' or ') || 'null';
}

export function flatten(type: AvroType): FlatSchema {
  const leaves: Leaf[] = [];
  const enclosing = new Set<RecordType>();
  let partCount = 0;

  const opens = (branch: AvroType): branch is RecordType =>
    branch.kind === 'record' && !enclosing.has(branch) && enclosing.size < MAX_DEPTH;

  /** The present path comes first in `paths`. */
  function partOf(type: AvroType, paths: string[][], units: string | undefined, isOptional: boolean): Part {
    if (++partCount > MAX_PARTS) throw new SchemaError(`it flattens to more than ${MAX_PARTS} fields`);
    if (opens(type)) {
      enclosing.add(type);
      const fields = type.fields.map(({ name, aliases, ...field }) => {
        const longer = paths.flatMap((path) => [name, ...aliases].map((one) => [...path, one]));
        const part = partOf(field.type, longer.slice(0, 1 + MAX_FORMER_PATHS), field.units ?? units, isOptional);
        return { name, aliases, part };
      });
      enclosing.delete(type);
      return { kind: 'fields', fields };
    }
    if (type.kind === 'union' && type.branches.some(opens) && nonNullBranchesOf(type).every(opens)) {
      const branches = type.branches.map((branch): Part =>
        branch.kind === 'null' ? { kind: 'fields', fields: [] } : partOf(branch, paths, units, true),
      );
      return { kind: 'choice', type, branches };
    }
    const [name, ...aliases] = paths.map(flattenedName);
    const leaf: Leaf = { kind: 'leaf', name, path: paths[0], aliases, type, units, shape: shapeOf(type), isOptional };
    leaves.push(leaf);
    return leaf;
  }

  return { type, root: partOf(type, [[]], undefined, false), leaves };
}
