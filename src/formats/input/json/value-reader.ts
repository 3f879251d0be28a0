import { FALSE_CODE, type StateNames, TRUE_CODE } from '../../../core/signals/state-names';
import type { ColumnStore } from '../column-store';
import { Malformed } from '../limits';
import { base64Decimal } from './base64-decimal';
import type { KeyNode } from './key-tree';
import { mayBeNumber, quotedNumber } from './quoted-number';
import { CLOSE_ARRAY, CLOSE_OBJECT, COLON, type JsonScanner, NOT_JSON, QUOTE, type ValueKind } from './scanner';
import { Held, type Sighting } from './sightings';

const ITEM_WRAPPERS = ['double', 'float', 'int', 'long', 'boolean', 'string'];
const [SMALL_T, SMALL_F, CASE_BIT] = [0x74, 0x66, 0x20];
const PLACEHOLDER = /^"(?:n\\?\/?a|null|none|nil|unknown|unavailable|-+)"$/i;
const LONGEST_PLACEHOLDER_BYTES = 16;

/** Reads the values of single fields into the store's current row, and notes what is new. */
export class ValueReader {
  /** What the last record showed for the first time. */
  readonly sightings: Sighting[] = [];
  /** The numbers of the last record that no schema declares and some output would measure. */
  undeclaredNumbers = 0;
  /** The values of the last record that didn't fit, and were taken as missing. */
  valuesRejected = 0;
  private isStrict = false;

  constructor(
    private readonly scanner: JsonScanner,
    private readonly stateNames: StateNames,
  ) {}

  /** With `isStrict`, a value that doesn't fit throws `Malformed`. */
  beginRecord(isStrict: boolean): void {
    for (let last = this.sightings.pop(); last; last = this.sightings.pop()) last.node.sighted = last.node.seen;
    this.undeclaredNumbers = this.valuesRejected = 0;
    this.isStrict = isStrict;
  }

  /** Moves past `{"double":` and the like, if that is what comes next. */
  opensWrapper(wrappers: readonly string[], node: KeyNode, depth: number): boolean {
    const { scanner } = this;
    const start = scanner.position;
    if (scanner.open(CLOSE_OBJECT, depth) && scanner.peek() === QUOTE) {
      const key = scanner.readString();
      if (wrappers.includes(key) && !node.children?.get(key)?.isDeclared) {
        scanner.expect(COLON);
        return true;
      }
    }
    scanner.position = start;
    return false;
  }

  closeWrapper(depth: number): void {
    const { scanner } = this;
    while (scanner.more(CLOSE_OBJECT)) {
      if (this.isStrict) throw NOT_JSON;
      scanner.skipString();
      scanner.expect(COLON);
      scanner.skipValue(depth + 1);
    }
  }

  /** Passes the value at the scanner, which doesn't fit its field. */
  reject(node: KeyNode, kind: ValueKind, depth: number): void {
    if (this.isStrict) throw new Malformed(`its field ${node.name} holds an unexpected ${kind}`);
    this.valuesRejected++;
    this.scanner.skipValue(depth);
  }

  /** Passes the value at the scanner, and says whether a number was in it. */
  skipsNumber(depth: number): boolean {
    this.scanner.hasSkippedNumber = false;
    this.scanner.skipValue(depth);
    return this.scanner.hasSkippedNumber;
  }

  /** The short way for a bare number under a key that is known to hold them. It says whether that is what came next. */
  takesUsualNumber(node: KeyNode, store: ColumnStore): boolean {
    const { scanner } = this;
    const { scalarSlot, isDeclared } = node;
    const isKnown = isDeclared ? scalarSlot >= 0 : (node.sighted & Held.Number) !== 0;
    if (!isKnown || node.isExploded || (scalarSlot < 0 && node.hasStatistics)) return false;
    if (!scanner.takesShortNumber()) return false;
    if (scalarSlot >= 0) store.scalars[store.scalarBase + scalarSlot] = scanner.number;
    if (!isDeclared && node.isWanted) this.undeclaredNumbers++;
    return true;
  }

  readDeclared(node: KeyNode, kind: ValueKind, store: ColumnStore, depth: number): void {
    const { scanner } = this;
    if (node.scalarSlot >= 0) {
      this.readDeclaredNumber(node, kind, depth);
      store.scalars[store.scalarBase + node.scalarSlot] = scanner.number;
    } else if (node.arraySlot >= 0 && kind === 'array') {
      const start = store.elementCount;
      for (let more = scanner.open(CLOSE_ARRAY, depth); more; more = scanner.more(CLOSE_ARRAY)) {
        const isWrapped =
          scanner.peekKind() === 'object' && !node.decimal && this.opensWrapper(ITEM_WRAPPERS, node, depth + 1);
        this.readDeclaredNumber(node, scanner.peekKind(), depth + 1);
        if (isWrapped) this.closeWrapper(depth + 1);
        store.roomForElements(1)[store.elementCount++] = scanner.number;
      }
      store.endArray(node.arraySlot, start);
    } else if ((node.arraySlot >= 0 && !node.isMixed) || !node.leaf) {
      this.reject(node, kind, depth);
    } else {
      scanner.skipValue(depth);
    }
  }

  /** Leaves the value in `scanner.number`. */
  private readDeclaredNumber(node: KeyNode, kind: ValueKind, depth: number): void {
    const { scanner } = this;
    if (kind === 'number') return scanner.readNumber(true);
    if (
      node.readsBooleans &&
      !node.leaf?.shape &&
      (node.readsText || !node.isMixed || node.leaf?.stateType?.kind === 'boolean') &&
      this.readState(node, kind, depth) !== 0
    )
      return;
    if (node.decimal && base64Decimal.read(scanner, node.decimal, depth))
      return void (scanner.number = base64Decimal.number);
    if (node.isMixed) {
      scanner.skipValue(depth);
      return void (scanner.number = NaN);
    }
    const start = scanner.position;
    if (kind === 'null') scanner.skipValue(depth);
    const value = kind === 'null' ? NaN : kind === 'string' ? quotedNumber(scanner.readString()) : undefined;
    // A time field may be declared as a number and still be written as an ISO 8601 time.
    if (value === undefined && !(kind === 'string' && node.mark >= 0)) {
      scanner.position = start;
      this.reject(node, kind, depth);
    }
    scanner.number = value ?? NaN;
  }

  /** Leaves the code of a boolean or text that is wanted in `scanner.number`, and gives its bit. Else it gives 0. */
  private readState(node: KeyNode, kind: ValueKind, depth: number): number {
    const { scanner } = this;
    const { bytes, position: start } = scanner;
    if (kind === 'boolean') {
      scanner.skipValue(depth);
      scanner.number = bytes[start] === SMALL_T ? TRUE_CODE : FALSE_CODE;
      return Held.Boolean;
    }
    const initial = bytes[start + 1] | CASE_BIT;
    if (kind !== 'string' || !(node.readsText || initial === SMALL_T || initial === SMALL_F)) return 0;
    const text = scanner.readString();
    const isBoolean = /^(?:true|false)$/i.test(text) && (!node.readsText || node.leaf?.typeText === 'boolean');
    if (isBoolean) scanner.number = initial === SMALL_T ? TRUE_CODE : FALSE_CODE;
    else if (node.readsText) scanner.number = this.stateNames.codeOf(text);
    else scanner.position = start;
    return isBoolean ? Held.Boolean : node.readsText ? Held.Text : 0;
  }

  /** With no schema to say otherwise, what doesn't fit is a missing value. */
  readUndeclared(node: KeyNode, kind: ValueKind, store: ColumnStore, depth: number): void {
    const { scanner } = this;
    const start = scanner.position;
    let held: number = Held.Number;
    if (kind === 'number') scanner.readNumber(node.scalarSlot >= 0);
    else if (kind === 'array') held = this.readUndeclaredArray(node, store, depth);
    else held = this.readOther(node, kind, depth);
    if ((node.sighted & held) !== held) {
      node.sighted |= held;
      this.sightings.push({ node, held, kind, start, end: scanner.position });
    }
    if (held & (Held.Scalar | Held.Array) && node.isWanted) this.undeclaredNumbers++;
    if (held & Held.Scalar && node.scalarSlot >= 0) store.scalars[store.scalarBase + node.scalarSlot] = scanner.number;
    else if (node.hasStatistics && held !== 0 && !(held & Held.Array && node.arraySlot >= 0)) {
      // A time may well be a number in one record and text in the next.
      if (kind !== 'string' || node.mark < 0) this.valuesRejected++;
    }
  }

  /** Gives bits of `Held` for what is neither a bare number nor null. A quoted one is left in `scanner.number`. */
  private readOther(node: KeyNode, kind: ValueKind, depth: number): number {
    const { scanner } = this;
    const state = node.readsBooleans ? this.readState(node, kind, depth) : 0;
    if (state !== 0) return state;
    if (kind !== 'string') return this.skipsNumber(depth) ? Held.NestedNumbers : Held.Other;
    const { bytes, position: start } = scanner;
    const hasEscapes = scanner.skipString();
    const end = scanner.position;
    if (!node.isWanted) return Held.Other;
    if (mayBeNumber(bytes, start + 1, end - 1)) {
      scanner.position = hasEscapes ? start : end;
      const text = hasEscapes ? scanner.readString() : bytes.toString('latin1', start + 1, end - 1);
      const value = quotedNumber(text);
      scanner.number = value ?? NaN;
      if (Number.isFinite(value)) return Held.QuotedNumber | Held.Digits;
      if (value !== undefined) return text.trim() === '' ? 0 : Held.QuotedNumber;
    }
    if (node.seen & Held.Other || end - start > LONGEST_PLACEHOLDER_BYTES) return Held.Other;
    return PLACEHOLDER.test(bytes.toString('latin1', start, end)) ? Held.Placeholder : Held.Other;
  }

  /** An array without items, or with only nulls, says nothing of its kind yet. */
  private readUndeclaredArray(node: KeyNode, store: ColumnStore, depth: number): number {
    const { scanner } = this;
    const start = store.elementCount;
    const isCopied = node.arraySlot >= 0;
    let items = 0;
    let misfits = 0;
    for (let more = scanner.open(CLOSE_ARRAY, depth); more; more = scanner.more(CLOSE_ARRAY)) {
      const kind = scanner.peekKind();
      let held: number = kind === 'null' ? 0 : Held.Number;
      if (kind === 'number') scanner.readNumber(isCopied);
      else if (kind === 'null') scanner.skipValue(depth + 1);
      else held = this.readOther(node, kind, depth + 1);
      items |= held;
      if (held !== 0 && !(held & Held.Scalar)) misfits++;
      if (isCopied) store.roomForElements(1)[store.elementCount++] = held & Held.Scalar ? scanner.number : NaN;
    }
    const states = (items & Held.Boolean ? Held.Booleans : 0) | (items & Held.Text ? Held.Texts : 0);
    const numbers = states | (items & Held.Number ? Held.Numbers : items & Held.QuotedNumber ? Held.QuotedNumbers : 0);
    // Without a number in it, it is one missing value, and doesn't make the window's array longer.
    if (numbers === 0 && misfits > 0) store.elementCount = start;
    else if (isCopied && node.hasStatistics) this.valuesRejected += misfits;
    if (isCopied) store.endArray(node.arraySlot, start);
    return numbers | (items & ~Held.Scalar);
  }
}
