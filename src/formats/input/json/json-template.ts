import { MAX_RUN_FIELDS } from '../runs/memory-layout';
import type { Run, RunField } from '../runs/run';
import type { KeyNode } from './key-tree';
import { mayBeNumber } from './quoted-number';
import { JsonScanner } from './scanner';
import { Held } from './sightings';

const scanner = new JsonScanner();

/** Whether a bare number under the key is stored or passed over, and nothing more. */
function takesNumbers(node: KeyNode, hasSchema: boolean): boolean {
  if (node.isDeclared) return node.scalarSlot >= 0 || isUnread(node);
  const isKnown = (node.seen & Held.Number) !== 0 && !(hasSchema && node.isWanted);
  return isKnown && (node.scalarSlot >= 0 || !node.hasStatistics);
}

/** Whether booleans under the key are passed over, and so is text that is no number. */
function isUnread(node: KeyNode): boolean {
  if (node.isDeclared) return node.leaf !== undefined && node.scalarSlot < 0 && node.arraySlot < 0;
  return (node.seen & Held.Other) !== 0 && !node.readsBooleans && !node.hasStatistics;
}

function fieldOf({ scalarSlot, mark, markedIndex, decimal, clockType }: KeyNode): RunField {
  return { slot: scalarSlot, mark, markedIndex, holdsTime: !decimal, clockType };
}

function hasRepeats(places: readonly number[]): boolean {
  const used = places.filter((place) => place >= 0);
  return new Set(used).size < used.length;
}

/**
 * Where the values were in the last message. The messages of a run have the same bytes between their values, so the same
 * keys, nesting and spaces.
 */
export class JsonTemplate {
  private count = 0;
  private readonly nodes: KeyNode[] = [];
  private readonly starts = new Int32Array(MAX_RUN_FIELDS);
  private readonly ends = new Int32Array(MAX_RUN_FIELDS);

  clear(): void {
    this.count = 0;
  }

  addValue(node: KeyNode, start: number, end: number): void {
    const index = this.count++;
    if (index >= MAX_RUN_FIELDS) return;
    this.nodes[index] = node;
    this.starts[index] = start;
    this.ends[index] = end;
  }

  read(run: Run, hasSchema: boolean): void {
    const nodes = this.nodes.slice(0, this.count);
    if (this.count > MAX_RUN_FIELDS || !areIndependent(nodes)) run.count = 0;
    scanner.begin(run.bytes, 0, 0);
    let position = run.templateStart;
    for (let index = 0; index < nodes.length && run.count > 0; position = this.ends[index++]) {
      const field = fieldOf(nodes[index]);
      run.expect(position, this.starts[index]);
      run.beginField(field);
      readValues(run, nodes[index], takesNumbers(nodes[index], hasSchema));
      run.endField(field);
    }
    run.expect(position, run.templateEnd);
  }
}

/** Not so where a key comes twice, or a value can make a tombstone or one of Connect's envelopes of the message. */
function areIndependent(nodes: readonly KeyNode[]): boolean {
  if (nodes.some(({ path }) => path.length === 0 || (path.length > 1 && path[0] === 'schema'))) return false;
  return !hasRepeats(nodes.map((node) => node.scalarSlot)) && !hasRepeats(nodes.map((node) => node.mark));
}

function readValues(run: Run, node: KeyNode, isNumeric: boolean): void {
  const [takesText, mayCount] = [isUnread(node), !node.isDeclared && node.isWanted];
  const readValue = (): number | undefined => {
    const start = scanner.position;
    const kind = scanner.peekKind();
    if (scanner.position !== start || kind === 'object' || kind === 'array') return undefined;
    if (kind === 'number' ? !isNumeric : !takesText) return undefined;
    if (kind === 'number') scanner.readNumber(true);
    else scanner.skipValue(1);
    if (kind === 'string' && mayCount && mayBeNumber(scanner.bytes, start + 1, scanner.position - 1)) return undefined;
    return kind === 'number' ? scanner.number : NaN;
  };
  for (let record = 0; record < run.count; record++) {
    record = run.calls.json(record, run.count, run.targetAt, run.stride, +isNumeric, +takesText, +mayCount);
    if (record < run.count) run.readOne(record, scanner, readValue);
  }
}
