import { Fault, messageOf } from '../../../core/fault';
import { operationsOf } from '../../../core/signals/signal-settings';
import { splitStatisticName } from '../../../core/statistics/operations';
import type { OutputSpec } from '../../../core/output-spec';
import { describeType } from '../../input/avro/flatten';
import { type JsonObject, parseSchema, textsOf } from '../../avro/parse-schema';
import { type AvroType, branchesOf, nonNullBranchesOf } from '../../avro/types';
import { FieldSelection, placeOf, validName } from '../../fields/field-names';
import { type GroupType, ONLY_NULL, groupTypeOf, widen } from '../../input/groups/group-type';
import { type ValueColumn, type OutputColumn, kindOf, outputColumnsOf } from '../output-columns';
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
  return isArray ? branch.kind === 'array' && branch.items.kind === kind : branch.kind === kind;
}

class SchemaBuilder {
  private readonly selection: FieldSelection;
  /** Avro allows one definition of a name. */
  private readonly typeNames = new Set<string>();

  constructor(
    private readonly spec: OutputSpec,
    private readonly columns: ReadonlyMap<string, OutputColumn>,
  ) {
    this.selection = new FieldSelection(spec);
  }

  first(): string {
    const header = recordHeaderOf(this.spec);
    this.typeNames.add(String(header.name));
    return JSON.stringify({ ...header, fields: [...this.columns.values()].map((one) => this.newField(one, false)) });
  }

  after(previousText: string): string {
    const { header, previous } = this.parse(previousText);
    const fields = previous.map((field) => this.carriedOver(field)).filter((field) => field !== undefined);
    const names = new Set(fields.map((field) => field.name));
    const added = [...this.columns.values()].filter((column) => !names.has(column.name));
    const isSame = fields.length === previous.length && fields.every((field, index) => field === previous[index].json);
    if (isSame && added.length === 0) return previousText;
    const isLeading = (name: unknown): boolean => (this.columns.get(String(name))?.role ?? 'statistic') !== 'statistic';
    const addedFields = added.map((column) => this.newField(column, true));
    const leadingCount = fields.findLastIndex((field) => isLeading(field.name)) + 1;
    return JSON.stringify({
      ...header,
      fields: [
        ...fields.slice(0, leadingCount),
        ...addedFields.filter((field) => isLeading(field.name)),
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
      return { header, previous: record.fields.map((field, index) => ({ ...field, json: header.fields[index] })) };
    } catch (error) {
      throw this.refusal(`is no schema of aggregated rows (${messageOf(error)})`);
    }
  }

  private newField(column: OutputColumn, needsDefault: boolean): JsonObject {
    const { name } = column;
    if (column.role === 'group') {
      const type = this.groupJson(name, needsDefault ? widen(column.type, ONLY_NULL) : column.type, undefined);
      return needsDefault ? { type, name, default: null } : { type, name };
    }
    const { kind, units, source } = column;
    if (column.isArray)
      return { type: { type: 'array', items: kind }, name, default: needsDefault ? [] : undefined, units, ...source };
    return needsDefault
      ? { type: ['null', kind], name, default: null, units, ...source }
      : { type: kind, name, units, ...source };
  }

  /** The field's own JSON if it can stay as it is, and undefined if it goes. */
  private carriedOver(field: PreviousField): JsonObject | undefined {
    const column = this.columns.get(field.name);
    if (column?.role === 'group') return this.widened(field, column.type);
    if (column) return this.numberField(field, column);
    // The source versions that had these may come again, and dropping them would make the schema flap.
    if (this.selection.groupNames.some((name) => this.selection.groupColumnOf(name) === field.name)) {
      return groupTypeOf(field.type) && this.widened(field, ONLY_NULL);
    }
    return this.isStillSelected(field) ? field.json : undefined;
  }

  private numberField(field: PreviousField, column: ValueColumn): JsonObject {
    const { kind, isArray, units, source = {} } = column;
    let { json } = field;
    if (!takesNumbers(field.type, kind, isArray)) {
      const promotable = kind === 'long' ? ['int'] : ['int', 'long', 'float'];
      if (isArray || kind === 'string' || !promotable.includes(field.type.kind)) {
        const wanted = isArray ? `array of ${kind}` : kind;
        throw this.refusal(`has ${field.name} as ${describeType(field.type)}, which can't become ${wanted}`);
      }
      json = { ...json, type: kind };
    }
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
      throw this.refusal(`has ${field.name} as ${describeType(field.type)}, which can't label a group`);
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

  private isStillSelected({ name, type, json }: PreviousField): boolean {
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
    return takesNumbers(type, kind, false) || (takesNumbers(type, kind, true) && !this.selection.pools(names));
  }

  private refusal(problem: string): Fault {
    const subject = `${this.spec.outputTopic}-value`;
    return new Fault(
      'schema_refused',
      `${placeOf(this.spec)}: the latest version of the subject ${subject} ${problem}. Write to another topic with ` +
        `topic_rename_format, or delete that subject from the internal registry if its readers can follow the change.`,
    );
  }
}
