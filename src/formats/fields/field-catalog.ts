import { StateNames } from '../../core/signals/state-names';
import { checkSchema } from './field-checks';
import type { OutputSpec, TimeField } from '../../core/output-spec';
import type { SchemaId } from '../registered-schema';
import type { DeclaredField, FieldRequests, SchemaFields, Shape, StateType } from './declared-field';
import { explodedNameOf, FieldSelection, flattenedName, KEY_GROUP, PARTITION_GROUP, validName } from './field-names';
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
  /** Present if it is a union of numbers and other types, which some output names. */
  mixedShapeOf(leaf: DeclaredField): Shape | undefined;
  /** Records have shown something that settings may name, and that no schema's fields list. */
  noteField(path: readonly string[]): void;
  readonly stateNames: StateNames;
}

const MAX_NOTED_FIELDS = 10_000;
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
  readonly requests: FieldRequests;
  private readonly notedFields = new Map<string, SourceField>();
  private readonly testedNames: readonly string[];
  readonly selections: readonly FieldSelection[];
  /** By the topic's outputs, with a gap for each that explodes something else. */
  private readonly outputs: readonly (SelectedFields | undefined)[];
  private readonly schemaNotes = new Map<string, FieldNote>();
  private readonly messageNotes = new Map<string, FieldNote>();
  private readonly groupTypes = new Map<string, GroupType>();
  private readonly markedNames: readonly string[];
  private newestSchemaId = -1;
  private described: OutputFields[] = [];

  /** It serves those of the outputs that have this `explode`. */
  constructor(allOutputs: readonly OutputSpec[], explode: string | undefined, timeFields: readonly TimeField[]) {
    this.outputs = allOutputs.map((spec) =>
      explodedNameOf(spec) === explode
        ? new SelectedFields(new FieldSelection(spec), this.slots, this.stateNames)
        : undefined,
    );
    this.selections = this.outputs.flatMap((output) => output?.selection ?? []);
    const outputs = this.selections.map(({ spec }) => spec);
    for (const name of this.selections.flatMap((selection) => selection.groupNames)) {
      this.groupTypes.set(name, name === KEY_GROUP ? KEY_TYPE : name === PARTITION_GROUP ? PARTITION_TYPE : NO_TYPE);
    }
    const payloadGroups = [...this.groupTypes.keys()].filter((name) => !name.startsWith('$'));
    this.testedNames = outputs.flatMap((spec) => spec.signals?.where ?? []).map(({ field }) => validName(field));
    this.markedNames = [
      ...new Set([...timeFields.map((field) => validName(field.name)), ...payloadGroups, ...this.testedNames]),
    ];
    const names = [...this.markedNames, ...this.selections.flatMap((selection) => selection.exactNames)];
    this.requests = { explode, names: [...new Set(names)] };
  }

  get markCount(): number {
    return this.markedNames.length;
  }

  selectionOf(outputIndex: number): FieldSelection | undefined {
    return this.outputs[outputIndex]?.selection;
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

  mixedShapeOf(leaf: DeclaredField): Shape | undefined {
    const names = this.namesOf(leaf.name);
    return !leaf.shape && this.selections.some((one) => one.givesExactly(names) && one.measures(names))
      ? leaf.mixedShape
      : undefined;
  }

  noteField(path: readonly string[]): void {
    const name = flattenedName(path);
    if (this.notedFields.has(name) || this.notedFields.size >= MAX_NOTED_FIELDS) return;
    this.notedFields.set(name, { name, path });
    this.changed();
  }

  isWanted(name: string): boolean {
    return this.selections.some((selection) => selection.measures(this.namesOf(name)));
  }

  hasStatistics(name: string): boolean {
    const field = this.slots.find(name);
    return field !== undefined && this.outputs.some((output) => output?.writes(field));
  }

  /** Takes a schema's aliases, and none of its fields. */
  addAliases(leaves: readonly DeclaredField[]): void {
    const { revision } = this.slots.aliases;
    this.slots.followAliases(leaves);
    if (this.slots.aliases.revision !== revision) this.changed();
  }

  /** Throws a `Fault`, and then has added no field. */
  addSchema(schemaId: SchemaId, schema: SchemaFields): void {
    const { fields: leaves, exploded } = schema;
    this.addAliases(leaves);
    checkSchema(this, schemaId, schema);
    this.slots.schemas.push(leaves);
    if (exploded) this.noteField(exploded.path);
    // Of schemas without a number, the last to come is taken for the newest.
    const isNewest = typeof schemaId !== 'number' || schemaId > this.newestSchemaId;
    if (isNewest && typeof schemaId === 'number') this.newestSchemaId = schemaId;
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
  forgetMessageNotes(names = [...this.messageNotes.keys()]): void {
    if (names.filter((name) => this.messageNotes.delete(name)).length > 0) this.changed();
  }

  private addLeaf(leaf: DeclaredField, isNewest: boolean): void {
    const { name, shape, units, doc } = leaf;
    const numberShape = shape ?? this.mixedShapeOf(leaf);
    const stateType = this.stateShapeOf(leaf) && leaf.stateType;
    if (stateType) this.addStates(name, stateType);
    if (numberShape && this.isWanted(name)) {
      const isPlain = shape !== undefined && leaf.entryName === undefined;
      const field = this.addNumeric(name, numberShape, Evidence.Certain, isPlain);
      if (!isPlain && !field.isOnRequest) {
        field.isOnRequest = true;
        this.changed();
      }
      if (!field.isFloat && this.selections.some(({ spec }) => spec.signals) && leaf.isFloat) {
        field.isFloat = true;
        this.changed();
      }
      if (units !== undefined && units !== field.units && (field.units === undefined || isNewest)) {
        field.units = units;
        this.changed();
      }
    }
    const field =
      doc !== undefined && this.selections.some(({ spec }) => spec.hasFieldDocs) ? this.slots.find(name) : undefined;
    if (field && doc !== field.doc && (field.doc === undefined || isNewest)) {
      field.doc = doc;
      this.changed();
    }
    if (shape && this.isWanted(name)) return;
    const isUnread = !shape && !stateType && leaf.holdsNumbers;
    const unread = isUnread ? (numberShape ? 'unless_written' : 'always') : undefined;
    const old = this.schemaNotes.get(name);
    if (old && (old.unread || !unread)) return;
    this.schemaNotes.set(name, shape ? {} : { reason: `not numeric: ${leaf.typeText}`, unread });
    this.changed();
  }

  /** JSON may hold what no schema has announced. */
  admitGroupValue(name: string, value: GroupValue): void {
    if (this.groupTypes.get(name)?.branches.some((branch) => holds(branch, value))) return;
    this.widenGroup(name, typeOfValue(value));
  }

  widenGroup(name: string, type: GroupType): void {
    const old = this.groupTypes.get(name) ?? NO_TYPE;
    const wider = widen(old, type);
    this.groupTypes.set(name, wider);
    if (wider !== old && wider.branches.length > 0) this.changed();
  }

  fieldsOf(outputIndex: number): OutputFields {
    return (this.described[outputIndex] ??= this.describe(this.outputAt(outputIndex)));
  }

  save(outputIndex: number): SavedFields {
    const { selection } = this.outputAt(outputIndex);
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
    for (const saved of numeric) {
      const { name, shape, aliases, hasBooleans, hasText, symbols } = saved;
      if (!this.selections.some((selection) => selection.measures([name, ...aliases]))) continue;
      if (aliases.length > 0) this.slots.noteWritten(name, shape, aliases);
      const field = this.addNumeric(name, shape, saved.evidence, saved.isNumeric);
      field.units ??= saved.units;
      field.doc ??= saved.doc;
      if (saved.isFloat) field.isFloat = true;
      if (saved.isOnRequest) field.isOnRequest = true;
      if (hasBooleans) this.addStates(name, { shape, kind: 'boolean', symbols: [] });
      if (hasText) this.addStates(name, { shape, kind: 'text', symbols: symbols ?? [] });
    }
    for (const { name, type } of groups) this.widenGroup(name, type);
    this.changed();
  }

  sourceFields(keys: readonly SourceField[]): SourceField[] {
    // An entry of a map is declared because a setting names it, which says nothing of whether records have it.
    const [shown, unseen] = [true, false].map((isShown) =>
      this.slots.schemas.flat().filter(({ entryName }) => (!entryName || this.notedFields.has(entryName)) === isShown),
    );
    const declared = shown.map(({ name, path }) => ({ name, path }));
    const fields = new Map([...this.notedFields.values(), ...declared, ...keys].map((field) => [field.name, field]));
    const measured = this.slots.all().filter(({ name }) => !unseen.some((leaf) => leaf.name === name));
    // Settings may also give a field's former name, or one that only earlier runs have met.
    const names = [...fields.keys(), ...measured.map((field) => field.name)].flatMap((one) => this.namesOf(one));
    return [...new Set(names)].map((name) => fields.get(name) ?? { name, path: [name] });
  }

  namesOf(name: string): readonly string[] {
    return this.slots.aliases.namesOf(name);
  }

  private outputAt(index: number): SelectedFields {
    const output = this.outputs[index];
    if (!output) throw new Error(`Output ${index} has another catalog`);
    return output;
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
