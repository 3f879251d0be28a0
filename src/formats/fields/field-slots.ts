import type { DeclaredField, Shape } from './declared-field';
import { FieldAliases } from './field-aliases';

/** What a field's shape rests on. A shape gives way to one with better evidence. Snapshots store the numbers. */
export const enum Evidence {
  Guess,
  Quoted,
  Certain,
}

export interface SlotField {
  readonly name: string;
  readonly shape: Shape;
  readonly slot: number;
  units: string | undefined;
  evidence: Evidence;
  /** False while it has only held quoted numbers. Those are kept, since they count once a bare one comes. */
  isNumeric: boolean;
  isFloat?: boolean;
  /** It holds numbers that get statistics only under its exact name: a union with other types, or an entry of a map. */
  isOnRequest?: boolean;
  doc?: string;
  /** Whether its slot also takes the codes of booleans, and of symbols or text. */
  hasBooleans?: boolean;
  hasText?: boolean;
  symbols?: readonly string[];
}

/** Gives each field of a topic a slot, whichever of its names a record uses. */
export class FieldSlots {
  scalarSlots = 0;
  arraySlots = 0;
  readonly aliases = new FieldAliases();
  /** The fields of the schemas that count. */
  readonly schemas: (readonly DeclaredField[])[] = [];
  private readonly fields = new Map<string, SlotField>();
  /** What earlier runs have written, with the shape where the output shows it. */
  private readonly written = new Map<string, Shape | undefined>();

  /** In the order in which their names first came. */
  all(): SlotField[] {
    return [...this.fields.values()];
  }

  find(name: string): SlotField | undefined {
    return this.fields.get(this.takenNameOf(name) ?? name);
  }

  /** Gives the field a new slot. `name` is used only if the field has not been measured or written under another. */
  add(name: string, shape: Shape, evidence: Evidence): SlotField {
    const old = this.find(name);
    const slot = shape === 'scalar' ? this.scalarSlots++ : this.arraySlots++;
    const isNumeric = old?.isNumeric ?? false;
    const added = { name: this.takenNameOf(name) ?? name, shape, slot, units: undefined, evidence, isNumeric };
    this.fields.set(added.name, added);
    return added;
  }

  noteWritten(name: string, shape: Shape | undefined, aliases: readonly string[]): void {
    // An output from before aliases were followed may have both names. The one that lists the other goes on.
    if (this.aliases.namesOf(name).some((one) => this.written.has(one))) return;
    for (const alias of aliases) {
      if (this.fields.has(alias)) continue;
      this.written.delete(alias);
      this.aliases.link(name, alias);
    }
    this.written.set(name, shape);
  }

  /** Names stay apart where one schema has both, where their shapes differ, or where each has its column already. */
  followAliases(leaves: readonly DeclaredField[]): void {
    const { aliases } = this;
    const present = new Set(leaves.map((leaf) => leaf.name));
    for (const { name, shape } of leaves) {
      const hasTwin = aliases.namesOf(name).some((one) => one !== name && present.has(one));
      if (this.takenNameOf(name) !== name && (hasTwin || this.differs(name, shape))) aliases.unlink(name);
    }
    for (const { name, shape, aliases: formerNames } of leaves) {
      for (const former of formerNames) {
        const has = (schema: readonly DeclaredField[], one: string): boolean =>
          schema.some((leaf) => aliases.namesOf(one).includes(leaf.name));
        if (this.differs(former, shape) || (this.find(name) && this.find(former))) continue;
        if (![leaves, ...this.schemas].some((one) => has(one, name) && has(one, former))) aliases.link(name, former);
      }
    }
  }

  private differs(name: string, shape: Shape | undefined): boolean {
    const known = this.find(name)?.shape ?? this.written.get(this.takenNameOf(name) ?? name);
    return shape !== undefined && known !== undefined && known !== shape;
  }

  private takenNameOf(name: string): string | undefined {
    const names = [name, ...this.aliases.namesOf(name)];
    return names.find((one) => this.fields.has(one)) ?? names.find((one) => this.written.has(one));
  }
}
