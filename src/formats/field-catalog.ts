import type { MeasuredField } from '../core/columns';
import { Fault } from '../core/fault';
import type { OutputSpec, TimeField } from '../core/output-spec';
import { type Leaf, describeType } from './avro/flatten';
import { FieldSelection, KEY_GROUP, PARTITION_GROUP, placeOf, validName } from './field-names';
import { type GroupType, NO_TYPE, ONLY_NULL, groupTypeOf, holds, typeOfValue, widen } from './groups/group-type';
import type { GroupValue } from './groups/group-value';
import { type OutputFields, type SkippedField, type SourceField, groupFieldName } from './output-fields';

export type Shape = 'scalar' | 'array';

/** Where a field's values go. -1: nowhere. */
export interface FieldBindings {
  slotOf(name: string, shape: Shape): number;
  /** Time and group fields have a mark. */
  markOf(name: string): number;
}

const KEY_TYPE: GroupType = { isNullable: true, branches: [{ kind: 'string' }] };
const PARTITION_TYPE: GroupType = { isNullable: false, branches: [{ kind: 'int' }] };

/** The fields that one topic has shown, over all its schema versions and formats, and their slots. */
export class FieldCatalog implements FieldBindings {
  revision = 0;
  scalarSlots = 0;
  arraySlots = 0;
  readonly selections: readonly FieldSelection[];
  /** The shapes that earlier runs have written. Without a schema, nothing else says which is the stray. */
  readonly writtenShapes = new Map<string, Shape>();
  private readonly measured = new Map<string, MeasuredField>();
  /** Fields that no output measures. A numeric one has no reason here, since each output has its own. */
  private readonly others = new Map<string, string | undefined>();
  private readonly groupTypes = new Map<string, GroupType>();
  private readonly markedNames: readonly string[];
  private newestSchemaId = -1;
  private snapshots: OutputFields[] = [];

  constructor(outputs: readonly OutputSpec[], timeFields: readonly TimeField[]) {
    this.selections = outputs.map((spec) => new FieldSelection(spec));
    for (const name of this.selections.flatMap((selection) => selection.groupNames)) {
      this.groupTypes.set(name, name === KEY_GROUP ? KEY_TYPE : name === PARTITION_GROUP ? PARTITION_TYPE : NO_TYPE);
    }
    const payloadGroups = [...this.groupTypes.keys()].filter((name) => !name.startsWith('$'));
    this.markedNames = [...new Set([...timeFields.map((field) => validName(field.name)), ...payloadGroups])];
  }

  get markCount(): number {
    return this.markedNames.length;
  }

  get slotCount(): number {
    return this.measured.size;
  }

  markOf(name: string): number {
    return this.markedNames.indexOf(name);
  }

  slotOf(name: string, shape: Shape): number {
    const field = this.measured.get(name);
    return field?.shape === shape ? field.slot : -1;
  }

  isGroup(name: string): boolean {
    return this.groupTypes.has(name);
  }

  isWanted(name: string): boolean {
    return this.selections.some((selection) => selection.measures(name));
  }

  /** Whether `name` is measured already, in the other shape. */
  conflicts(name: string, shape: Shape): boolean {
    return (this.measured.get(name)?.shape ?? shape) !== shape;
  }

  /** Throws a `Fault`, and then has changed nothing. */
  addSchema(schemaId: number, leaves: readonly Leaf[]): void {
    this.check(schemaId, leaves);
    const isNewest = schemaId > this.newestSchemaId;
    if (isNewest) this.newestSchemaId = schemaId;
    for (const leaf of leaves) {
      if (leaf.shape) this.addNumeric(leaf.name, leaf.shape, leaf.units, isNewest);
      else this.addOther(leaf.name, `not numeric: ${describeType(leaf.type)}`);
    }
    for (const name of this.groupTypes.keys()) {
      if (name.startsWith('$')) continue;
      const own = leaves.filter((leaf) => leaf.name === name);
      for (const leaf of own) this.widenGroup(name, groupTypeOf(leaf.type) ?? NO_TYPE);
      if (own.every((leaf) => leaf.isOptional)) this.widenGroup(name, ONLY_NULL);
    }
  }

  addNumeric(name: string, shape: Shape, units: string | undefined, replacesUnits: boolean): void {
    const known = this.measured.get(name);
    if (known) {
      if (units === undefined || units === known.units || (known.units !== undefined && !replacesUnits)) return;
      this.measured.set(name, { ...known, units });
    } else if (this.isWanted(name)) {
      this.measured.set(name, {
        name,
        shape,
        slot: shape === 'scalar' ? this.scalarSlots++ : this.arraySlots++,
        units,
      });
      this.others.delete(name);
    } else {
      return this.addOther(name, undefined);
    }
    this.changed();
  }

  addOther(name: string, reason: string | undefined): void {
    if (this.measured.has(name) || this.others.has(name)) return;
    this.others.set(name, reason);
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
    return (this.snapshots[outputIndex] ??= this.snapshotOf(this.selections[outputIndex]));
  }

  sourceFields(): SourceField[] {
    return [...this.measured.keys(), ...this.others.keys()].map((name) => ({ name, path: [name] }));
  }

  clashOf(name: string, firstPath: readonly string[], secondPath: readonly string[]): Fault {
    const isMarked = this.markOf(name) >= 0;
    const setting = this.isGroup(name) ? 'group_by' : 'timestamp_field';
    return new Fault(
      'name_clash',
      `${this.placeUsing(name)}: the fields "${firstPath.join('.')}" and "${secondPath.join('.')}" both flatten to ` +
        `${name}. Rename one at the source, or ` +
        (isMarked ? `choose another field for ${setting}.` : `add ${name} to excluded_field_names.`),
    );
  }

  private check(schemaId: number, leaves: readonly Leaf[]): void {
    const used = new Map<string, Leaf>();
    const shapes = new Map<string, Shape>();
    for (const leaf of leaves) {
      const { name } = leaf;
      const shape = leaf.shape && this.isWanted(name) ? leaf.shape : undefined;
      if (!shape && this.markOf(name) < 0) continue;
      const twin = used.get(name) ?? leaf;
      // Branches of a union may each have the field.
      if (twin.path.join('\0') !== leaf.path.join('\0')) throw this.clashOf(name, twin.path, leaf.path);
      used.set(name, leaf);
      if (this.isGroup(name) && !groupTypeOf(leaf.type)) {
        throw new Fault(
          'bad_rule',
          `${this.placeUsing(name)}: the field ${name} (${describeType(leaf.type)}) can't label a group. ` +
            'Take it out of group_by.',
        );
      }
      if (!shape) continue;
      if (this.conflicts(name, shape) || (shapes.get(name) ?? shape) !== shape) {
        throw new Fault(
          'schema_unusable',
          `${this.placeUsing(name)}: the field ${name} is ${shape === 'array' ? 'an array' : 'a single number'} in ` +
            `schema ${schemaId} but not in other records, and one output field can't hold both. ` +
            `Add ${name} to excluded_field_names, and give the new form another name at the source.`,
        );
      }
      shapes.set(name, shape);
    }
  }

  private placeUsing(name: string): string {
    const user =
      this.selections.find((selection) => selection.groupNames.includes(name)) ??
      this.selections.find((selection) => selection.measures(name));
    return placeOf((user ?? this.selections[0]).spec);
  }

  private changed(): void {
    this.revision++;
    this.snapshots = [];
  }

  private snapshotOf(selection: FieldSelection): OutputFields {
    const measured: MeasuredField[] = [];
    const skipped: SkippedField[] = [];
    const skip = (name: string, reason: string | undefined): void => {
      if (reason !== undefined && !selection.groupNames.includes(name))
        skipped.push({ name, reason, isUnreadNumber: false });
    };
    for (const field of this.measured.values()) {
      const reason = selection.reasonToSkip(field.name);
      if (reason !== undefined) skip(field.name, reason);
      else
        measured.push(field.shape === 'array' && selection.pools(field.name) ? { ...field, shape: 'pooled' } : field);
    }
    for (const [name, reason] of this.others) skip(name, reason ?? selection.reasonToSkip(name));
    const groups = selection.groupNames
      .map((name) => ({ name: groupFieldName(name), sourceName: name, type: this.groupTypes.get(name) ?? NO_TYPE }))
      .filter((group) => group.type.branches.length > 0);
    return { measured, hasStatistics: measured.length > 0, groups, skipped };
  }
}
