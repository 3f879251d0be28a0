import {
  type AvroType,
  type CollectionType,
  branchesOf,
  decimalOf,
  isVariableDecimal,
  nonNullBranchesOf,
  temporalTypeOf,
} from '../../avro/types';
import type { DeclaredField, Shape, StateType } from '../../fields/declared-field';
import { flattenedName } from '../../fields/field-names';
import { CLOCK_TYPES, type ClockType } from '../event-time';
import { type GroupType, groupTypeOf } from '../groups/group-type';

/** Where a type stands in a schema, and what it has from the fields around it. */
export interface Place {
  /** The present path comes first, and then those that aliases give. */
  readonly paths: readonly string[][];
  readonly units?: string;
  readonly doc?: string;
  readonly isOptional: boolean;
  readonly hasWrappers: boolean;
  readonly isInSample?: boolean;
  readonly entryName?: string;
}

/** What few fields are asked for is worked out on demand, since a fleet's schemas have a million fields. */
export class AvroField implements DeclaredField {
  readonly kind = 'leaf';
  readonly name: string;
  readonly path: readonly string[];
  readonly aliases: readonly string[];
  readonly shape: Shape | undefined;
  readonly units: string | undefined;
  readonly doc: string | undefined;
  readonly isOptional: boolean;
  readonly entryName: string | undefined;
  private readonly hasWrappers: boolean;

  constructor(
    readonly type: AvroType,
    place: Place,
  ) {
    [this.name, ...this.aliases] = place.paths.map(flattenedName);
    this.path = place.paths[0];
    this.shape = shapeOf(type);
    this.units = place.units;
    this.doc = place.doc;
    this.isOptional = place.isOptional;
    this.entryName = place.entryName;
    this.hasWrappers = place.hasWrappers;
  }

  /** Present where it is one array or map, which may be null. */
  get collection(): CollectionType | undefined {
    const [only, other] = nonNullBranchesOf(this.type);
    return only && !other && 'items' in only ? only : undefined;
  }

  get isMap(): boolean {
    return this.collection?.kind === 'map';
  }

  get mixedShape(): Shape | undefined {
    const { shape, branches } = itemsOf(this.type);
    return !this.shape && branches.some(isNumber) ? shape : undefined;
  }

  get base64Decimal(): DeclaredField['base64Decimal'] {
    const { branches } = itemsOf(this.type);
    return branches.some(isVariableDecimal) ? 'variable' : branches.map(decimalOf).find((one) => one?.isBase64);
  }

  get stateType(): StateType | undefined {
    const { shape, branches } = itemsOf(this.type);
    const isState = ({ kind }: AvroType): boolean => kind === 'boolean' || kind === 'enum' || kind === 'string';
    if (!branches.some(isState) || !branches.every((branch) => isState(branch) || isNumber(branch))) return undefined;
    const kind = branches.every((branch) => branch.kind === 'boolean') ? 'boolean' : 'text';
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
    return this.clockType?.unit;
  }

  get clockType(): ClockType | undefined {
    return this.shape ? undefined : CLOCK_TYPES.get(nonNullBranchesOf(this.type).map(temporalTypeOf)[0]);
  }

  get wrappers(): string[] | undefined {
    return this.hasWrappers && this.type.kind === 'union' ? wrappersOf(this.type) : undefined;
  }
}

export function wrappersOf(union: AvroType): string[] {
  return branchesOf(union).flatMap((branch) =>
    'name' in branch ? [branch.name, branch.name.replace(/.*\./, '')] : [branch.kind],
  );
}

export function isNumber(type: AvroType): boolean {
  if (type.kind === 'int' || type.kind === 'long') return temporalTypeOf(type) === undefined;
  return type.kind === 'float' || type.kind === 'double' || decimalOf(type) !== undefined || isVariableDecimal(type);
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
    if (isVariableDecimal(branch)) return 'decimal';
    if (branch.kind === 'record' && !isItem) return `record ${branch.name}`;
    return temporalTypeOf(branch) ?? (decimalOf(branch) ? 'decimal' : branch.kind);
  });
  return words.join(' or ') || 'null';
}
