import type { Fault } from '../../../core/fault';
import type { FieldCatalog } from '../../fields/field-catalog';
import { nameClash } from '../../fields/field-checks';
import { Evidence } from '../../fields/field-slots';
import type { FieldNote } from '../../fields/selected-fields';
import type { KeyNode, KeyTree } from './key-tree';
import { Held, type Sighting } from './sightings';

/** Keys may be ids or times, and then there is no end to them. As many again may be only quoted. */
const MAX_LEARNT_FIELDS = 2000;
const MAX_EXAMPLE_BYTES = 60;

/** Turns what undeclared keys have held into fields, or into the reason why they are none. */
export class FieldLearner {
  /** Two keys that have one name. It stands until the subject or the settings change. */
  clash: Fault | undefined = undefined;
  /** By name, the first two keys that have held numbers. */
  private readonly holders = new Map<string, KeyNode[]>();

  constructor(
    private readonly catalog: FieldCatalog,
    private readonly tree: KeyTree,
    private readonly hasSubject: boolean,
  ) {}

  /** Says whether it is a number that some output may want. */
  learn({ node, held, kind, start, end }: Sighting, bytes: Buffer): boolean {
    node.seen |= held;
    const isNumber = node.isWanted && (held & (Held.Bare | Held.Quoted | Held.States)) !== 0;
    if (isNumber && !this.hasSubject) this.giveSlot(node, held);
    if (node.mark >= 0) {
      const twin = this.tree.marked.find((one) => one !== node && one.name === node.name && (one.leaf ?? one.seen));
      if (twin) this.clash ??= nameClash(this.catalog, node.name, twin.path, node.path);
    }
    const example = bytes.toString('utf8', start, Math.min(end, start + MAX_EXAMPLE_BYTES));
    const note = this.noteOn(node, kind === 'array' ? 'array of other things' : kind);
    this.catalog.noteFromMessage(node.name, { ...note, example });
    return isNumber;
  }

  private giveSlot(node: KeyNode, held: number): void {
    const { catalog } = this;
    const { name } = node;
    const shape = held & Held.Scalar ? 'scalar' : 'array';
    const isBare = (held & Held.Bare) !== 0;
    const known = catalog.slots.find(name);
    const count = isBare ? catalog.numericCount : catalog.quotedCount;
    if (count >= MAX_LEARNT_FIELDS && !(isBare ? known?.isNumeric : known)) return;
    if (held & (Held.Bare | Held.Quoted))
      catalog.addNumeric(name, shape, isBare ? Evidence.Certain : Evidence.Quoted, isBare);
    if (held & (Held.Boolean | Held.Booleans)) catalog.addStates(name, { shape, kind: 'boolean', symbols: [] });
    if (held & (Held.Text | Held.Texts)) catalog.addStates(name, { shape, kind: 'text', symbols: [] });
    const holders = this.holders.get(name) ?? [];
    if (holders.length < 2 && !holders.includes(node)) this.holders.set(name, [...holders, node]);
    this.tree.bind(node);
    const [first, second] = this.holders.get(name) ?? [];
    if (second && node.hasStatistics) this.clash ??= nameClash(catalog, name, first.path, second.path);
  }

  private noteOn({ name, seen, isWanted, hasStatistics, scalarSlot }: KeyNode, kind: string): FieldNote {
    const isBare = (seen & (Held.Bare | Held.States)) !== 0;
    if (isBare && this.hasSubject) return { reason: "not in the subject's schema", unread: 'always' };
    if (hasStatistics && isBare && !(seen & (scalarSlot >= 0 ? Held.Scalar : Held.Array))) {
      const [has, holds] = scalarSlot >= 0 ? ['a single number', 'arrays'] : ['an array', 'single numbers'];
      return { reason: `the output has ${name} as ${has}, and the messages hold ${holds}`, unread: 'always' };
    }
    if (hasStatistics || (isBare && !isWanted)) return {};
    const unread = 'unless_written';
    if (isBare) return { reason: `over the limit of ${MAX_LEARNT_FIELDS} fields without a subject`, unread };
    if (seen & Held.NestedNumbers) return { reason: 'not numeric: array of objects or arrays', unread };
    // Among other text, such as ids in hexadecimal, a few strings of digits are chance.
    if (!(seen & Held.Digits) || seen & Held.Other) return { reason: `not numeric: ${kind}` };
    return { reason: this.hasSubject ? "quoted, and not in the subject's schema" : 'only ever quoted', unread };
  }
}
