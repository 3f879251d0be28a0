import type { Body } from '../frame';
import { integerValue } from '../groups/group-value';
import type { PlainValue } from '../plain-value';
import { base64Decimal } from './base64-decimal';
import type { KeyNode } from './key-tree';
import { CLOSE_ARRAY, CLOSE_OBJECT, COLON, JsonScanner, OPEN_ARRAY, OPEN_OBJECT } from './scanner';

/** Its own, since keys are read while the marks of a value are in use. */
const scanner = new JsonScanner();

export function beginsLikeJson({ bytes, start, end }: Body): boolean {
  if (start < end && bytes[start] === OPEN_OBJECT) return true;
  scanner.begin(bytes, start, end);
  return scanner.peek() === OPEN_OBJECT || scanner.peek() === OPEN_ARRAY;
}

/** Throws `Malformed` unless the body is one JSON value, or several objects. */
export function checkJson({ bytes, start, end }: Body): void {
  scanner.begin(bytes, start, end);
  do scanner.skipValue(0);
  while (scanner.peek() === OPEN_OBJECT);
  scanner.expectEnd();
}

/** One value, or several objects as a list. `root` tells decimals and the wrappers of unions. Throws `Malformed`. */
export function plainJsonOf({ bytes, start, end }: Body, root?: KeyNode): PlainValue {
  scanner.begin(bytes, start, end);
  const values = [readPlain(root, 0)];
  while (scanner.peek() === OPEN_OBJECT) values.push(readPlain(root, 0));
  scanner.expectEnd();
  return values.length === 1 ? values[0] : values;
}

function readPlain(node: KeyNode | undefined, depth: number): PlainValue {
  if (node?.decimal && base64Decimal.read(scanner, node.decimal, depth)) return base64Decimal.number;
  const kind = scanner.peekKind();
  const start = scanner.position;
  if (kind === 'string') return scanner.readString();
  if (kind === 'object') return readObject(node, depth);
  if (kind === 'array') {
    const items: PlainValue[] = [];
    for (let more = scanner.open(CLOSE_ARRAY, depth); more; more = scanner.more(CLOSE_ARRAY))
      items.push(readPlain(node, depth + 1));
    return items;
  }
  if (kind !== 'number') {
    scanner.skipValue(depth);
    return kind === 'null' ? null : scanner.position - start === 'true'.length;
  }
  scanner.readNumber(true);
  const text = scanner.bytes.toString('latin1', start, scanner.position);
  return /^-?\d{16,40}$/.test(text) ? integerValue(BigInt(text)) : scanner.number;
}

function readObject(node: KeyNode | undefined, depth: number): PlainValue {
  const members: [string, PlainValue][] = [];
  const isWrapper = (key: string): boolean =>
    node?.wrappers?.includes(key) === true && !node.children?.get(key)?.isDeclared;
  for (let more = scanner.open(CLOSE_OBJECT, depth); more; more = scanner.more(CLOSE_OBJECT)) {
    const key = scanner.readString();
    scanner.expect(COLON);
    members.push([key, readPlain(isWrapper(key) ? node : node?.children?.get(key), depth + 1)]);
  }
  return members.length === 1 && isWrapper(members[0][0]) ? members[0][1] : Object.fromEntries(members);
}
