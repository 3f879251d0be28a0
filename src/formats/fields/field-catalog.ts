import { StateNames } from '../../core/signals/state-names';
import { checkSchema } from './field-checks';
import type { OutputSpec, TimeField } from '../../core/output-spec';
import type { DeclaredField, Shape, StateType } from './declared-field';
import { FieldSelection, KEY_GROUP, PARTITION_GROUP, validName } from './field-names';
import { Evidence, FieldSlots, type SlotField } from './field-slots';
import { type GroupType, NO_TYPE, ONLY_NULL, holds, typeOfValue, widen } from '../input/groups/group-type';
import type { GroupValue } from '../input/groups/group-value';
import type { OutputFields, SourceField } from './output-fields';
import type { SavedFields } from './saved-fields';
import { type FieldNote, SelectedFields } from './selected-fields';

/** Where a field's values go. -1: nowhere. */
export interface FieldBindings {
  slotOf(name: string, shape: Shape): number;
  /** The fields of times, groups and `where` have a mark. */
  markOf(name: string): number;
  /** Present if the field is not numeric, and some output reads it all the same. */
  stateShapeOf(leaf: DeclaredField): Shape | undefined;
  readonly stateNames: StateNames;
}

const KEY_TYPE: GroupType = { isNullable: true, branches: [{ kind: 'string' }] };
const PARTITION_TYPE: GroupType = { isNullable: false, branches: [{ kind: 'int' }] };

/** The fields that one topic has shown, over all its schema versions and formats, and their slots. */
export class FieldCatalog implements FieldBindings {
  revision = 0;
  /** Of the fields with a slot, how many have shown to be numeric, and how many have only been quoted. */
  numericCount = 0;
  quotedCount = 0;
  readonly slots = new FieldSlots();
  readonly stateNames = new StateNames();
  private readonly testedNames: readonly string[];
  readonly selections: readonly FieldSelection[];
  private readonly outputs: readonly SelectedFields[];
  private readonly schemaNotes = new Map<string, FieldNote>();
  private readonly messageNotes = new Map<string, FieldNote>();
  private readonly groupTypes = new Map<string, GroupType>();
  private readonly markedNames: readonly string[];
  private newestSchemaId = -1;
  private described: OutputFields[] = [];

  constructor(outputs: readonly OutputSpec[], timeFields: readonly TimeField[]) {
    this.selections = outputs.map((spec) => new FieldSelection(spec));
    this.outputs = this.selections.map((selection) => new SelectedFields(selection, this.slots, this.stateNames));
    for (const name of this.selections.flatMap((selection) => selection.groupNames)) {
      this.groupTypes.set(name, name === KEY_GROUP ? KEY_TYPE : name === PARTITION_GROUP ? PARTITION_TYPE : NO_TYPE);
    }
    const payloadGroups = [...this.groupTypes.keys()].filter((name) => !name.startsWith('$'));
    this.testedNames = outputs.flatMap((spec) => spec.signals?.where ?? []).map(({ field }) => validName(field));
    this.markedNames = [
      ...new Set([...timeFields.map((field) => validName(field.name)), ...payloadGroups, ...this.testedNames]),
    ];
  }

  get markCount(): number {
    return this.markedNames.length;
  }

  markOf(name: string): number {
    const names = this.namesOf(name);
    return this.markedNames.findIndex((marked) => names.includes(marked));
  }

  slotOf(name: string, shape: Shape): number {
    const field = this.slots.find(name);
    return field?.shape === shape ? field.slot : -1;
  }

  isGroup(name: string): boolean {
    return this.namesOf(name).some((one) => this.groupTypes.has(one));
  }

  isTested(name: string): boolean {
    return this.namesOf(name).some((one) => this.testedNames.includes(one));
  }

  /** Whether some output takes values of that kind from the field. */
  readsStates(name: string, kind: StateType['kind']): boolean {
    const names = this.namesOf(name);
    return this.selections.some((one) => (kind === 'text' ? one.readsText(names) : one.readsBooleans(names)));
  }

  stateShapeOf(leaf: DeclaredField): Shape | undefined {
    const type = leaf.shape ? undefined : leaf.stateType;
    return type && this.readsStates(leaf.name, type.kind) ? type.shape : undefined;
  }

  isWanted(name: string): boolean {
    return this.selections.some((selection) => selection.measures(this.namesOf(name)));
  }

  hasStatistics(name: string): boolean {
    const field = this.slots.find(name);
    return field !== undefined && this.outputs.some((output) => output.writes(field));
  }

  /** Takes a schema's aliases, and none of its fields. */
  addAliases(leaves: readonly DeclaredField[]): void {
    const { revision } = this.slots.aliases;
    this.slots.followAliases(leaves);
    if (this.slots.aliases.revision !== revision) this.changed();
  }

  /** Throws a `Fault`, and then has added no field. */
  addSchema(schemaId: number, leaves: readonly DeclaredField[]): void {
    this.addAliases(leaves);
    checkSchema(this, schemaId, leaves);
    this.slots.schemas.push(leaves);
    const isNewest = schemaId > this.newestSchemaId;
    if (isNewest) this.newestSchemaId = schemaId;
    for (const leaf of leaves) this.addLeaf(leaf, isNewest);
    for (const name of this.groupTypes.keys()) {
      if (name.startsWith('$')) continue;
      const names = this.namesOf(name);
      const own = leaves.filter((leaf) => names.includes(leaf.name));
      for (const leaf of own) this.widenGroup(name, leaf.groupType ?? NO_TYPE);
      if (own.every((leaf) => leaf.isOptional)) this.widenGroup(name, ONLY_NULL);
    }
  }

  /** For a wanted field. One that has the other shape, on evidence as good, stays as it is. */
  addNumeric(name: string, shape: Shape, evidence: Evidence, isNumeric: boolean): SlotField {
    let field = this.slots.find(name);
    if (field && field.shape !== shape && field.evidence >= evidence) return field;
    if (field?.shape !== shape) {
      if (!field) this.quotedCount++;
      field = this.slots.add(name, shape, evidence);
      this.changed();
    }
    if (isNumeric && !field.isNumeric) {
      field.isNumeric = true;
      this.quotedCount--;
      this.numericCount++;
      this.changed();
    }
    // Once rows have a shape, it is too late for another.
    const isSettled = evidence === Evidence.Quoted && this.hasStatistics(name);
    field.evidence = isSettled ? Evidence.Certain : Math.max(field.evidence, evidence);
    return field;
  }

  /** For a field that `readsStates`. */
  addStates(name: string, { shape, kind, symbols }: StateType): void {
    const field = this.addNumeric(name, shape, Evidence.Certain, false);
    const flag = kind === 'text' ? 'hasText' : 'hasBooleans';
    if (field.shape !== shape || (field[flag] && symbols.every((symbol) => field.symbols?.includes(symbol)))) return;
    field[flag] = true;
    if (symbols.length > 0) field.symbols = [...new Set([...(field.symbols ?? []), ...symbols])];
    this.changed();
  }

  /** What JSON has shown of a key. The first example of a reason stays. */
  noteFromMessage(name: string, note: FieldNote): void {
    const old = this.messageNotes.get(name);
    if (old && old.reason === note.reason) return;
    this.messageNotes.set(name, note);
    // A field that an earlier run has written changes nothing by showing itself.
    if (old || note.reason !== undefined || !this.slots.find(name)) this.changed();
  }

  /** They don't hold under another version of the subject. */
  forgetMessageNotes(): void {
    if (this.messageNotes.size > 0) this.changed();
    this.messageNotes.clear();
  }

  private addLeaf(leaf: DeclaredField, replacesUnits: boolean): void {
    const { name, shape, units } = leaf;
    if (shape && this.isWanted(name)) {
      const field = this.addNumeric(name, shape, Evidence.Certain, true);
      if (!field.isFloat && this.selections.some(({ spec }) => spec.signals) && leaf.isFloat) {
        field.isFloat = true;
        this.changed();
      }
      if (units === undefined || units === field.units || (field.units !== undefined && !replacesUnits)) return;
      field.units = units;
    } else {
      if (this.stateShapeOf(leaf) && leaf.stateType) this.addStates(name, leaf.stateType);
      const unread = !shape && leaf.holdsNumbers && !this.stateShapeOf(leaf) ? 'always' : undefined;
      const old = this.schemaNotes.get(name);
      if (old && (old.unread || !unread)) return;
      this.schemaNotes.set(name, shape ? {} : { reason: `not numeric: ${leaf.typeText}`, unread });
    }
    this.changed();
  }

  /** JSON may hold what no schema has announced. */
  admitGroupValue(name: string, value: GroupValue): void {
    if (this.groupTypes.get(name)?.branches.some((branch) => holds(branch, value))) return;
    this.widenGroup(name, typeOfValue(value));
  }

  private widenGroup(name: string, type: GroupType): void {
    const old = this.groupTypes.get(name) ?? NO_TYPE;
    const wider = widen(old, type);
    this.groupTypes.set(name, wider);
    if (wider !== old && wider.branches.length > 0) this.changed();
  }

  fieldsOf(outputIndex: number): OutputFields {
    return (this.described[outputIndex] ??= this.describe(this.outputs[outputIndex]));
  }

  save(outputIndex: number): SavedFields {
    const selection = this.selections[outputIndex];
    const measured = this.slots.all().filter((field) => selection.measures(this.namesOf(field.name)));
    return {
      numeric: measured.map(({ slot: _, ...field }) => ({
        ...field,
        aliases: this.namesOf(field.name).filter((one) => one !== field.name),
      })),
      groups: selection.groupNames.map((name) => ({ name, type: this.groupTypes.get(name) ?? NO_TYPE })),
    };
  }

  /** Before any record. Fields that no output wants any more are left out. */
  restore({ numeric, groups }: SavedFields): void {
    for (const {
      name,
      shape,
      units,
      evidence,
      isNumeric,
      aliases,
      isFloat,
      hasBooleans,
      hasText,
      symbols,
    } of numeric) {
      if (!this.selections.some((selection) => selection.measures([name, ...aliases]))) continue;
      if (aliases.length > 0) this.slots.noteWritten(name, shape, aliases);
      const field = this.addNumeric(name, shape, evidence, isNumeric);
      field.units ??= units;
      if (isFloat) field.isFloat = true;
      if (hasBooleans) this.addStates(name, { shape, kind: 'boolean', symbols: [] });
      if (hasText) this.addStates(name, { shape, kind: 'text', symbols: symbols ?? [] });
    }
    for (const { name, type } of groups) this.widenGroup(name, type);
    this.changed();
  }

  sourceFields(keys: readonly SourceField[]): SourceField[] {
    const declared = this.slots.schemas.flat().map(({ name, path }) => ({ name, path }));
    const fields = new Map([...declared, ...keys].map((field) => [field.name, field]));
    // Settings may also give a field's former name, or one that only earlier runs have met.
    const names = [...fields.keys(), ...this.slots.all().map((field) => field.name)].flatMap((one) =>
      this.namesOf(one),
    );
    return [...new Set(names)].map((name) => fields.get(name) ?? { name, path: [name] });
  }

  namesOf(name: string): readonly string[] {
    return this.slots.aliases.namesOf(name);
  }

  private changed(): void {
    this.revision++;
    this.described = [];
  }

  private describe(output: SelectedFields): OutputFields {
    const { selection } = output;
    const measured = output.measured();
    const skipped = output.skipped([...this.schemaNotes, ...this.messageNotes]);
    const groups = selection.groupNames
      .map((name) => ({
        name: selection.groupColumnOf(name),
        sourceName: name,
        type: this.groupTypes.get(name) ?? NO_TYPE,
      }))
      .filter((group) => group.type.branches.length > 0);
    return { measured, hasStatistics: measured.some((field) => field.isWritten), groups, skipped };
  }
}
