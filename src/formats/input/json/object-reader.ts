import { UNDECODABLE } from '../../../core/columns';
import type { ColumnStore } from '../column-store';
import { Malformed } from '../limits';
import type { JsonTemplate } from './json-template';
import type { KeyNode, KeyTree } from './key-tree';
import { CLOSE_ARRAY, CLOSE_OBJECT, COLON, type JsonScanner, NOT_JSON, OPEN_OBJECT, type ValueKind } from './scanner';
import { ValueReader } from './value-reader';

const NO_OBJECTS = new Malformed('it is a JSON array without any object');

/** Walks the objects of a JSON message along a topic's keys, and gives each sample a row of the store. */
export class ObjectReader {
  readonly values: ValueReader;
  /** The last record had a number under a key for which there is no room. */
  hasUnlistedNumber = false;

  constructor(
    private readonly tree: KeyTree,
    private readonly scanner: JsonScanner,
    private readonly template: JsonTemplate,
  ) {
    this.values = new ValueReader(scanner, tree.catalog.stateNames);
  }

  /** Reads all that the scanner has. Throws `Malformed`, with `isStrict` also for a value that doesn't fit. */
  read(store: ColumnStore, isStrict: boolean): void {
    const { scanner } = this;
    const { root } = this.tree;
    this.values.beginRecord(isStrict);
    this.hasUnlistedNumber = false;
    this.template.clear();
    // A schema may make the array itself a field.
    if (scanner.peekKind() === 'array' && !root.leaf) this.readList(store);
    else this.readObject(store, 0);
    while (scanner.peek() === OPEN_OBJECT) {
      store.endObject();
      store.beginObject();
      this.readObject(store, 0);
    }
    scanner.expectEnd();
  }

  private readList(store: ColumnStore): void {
    const { scanner } = this;
    let count = 0;
    let hasObject = false;
    for (let more = scanner.open(CLOSE_ARRAY, 0); more; more = scanner.more(CLOSE_ARRAY)) {
      if (count++ > 0) {
        store.endObject();
        store.beginObject();
      }
      if (scanner.peek() === OPEN_OBJECT) {
        hasObject = true;
        this.readObject(store, 1);
      } else {
        scanner.skipValue(1);
        store.refuseObject(UNDECODABLE);
      }
    }
    if (count === 0) store.hasList = true;
    else if (!hasObject) throw NO_OBJECTS;
  }

  private readObject(store: ColumnStore, depth: number): void {
    const { tree, values } = this;
    const numbersBefore = values.undeclaredNumbers;
    this.readValue(tree.root, store, depth);
    // Without a schema, an object that lacks the list may be of another kind, whose numbers must not be lost.
    const lacksOnlyList =
      !tree.root.isDeclared &&
      tree.catalog.requests.explode !== undefined &&
      values.undeclaredNumbers === numbersBefore;
    if (tree.declaresList || lacksOnlyList) store.hasList = true;
  }

  private readValue(node: KeyNode, store: ColumnStore, depth: number): void {
    const { scanner, values } = this;
    const kind = scanner.peekKind();
    const start = scanner.position;
    if (kind === 'object' && node.wrappers && values.opensWrapper(node.wrappers, node, depth)) {
      this.readValue(node, store, depth + 1);
      return values.closeWrapper(depth);
    }
    if (node.isExploded) return this.readSamples(node, kind, store, depth);
    if (kind === 'object' && node.entries) return this.readEntries(node.entries, store, depth);
    if (kind === 'object' && !node.leaf) {
      if (node.hasStatistics || node.isGroup) values.valuesRejected++;
      return this.readMembers(node, store, depth);
    }
    if (node.isGroup && !node.decimal && (kind === 'object' || kind === 'array'))
      return values.reject(node, kind, depth);
    if (kind === 'null') scanner.skipValue(depth);
    else if (node.isDeclared) values.readDeclared(node, kind, store, depth);
    else values.readUndeclared(node, kind, store, depth);
    this.noteValue(node, start, store);
  }

  private noteValue(node: KeyNode, start: number, store: ColumnStore): void {
    const end = this.scanner.position;
    if (node.mark >= 0) store.setMark(node.mark, start, end, node.markedIndex);
    this.template.addValue(node, start, end);
  }

  private readMembers(parent: KeyNode, store: ColumnStore, depth: number): void {
    const { scanner, values } = this;
    let previous: KeyNode | undefined;
    for (let more = scanner.open(CLOSE_OBJECT, depth); more; more = scanner.more(CLOSE_OBJECT)) {
      let node: KeyNode | undefined = previous ? previous.nextKey : parent.firstChild;
      scanner.peek();
      if (!node || node.isForgotten || !scanner.takesKey(node.spelling)) {
        node = this.tree.childOf(parent, scanner.readString());
        if (previous) previous.nextKey = node;
        else parent.firstChild = node;
        scanner.expect(COLON);
      }
      scanner.peek();
      const start = scanner.position;
      if (!node) this.hasUnlistedNumber = values.skipsNumber(depth + 1) || this.hasUnlistedNumber;
      else if (values.takesUsualNumber(node, store)) this.noteValue(node, start, store);
      else this.readValue(node, store, depth + 1);
      previous = node ?? previous;
    }
  }

  private readSamples(node: KeyNode, kind: ValueKind, store: ColumnStore, depth: number): void {
    const { scanner, tree } = this;
    const isMap = kind === 'object';
    if (kind === 'null') return scanner.skipValue(depth);
    if (node.isDeclared && kind !== (node.children?.has('item') ? 'array' : 'object'))
      return this.values.reject(node, kind, depth);
    const item = tree.partOf(node, isMap ? 'value' : 'item');
    const key = isMap ? tree.partOf(node, 'key') : undefined;
    const closer = isMap ? CLOSE_OBJECT : CLOSE_ARRAY;
    store.hasList = true;
    // Some producers write a list of one value as that value.
    const isSingle = !isMap && kind !== 'array';
    for (let more = isSingle || scanner.open(closer, depth); more; more = !isSingle && scanner.more(closer)) {
      store.enterSample();
      if (key) this.readKey(key, store, depth + 1);
      this.readValue(item, store, depth + 1);
    }
    store.leaveSample();
  }

  private readKey(key: KeyNode, store: ColumnStore, depth: number): void {
    if (this.scanner.peekKind() !== 'string') throw NOT_JSON;
    this.readValue(key, store, depth);
    this.scanner.expect(COLON);
  }

  private readEntries({ keys, nodes }: NonNullable<KeyNode['entries']>, store: ColumnStore, depth: number): void {
    const { scanner } = this;
    for (let more = scanner.open(CLOSE_OBJECT, depth); more; more = scanner.more(CLOSE_OBJECT)) {
      scanner.peek();
      const start = scanner.position;
      const hasEscapes = scanner.skipString();
      if (hasEscapes) scanner.position = start;
      const index = hasEscapes
        ? keys.indexOf(scanner.readString())
        : keys.indexAt(scanner.bytes, start + 1, scanner.position - 1);
      scanner.expect(COLON);
      if (index < 0) scanner.skipValue(depth + 1);
      else this.readValue(nodes[index], store, depth + 1);
    }
  }
}
