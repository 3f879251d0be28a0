import { messageOf } from '../../../core/fault';
import { operationsOf } from '../../../core/signals/signal-settings';
import { splitStatisticName } from '../../../core/statistics/operations';
import type { OutputSpec } from '../../../core/output-spec';
import { describeType } from '../../input/avro/flatten';
import { type JsonObject, parseSchema, textsOf } from '../../avro/parse-schema';
import { type AvroType, branchesOf, nonNullBranchesOf, temporalTypeOf } from '../../avro/types';
import { FieldSelection, validName } from '../../fields/field-names';
import { type GroupType, ONLY_NULL, groupTypeOf, widen } from '../../input/groups/group-type';
import { type ValueColumn, type OutputColumn, isBound, kindOf, outputColumnsOf } from '../output-columns';
import { schemaRefusal } from '../output-changes';
import type { OutputFields } from '../../fields/output-fields';
import { recordHeaderOf } from './record-name';

interface PreviousField {
  readonly name: string;
  readonly type: AvroType;
  readonly json: JsonObject;
}

/**
 * The Avro schema of one output. It can read all that was written with `previousText`, the subject's latest version,
 * and is that very text when nothing has to change. Throws a `Fault`.
 */
export function buildOutputSchema(spec: OutputSpec, fields: OutputFields, previousText: string | undefined): string {
  const builder = new SchemaBuilder(spec, outputColumnsOf(spec, fields));
  return previousText === undefined ? builder.first() : builder.after(previousText);
}

/** Whether the encoder can write such a value into a field of this type. */
function takesNumbers(type: AvroType, kind: ValueColumn['kind'], isArray: boolean): boolean {
  const [branch, ...others] = nonNullBranchesOf(type);
  if (!branch || others.length > 0) return false;
  return isArray ? branch.kind === 'array' && takesNumbers(branch.items, kind, false) : branch.kind === kind;
}

/** Whether the value, or each element of an array, may be null. */
function takesNull(type: AvroType): boolean {
  const array = branchesOf(type).find((branch) => branch.kind === 'array');
  return branchesOf(array && 'items' in array ? array.items : type).some((branch) => branch.kind === 'null');
}

/** It marks the bounds, since a group field may have the same name and type. */
export function boundField(name: string, needsDefault: boolean): JsonObject {
  const type = { type: 'long', logicalType: 'timestamp-millis' };
  return { ...(needsDefault ? { type: ['null', type], name, default: null } : { type, name }), windowBound: true };
}

class SchemaBuilder {
  private readonly selection: FieldSelection;
  /** Avro allows one definition of a name. */
  private readonly typeNames = new Set<string>();
  /** JSON has null anyway. */
  private readonly isNullable: boolean;
  /** Fields that were added later are unions too, so the types don't tell. */
  private readonly nullableMark: JsonObject;

  constructor(
    private readonly spec: OutputSpec,
    private readonly columns: ReadonlyMap<string, OutputColumn>,
  ) {
    this.selection = new FieldSelection(spec);
    this.isNullable = spec.hasNullableStatistics === true && spec.format !== 'JSON';
    this.nullableMark = this.isNullable ? { nullableStatistics: true } : {};
  }

  first(): string {
    const header: JsonObject = { ...recordHeaderOf(this.spec), ...this.nullableMark };
    this.typeNames.add(String(header.name));
    return JSON.stringify({ ...header, fields: [...this.columns.values()].map((one) => this.newField(one, false)) });
  }

  after(previousText: string): string {
    const { header, previous } = this.parse(previousText);
    if (header.nullableStatistics === true && !this.isNullable) {
      throw schemaRefusal(this.spec, 'has nullable statistics, and nullable_statistics is now false');
    }
    const fields = previous.map((field) => this.carriedOver(field)).filter((field) => field !== undefined);
    const names = new Set(fields.map((field) => field.name));
    const added = [...this.columns.values()].filter((column) => !names.has(column.name));
    const isSame = fields.length === previous.length && fields.every((field, index) => field === previous[index].json);
    if (isSame && added.length === 0) return previousText;
    const isLeading = (name: unknown): boolean => (this.columns.get(String(name))?.role ?? 'statistic') !== 'statistic';
    const addedFields = added.map((column) => this.newField(column, true));
    const leadingCount = fields.findLastIndex((field) => isLeading(field.name)) + 1;
    const afterCount = fields.findIndex((field) => field.name === 'count') + 1 || leadingCount;
    return JSON.stringify({
      ...header,
      ...this.nullableMark,
      fields: [
        ...fields.slice(0, afterCount),
        ...addedFields.filter((field) => field.windowBound),
        ...fields.slice(afterCount, leadingCount),
        ...addedFields.filter((field) => isLeading(field.name) && !field.windowBound),
        ...fields.slice(leadingCount),
        ...addedFields.filter((field) => !isLeading(field.name)),
      ],
    });
  }

  private parse(text: string): { header: JsonObject; previous: PreviousField[] } {
    try {
      const record = parseSchema(text);
      if (record.kind !== 'record') throw new Error('it is not a record');
      const header = JSON.parse(text) as JsonObject & { fields: JsonObject[] };
      this.typeNames.add(record.name);
      for (const branch of record.fields.flatMap((field) => branchesOf(field.type))) {
        if (branch.kind === 'enum') this.typeNames.add(branch.name);
      }
      return {
        header,
        previous: record.fields.map(({ name, type }, index) => ({ name, type, json: header.fields[index] })),
      };
    } catch (error) {
      throw schemaRefusal(this.spec, `is no schema of aggregated rows (${messageOf(error)})`);
    }
  }

  private newField(column: OutputColumn, needsDefault: boolean): JsonObject {
    const { name } = column;
    if (column.role === 'group') {
      const type = this.groupJson(name, needsDefault ? widen(column.type, ONLY_NULL) : column.type, undefined);
      return needsDefault ? { type, name, default: null } : { type, name };
    }
    if (isBound(column.role)) return boundField(name, needsDefault);
    const { kind, units, doc, source } = column;
    const attributes = { doc, units, ...source };
    const isNullable = this.writesNull(column);
    if (column.isArray) {
      const type = { type: 'array', items: isNullable ? ['null', kind] : kind };
      return { type, name, default: needsDefault ? [] : undefined, ...attributes };
    }
    return needsDefault || isNullable
      ? { type: ['null', kind], name, default: null, ...attributes }
      : { type: kind, name, ...attributes };
  }

  /** A count is never missing. */
  private writesNull({ role, kind }: Pick<ValueColumn, 'role' | 'kind'>): boolean {
    return this.isNullable && role === 'statistic' && kind !== 'long';
  }

  /** A table whose column can't be null would store 0, and a parser may rename a union's field. */
  private checkNullable({ name, type }: PreviousField, kind: ValueColumn['kind']): void {
    if (!this.writesNull({ role: 'statistic', kind }) || takesNull(type)) return;
    throw schemaRefusal(
      this.spec,
      `has ${name} as ${describeType(type)}, and nullable_statistics would put null in it`,
    );
  }

  /** The field's own JSON if it can stay as it is, and undefined if it goes. */
  private carriedOver(field: PreviousField): JsonObject | undefined {
    const column = this.columns.get(field.name);
    const isBoundNow = column !== undefined && isBound(column.role);
    if (field.json.windowBound === true && !isBoundNow) {
      throw schemaRefusal(this.spec, `has ${field.name}, and window_bounds is now false`);
    }
    if (isBoundNow) return this.keptBound(field);
    if (column?.role === 'group') return this.widened(field, column.type);
    if (column) return this.numberField(field, column);
    // The source versions that had these may come again, and dropping them would make the schema flap.
    if (this.selection.groupNames.some((name) => this.selection.groupColumnOf(name) === field.name)) {
      return groupTypeOf(field.type) && this.widened(field, ONLY_NULL);
    }
    return this.isStillSelected(field) ? field.json : undefined;
  }

  private keptBound({ name, type, json }: PreviousField): JsonObject {
    if (takesNumbers(type, 'long', false) && temporalTypeOf(nonNullBranchesOf(type)[0]) === 'timestamp-millis')
      return json;
    throw schemaRefusal(this.spec, `has ${name} as ${describeType(type)}, which can't become a bound of the window`);
  }

  private numberField(field: PreviousField, column: ValueColumn): JsonObject {
    const { kind, isArray, units, doc, source = {} } = column;
    let { json } = field;
    if (!takesNumbers(field.type, kind, isArray)) {
      const promotable = kind === 'long' ? ['int'] : ['int', 'long', 'float'];
      if (isArray || kind === 'string' || !promotable.includes(field.type.kind)) {
        const wanted = isArray ? `array of ${kind}` : kind;
        throw schemaRefusal(
          this.spec,
          `has ${field.name} as ${describeType(field.type)}, which can't become ${wanted}`,
        );
      }
      json = { ...json, type: kind };
    }
    if (column.role === 'statistic') this.checkNullable(field, kind);
    if (doc !== undefined && doc !== json.doc) json = { ...json, doc };
    if (Object.entries(source).some(([key, value]) => String(value) !== String(json[key])))
      json = { ...json, ...source };
    return (units === undefined && !column.hasOwnUnits) || units === json.units ? json : { ...json, units };
  }

  private widened(field: PreviousField, needed: GroupType): JsonObject {
    const old = groupTypeOf(field.type);
    const isPlain = branchesOf(field.type).every(
      (branch) => branch.kind !== 'fixed' && !('decimal' in branch && branch.decimal),
    );
    if (!old || !isPlain)
      throw schemaRefusal(this.spec, `has ${field.name} as ${describeType(field.type)}, which can't label a group`);
    const type = widen(old, needed);
    if (type === old) return field.json;
    const oldEnum = old.branches.find((branch) => branch.kind === 'enum');
    // A default must be of a union's first branch, and null goes first.
    const fallback = 'default' in field.json && type.isNullable ? { default: null } : {};
    return { ...field.json, type: this.groupJson(field.name, type, oldEnum?.name), ...fallback };
  }

  private groupJson(fieldName: string, type: GroupType, keptEnumName: string | undefined): unknown {
    const branches = type.branches.map((branch): unknown => {
      if (branch.kind !== 'enum') {
        return branch.logicalType ? { type: branch.kind, logicalType: branch.logicalType } : branch.kind;
      }
      // A name without a namespace would take the record's, and so be another name when it is read back.
      let name = branch.name.includes('.') ? branch.name : `kafkaaggregator.models.${branch.name}`;
      while (keptEnumName === undefined && this.typeNames.has(name)) name += `_${fieldName}`;
      this.typeNames.add(name);
      return { type: 'enum', name, symbols: branch.symbols };
    });
    if (type.isNullable) return ['null', ...branches];
    return branches.length === 1 ? branches[0] : branches;
  }

  private isStillSelected(field: PreviousField): boolean {
    const { name, type, json } = field;
    const statistic = splitStatisticName(name);
    if (!statistic) return false;
    const { selection } = this;
    const { operation } = statistic;
    const names = [
      typeof json.sourceField === 'string' ? json.sourceField : statistic.field,
      ...textsOf(json.sourceAliases),
    ];
    const settings = selection.settingsOf(names);
    if (!operationsOf(settings, this.spec).includes(operation) || !selection.measures(names)) return false;
    if (json.sourceType === 'text' ? !selection.readsText(names) : json.sourceType && !selection.readsBooleans(names))
      return false;
    const stem = `${operation}_${settings.rename ?? names[0]}`;
    const isShare =
      settings.states?.some((state) => name === `${stem}_${validName(state)}`) ?? name.startsWith(`${stem}_`);
    if (operation === 'share' ? !isShare : name !== stem) return false;
    const kind = kindOf(operation, settings.kind);
    const fits = takesNumbers(type, kind, false) || (takesNumbers(type, kind, true) && !this.selection.pools(names));
    if (fits) this.checkNullable(field, kind);
    return fits;
  }
}
