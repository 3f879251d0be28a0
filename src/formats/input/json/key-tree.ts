import type { DeclaredField, FieldTree } from '../../fields/declared-field';
import type { FieldCatalog } from '../../fields/field-catalog';
import { flattenedName } from '../../fields/field-names';
import type { SourceField } from '../../fields/output-fields';
import { EntryKeys } from '../entry-keys';
import { MAX_SCHEMA_PARTS } from '../limits';
import { type Spelling, spellingOf } from './scanner';

/** Keys that no schema declares. Beyond these, new ones are passed over. */
const MAX_UNDECLARED_KEYS = 10_000;
const MAX_KEY_LENGTH = 256;
/** The children of an exploded key: for the elements of a list, and for the two halves of a map's entries. */
export type SamplePart = 'item' | 'key' | 'value';

/** One key at one place in a topic's JSON objects. */
export class KeyNode {
  readonly name: string;
  readonly spelling: Spelling;
  children: Map<string, KeyNode> | undefined = undefined;
  /** The child that came first last time, and the key that followed this one. Most producers keep their order. */
  firstChild: KeyNode | undefined = undefined;
  nextKey: KeyNode | undefined = undefined;
  isForgotten = false;
  scalarSlot = -1;
  arraySlot = -1;
  mark = -1;
  /** For a marked key: its index in `KeyTree.marked`. */
  markedIndex = -1;
  isGroup = false;
  /** Some output would measure a number here. */
  isWanted = false;
  readsBooleans = false;
  readsText = false;
  isDeclared = false;
  isExploded = false;
  /** For a map of a schema: the entries that settings name. Its other keys are passed over. */
  entries: { readonly keys: EntryKeys; readonly nodes: readonly KeyNode[] } | undefined = undefined;
  /** A union of numbers and other types, which are missing values. */
  isMixed = false;
  clockType: DeclaredField['clockType'] = undefined;
  decimal: DeclaredField['base64Decimal'] = undefined;
  leaf: DeclaredField | undefined = undefined;
  /** The branch names that Avro's JSON encoding may wrap the value in. */
  wrappers: readonly string[] | undefined = undefined;
  /** The bits of `Held` that have been dealt with. */
  seen = 0;
  /** Those and the current record's, which may repeat a key a million times. */
  sighted = 0;
  /** Without a subject: some output writes it, so a value that doesn't fit is a rejected one. */
  hasStatistics = false;

  constructor(readonly path: readonly string[]) {
    this.name = flattenedName(path);
    this.spelling = spellingOf(path.at(-1) ?? '');
  }
}

export class KeyTree {
  readonly root = new KeyNode([]);
  readonly marked: KeyNode[] = [];
  private readonly added: { parent: KeyNode; key: string; node: KeyNode }[] = [];
  /** Its schema has the list of `explode`, so an object that lacks it has no samples. */
  declaresList = false;
  private declaredCount = 0;
  private undeclaredCount = 0;

  constructor(
    readonly catalog: FieldCatalog,
    private readonly schema: FieldTree | undefined,
  ) {
    if (schema) this.declare(this.root, schema);
  }

  get isFull(): boolean {
    return this.undeclaredCount >= MAX_UNDECLARED_KEYS;
  }

  /** Time and group fields are found even when the tree is full. */
  childOf(parent: KeyNode, key: string): KeyNode | undefined {
    const known = parent.children?.get(key);
    if (known || key.length > MAX_KEY_LENGTH) return known;
    if (this.isFull) {
      const isMarked = this.catalog.markOf(flattenedName([...parent.path, key])) >= 0;
      if (!isMarked || this.undeclaredCount >= 2 * MAX_UNDECLARED_KEYS) return undefined;
    }
    return this.addNew(parent, key);
  }

  /** These are there even when the tree is full. */
  partOf(exploded: KeyNode, part: SamplePart): KeyNode {
    return exploded.children?.get(part) ?? this.addNew(exploded, part, part === 'item' ? exploded.path : undefined);
  }

  /** Without a subject, a key's values go wherever its name has a slot. */
  bind(node: KeyNode): void {
    node.scalarSlot = this.catalog.slotOf(node.name, 'scalar');
    node.arraySlot = this.catalog.slotOf(node.name, 'array');
    node.hasStatistics = this.catalog.hasStatistics(node.name);
  }

  /** The undeclared keys that have held anything but objects with members. */
  undeclaredFields(parent = this.root): SourceField[] {
    return [...(parent.children?.values() ?? [])].flatMap((node) => {
      const isField = !node.isDeclared && (node.seen !== 0 || !node.children || node.isExploded);
      return [...(isField ? [{ name: node.name, path: node.path }] : []), ...this.undeclaredFields(node)];
    });
  }

  keepNewKeys(): void {
    if (this.added.length > 0) this.added.length = 0;
  }

  /** So that broken records don't use up the room for keys. */
  forgetNewKeys(): void {
    for (const { parent, key, node } of this.added) {
      parent.children?.delete(key);
      node.isForgotten = true;
      if (node.mark >= 0) this.marked.pop();
    }
    this.undeclaredCount -= this.added.length;
    this.keepNewKeys();
  }

  private addNew(parent: KeyNode, key: string, path?: readonly string[]): KeyNode {
    this.undeclaredCount++;
    const node = this.addChild(parent, key, path);
    this.added.push({ parent, key, node });
    return node;
  }

  private addChild(parent: KeyNode, key: string, path: readonly string[] = [...parent.path, key]): KeyNode {
    const node = new KeyNode(path);
    node.isExploded = !this.schema && !parent.isExploded && node.name === this.catalog.requests.explode;
    node.mark = this.catalog.markOf(node.name);
    if (node.mark >= 0) node.markedIndex = this.marked.push(node) - 1;
    node.isGroup = this.catalog.isGroup(node.name);
    node.isWanted = this.catalog.isWanted(node.name);
    node.readsBooleans = this.catalog.readsStates(node.name, 'boolean');
    node.readsText = this.catalog.readsStates(node.name, 'text');
    if (!this.schema) this.bind(node);
    (parent.children ??= new Map()).set(key, node);
    return node;
  }

  private declare(node: KeyNode, part: FieldTree): void {
    node.isDeclared = true;
    if (part.kind === 'fields') {
      for (const { name, aliases, part: child } of part.fields) {
        const formerKeys = aliases.filter((alias) => part.fields.every((field) => field.name !== alias));
        // The aliases of nested records multiply, so there is a limit.
        for (const key of this.declaredCount++ < MAX_SCHEMA_PARTS ? [name, ...formerKeys] : [name]) {
          this.declare(node.children?.get(key) ?? this.addChild(node, key), child);
        }
      }
      return;
    }
    const { wrappers } = 'leaf' in part ? part.leaf : part;
    if (wrappers?.length) node.wrappers = wrappers;
    if (part.kind === 'samples') {
      node.isExploded = this.declaresList = true;
      node.leaf = part.leaf;
      if (part.key) this.declare(this.addChild(node, 'key'), part.key);
      this.declare(part.key ? this.addChild(node, 'value') : this.addChild(node, 'item', node.path), part.item);
    } else if (part.kind === 'entries') {
      const nodes = part.entries.map(({ key }) => this.addChild(node, key));
      part.entries.forEach((entry, index) => this.declare(nodes[index], entry.part));
      node.leaf = part.leaf;
      node.entries = {
        keys: new EntryKeys(
          node.path,
          part.entries.map(({ key }) => key),
          this.catalog,
        ),
        nodes,
      };
    } else if (part.kind === 'choice') {
      for (const branch of part.branches) this.declare(node, branch);
    } else if (!node.leaf?.shape) {
      node.leaf = part;
      node.isMixed = this.catalog.mixedShapeOf(part) !== undefined;
      node.clockType = node.mark >= 0 ? part.clockType : undefined;
      node.decimal = part.base64Decimal;
      const shape = part.shape ?? this.catalog.stateShapeOf(part) ?? this.catalog.mixedShapeOf(part);
      if (shape === 'scalar') node.scalarSlot = this.catalog.slotOf(node.name, 'scalar');
      if (shape === 'array') node.arraySlot = this.catalog.slotOf(node.name, 'array');
    }
  }
}
