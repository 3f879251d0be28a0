import {
  type AvroType,
  type RecordType,
  branchesOf,
  decimalOf,
  nonNullBranchesOf,
  temporalTypeOf,
} from '../../avro/types';
import type { DeclaredField, FieldTree, Shape, StateType } from '../../fields/declared-field';
import { flattenedName } from '../../fields/field-names';
import { SchemaError } from '../../registered-schema';
import { type GroupType, groupTypeOf } from '../groups/group-type';
import { MAX_DEPTH, MAX_SCHEMA_PARTS } from '../limits';

/** The aliases of nested records multiply. */
const MAX_FORMER_PATHS = 16;

/** By logical type. */
export const CLOCK_UNITS = new Map<string | undefined, DeclaredField['clockUnit']>([
  ['timestamp-millis', 'ms'],
  ['local-timestamp-millis', 'ms'],
  ['timestamp-micros', 'us'],
  ['local-timestamp-micros', 'us'],
  ['timestamp-nanos', 'ns'],
  ['local-timestamp-nanos', 'ns'],
  ['date', 'days'],
  ['time-millis', 'none'],
  ['time-micros', 'none'],
]);

/** What few fields are asked for is worked out on demand, since a fleet's schemas have a million fields. */
export class AvroField implements DeclaredField {
  readonly kind = 'leaf';
  readonly name: string;
  readonly path: readonly string[];
  readonly aliases: readonly string[];
  readonly shape: Shape | undefined;

  /** The present path comes first in `paths`. */
  constructor(
    readonly type: AvroType,
    paths: readonly string[][],
    readonly units: string | undefined,
    readonly isOptional: boolean,
  ) {
    [this.name, ...this.aliases] = paths.map(flattenedName);
    this.path = paths[0];
    this.shape = shapeOf(type);
  }

  get stateType(): StateType | undefined {
    const { shape, branches } = itemsOf(this.type);
    const isState = ({ kind }: AvroType): boolean => kind === 'boolean' || kind === 'enum' || kind === 'string';
    if (!branches.some(isState) || !branches.every((branch) => isState(branch) || isNumber(branch))) return undefined;
    const kind = branches.some((branch) => branch.kind === 'enum' || branch.kind === 'string') ? 'text' : 'boolean';
    return { shape, kind, symbols: branches.flatMap((branch) => (branch.kind === 'enum' ? branch.symbols : [])) };
  }

  get isFloat(): boolean {
    return itemsOf(this.type).branches.some((branch) => branch.kind === 'float');
  }

  get typeText(): string {
    return describeType(this.type);
  }

  get holdsNumbers(): boolean {
    return holdsNumbers(this.type);
  }

  get groupType(): GroupType | undefined {
    return groupTypeOf(this.type);
  }

  get clockUnit(): DeclaredField['clockUnit'] {
    return this.shape ? undefined : CLOCK_UNITS.get(nonNullBranchesOf(this.type).map(temporalTypeOf)[0]);
  }

  get wrappers(): string[] | undefined {
    return this.type.kind === 'union' ? wrappersOf(this.type) : undefined;
  }
}

export type Part = FieldTree<AvroField>;

function wrappersOf(union: AvroType): string[] {
  return branchesOf(union).flatMap((branch) =>
    'name' in branch ? [branch.name, branch.name.replace(/.*\./, '')] : [branch.kind],
  );
}

function isNumber(type: AvroType): boolean {
  if (type.kind === 'int' || type.kind === 'long') return temporalTypeOf(type) === undefined;
  return type.kind === 'float' || type.kind === 'double' || decimalOf(type) !== undefined;
}

function isNumeric(type: AvroType): boolean {
  const branches = nonNullBranchesOf(type);
  return branches.length > 0 && branches.every(isNumber);
}

function shapeOf(type: AvroType): Shape | undefined {
  if (isNumeric(type)) return 'scalar';
  const branches = nonNullBranchesOf(type);
  return branches.length === 1 && branches[0].kind === 'array' && isNumeric(branches[0].items) ? 'array' : undefined;
}

/** The types of a field's single values. */
function itemsOf(type: AvroType): { shape: Shape; branches: AvroType[] } {
  const branches = nonNullBranchesOf(type);
  if (branches.length !== 1 || branches[0].kind !== 'array') return { shape: 'scalar', branches };
  return { shape: 'array', branches: nonNullBranchesOf(branches[0].items) };
}

function holdsNumbers(type: AvroType, visited = new Set<AvroType>()): boolean {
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

export function flatten(type: AvroType): { root: Part; fields: AvroField[] } {
  const leaves: AvroField[] = [];
  const enclosing = new Set<RecordType>();
  let partCount = 0;

  const opens = (branch: AvroType): branch is RecordType =>
    branch.kind === 'record' && !enclosing.has(branch) && enclosing.size < MAX_DEPTH;

  function partOf(type: AvroType, paths: string[][], units: string | undefined, isOptional: boolean): Part {
    if (++partCount > MAX_SCHEMA_PARTS) throw new SchemaError(`it flattens to more than ${MAX_SCHEMA_PARTS} fields`);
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
      return { kind: 'choice', wrappers: wrappersOf(type), branches };
    }
    const leaf = new AvroField(type, paths, units, isOptional);
    leaves.push(leaf);
    return leaf;
  }

  return { root: partOf(type, [[]], undefined, false), fields: leaves };
}
