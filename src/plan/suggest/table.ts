import type { DeclaredField } from '../../formats/fields/declared-field';
import { flattenedName } from '../../formats/fields/field-names';
import { isDecimalNumber } from '../../formats/input/event-time';
import { isPlainObject, type PlainValue } from '../../formats/input/plain-value';
import { wordsOf } from './names';

const MAX_COLUMNS = 5000;
const MAX_CELLS = 2_000_000;
const MAX_ROWS = 40_000;
/** Of an array's elements, over all rows. */
const MAX_ELEMENTS = 4000;

export interface SampledMessage {
  readonly partition: number;
  readonly stampMs: number;
  readonly key: PlainValue;
  /** One, or those of a JSON array or of JSON lines. */
  readonly values: readonly PlainValue[];
}

export type Scalar = boolean | number | bigint | string;

/** A field's name for a setting. Characters such as `*` and `,` mean something there, so they are avoided. */
export function spellingOf(path: readonly string[]): string {
  return path.length > 0 && path.every((part) => /^\w+(?:-\w+)*$/.test(part)) ? path.join('.') : flattenedName(path);
}

/** What one field has held. Nulls are left out. */
export class Column {
  /** As the output spells it. */
  readonly name: string;
  readonly spelling: string;
  /** Those of the last part of the path. */
  readonly words: readonly string[];
  readonly rows: number[] = [];
  readonly values: Scalar[] = [];
  /** Follows `values`, with NaN for what is no number. Quoted numbers count. */
  readonly numbers: number[] = [];
  /** The first arrays of numbers. */
  readonly arrays: number[][] = [];
  bareCount = 0;
  quotedCount = 0;
  textCount = 0;
  booleanCount = 0;
  /** Of the lists of records or of lists, and the maps of numbers, that it has held. */
  nestedElementCount = 0;
  private elementCount = 0;

  constructor(
    readonly path: readonly string[],
    readonly declared: DeclaredField | undefined,
  ) {
    this.name = flattenedName(path);
    this.spelling = spellingOf(path);
    this.words = wordsOf(path.at(-1) ?? 'value');
  }

  /** Whether a worker can take statistics of it, if need be once a setting names it. */
  get isNumeric(): boolean {
    if (this.declared && !this.declared.holdsNumbers) return false;
    return this.bareCount > 0 || this.arrays.length > 0 || this.quotedCount > 9 * this.textCount;
  }

  get isInteger(): boolean {
    return this.arrays.length === 0 && this.numbers.every((value) => Number.isInteger(value) || Number.isNaN(value));
  }

  add(row: number, value: Scalar): void {
    const isQuoted = typeof value === 'string' && isDecimalNumber(value);
    const isBare = typeof value === 'number' || typeof value === 'bigint';
    if (isQuoted) this.quotedCount++;
    else if (isBare) this.bareCount++;
    else if (typeof value === 'boolean') this.booleanCount++;
    else if (value !== '') this.textCount++;
    this.rows.push(row);
    this.values.push(value);
    this.numbers.push(isQuoted || isBare ? Number(value) : NaN);
  }

  addList(list: readonly PlainValue[]): void {
    const first = list.find((item) => item !== null);
    if (typeof first === 'object') this.nestedElementCount += list.length;
    else if (typeof first === 'number' || typeof first === 'bigint') {
      if (this.elementCount > MAX_ELEMENTS && this.arrays.length >= 8) return;
      this.elementCount += list.length;
      this.arrays.push(list.slice(0, MAX_ELEMENTS).map((item) => Number(item ?? NaN)));
    }
  }
}

/** A row is a sample: an object of a message, or under `explode` an element of it. Rows are in order of arrival. */
export interface Table {
  readonly columns: readonly Column[];
  /** By row. */
  readonly messages: readonly SampledMessage[];
}

export function isUnder(path: readonly string[], parent: readonly string[] | undefined): boolean {
  return parent !== undefined && parent.every((part, depth) => path[depth] === part);
}

interface Node {
  readonly path: readonly string[];
  readonly children: Map<string, Node>;
  readonly declared: DeclaredField | undefined;
  readonly isExploded: boolean;
  column?: Column;
}

export function valueAt(value: PlainValue, path: readonly string[]): PlainValue {
  return path.reduce<PlainValue>((at, part) => (isPlainObject(at) && Object.hasOwn(at, part) ? at[part] : null), value);
}

function elementsAt(value: PlainValue, path: readonly string[]): readonly PlainValue[] {
  const found = valueAt(value, path);
  if (isPlainObject(found)) return Object.entries(found).map(([key, entry]) => ({ key, value: entry }));
  return Array.isArray(found) ? (found as readonly PlainValue[]) : [];
}

/** Flattens messages as a worker does. */
export function tableOf(
  sampled: readonly SampledMessage[],
  declared: ReadonlyMap<string, DeclaredField>,
  explode?: readonly string[],
): Table {
  const columns: Column[] = [];
  const messages: SampledMessage[] = [];
  let [cellCount, nodeCount] = [0, 0];
  const nodeAt = (path: readonly string[]): Node => {
    nodeCount++;
    const isExploded = path.length === explode?.length && isUnder(path, explode);
    return { path, children: new Map(), declared: declared.get(flattenedName(path)), isExploded };
  };
  const columnOf = (node: Node): Column =>
    (node.column ??= columns[columns.push(new Column(node.path, node.declared)) - 1]);

  const visit = (node: Node, given: PlainValue, element: PlainValue): void => {
    const value = node.isExploded ? element : given;
    if (value === null) return;
    cellCount++;
    if (typeof value !== 'object') return columnOf(node).add(messages.length, value);
    if (!isPlainObject(value)) return columnOf(node).addList(value);
    const keys = Object.keys(value);
    // A declared field that holds an object is a map. One of text is opened, since its entries can label groups.
    if (node.declared?.holdsNumbers && !node.isExploded) return void (columnOf(node).nestedElementCount += keys.length);
    for (const key of keys) {
      let child = node.children.get(key);
      if (!child && nodeCount < MAX_COLUMNS) node.children.set(key, (child = nodeAt([...node.path, key])));
      if (child) visit(child, value[key], element);
    }
  };

  const root = nodeAt([]);
  for (const message of sampled) {
    for (const value of message.values) {
      for (const element of explode ? elementsAt(value, explode) : [null]) {
        if (cellCount > MAX_CELLS || messages.length >= MAX_ROWS) break;
        visit(root, value, element);
        messages.push(message);
      }
    }
  }
  return { columns: columns.filter((column) => column.name !== ''), messages };
}
