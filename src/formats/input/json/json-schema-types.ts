import { asConnectMeans } from '../../avro/connect-types';
import { isJsonObject, type JsonObject, MAX_SCHEMA_DEPTH, parseJson, textOf, textsOf } from '../../avro/parse-schema';
import {
  type AvroType,
  branchesOf,
  NULL_TYPE,
  nonNullBranchesOf,
  nullable,
  primitive,
  type RecordField,
  unionOf,
} from '../../avro/types';
import { type RegisteredSchema, SchemaError } from '../../registered-schema';
import { MAX_SCHEMA_PARTS } from '../limits';
import { type Documents, type Located, resolveRef } from './json-schema-refs';

const [BOOLEAN, LONG, DOUBLE, STRING] = (['boolean', 'long', 'double', 'string'] as const).map((kind) =>
  primitive(kind),
);
const SIMPLE_TYPES = new Map<unknown, AvroType>(
  Object.entries({ null: NULL_TYPE, boolean: BOOLEAN, integer: LONG, number: DOUBLE, string: STRING }),
);
const ANY_VALUE = unionOf([NULL_TYPE, BOOLEAN, DOUBLE, STRING]);
/** What a schema stands for where it meets itself again. As in Avro, only the top level is read. */
const RECURSION: AvroType = primitive('bytes');

const [MAX_NOTE_DEPTH, MAX_NOTE_BRANCHES] = [2, 3];

/** Reads only what says where values are, and of which type. It validates nothing. Throws `SchemaError`. */
export function typeOfJsonSchema({ text, references, referenceNames = [] }: RegisteredSchema): AvroType {
  const document = parseJson(text);
  const converter = new Converter(references.map((one, index) => [referenceNames[index] ?? '', parseJson(one)]));
  return converter.typeOf({ json: document, document }, 0) ?? { kind: 'map', items: ANY_VALUE };
}

function listIn(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

function typeOfValue(value: unknown): AvroType {
  return SIMPLE_TYPES.get(value === null ? 'null' : Number.isInteger(value) ? 'integer' : typeof value) ?? ANY_VALUE;
}

function isAnyValue(type: AvroType): boolean {
  return branchesOf(ANY_VALUE).every((branch) => branchesOf(type).includes(branch));
}

/** A value of both types. Objects have the fields of both, and otherwise the later, which says more, counts. */
function both(one: AvroType | undefined, other: AvroType | undefined): AvroType | undefined {
  if (!one || !other) return one ?? other;
  const [ones, others] = [one, other].map((type) =>
    nonNullBranchesOf(type).filter((branch) => branch.kind === 'record'),
  );
  if (ones.length === 0 || others.length === 0) return ones.length > 0 || isAnyValue(other) ? one : other;
  const fields = new Map<string, RecordField>();
  for (const records of [ones, others]) {
    for (const field of records.flatMap((record) => record.fields)) {
      const known = fields.get(field.name);
      const own = records.length > 1 ? nullable(field.type) : field.type;
      const type = known && records.length > 1 ? unionOf([known.type, own]) : (both(known?.type, own) ?? own);
      fields.set(field.name, { ...field, type, doc: known?.doc ?? field.doc, units: known?.units ?? field.units });
    }
  }
  const record: AvroType = { kind: 'record', name: ones[0].name, fields: [...fields.values()] };
  return branchesOf(one).includes(NULL_TYPE) ? nullable(record) : record;
}

class Converter {
  private readonly open = new Set<unknown>();
  private partCount = 0;

  constructor(private readonly documents: Documents) {}

  /** Undefined where the schema says nothing of the type. */
  typeOf({ json, document }: Located, depth: number): AvroType | undefined {
    if (depth > MAX_SCHEMA_DEPTH) throw new SchemaError(`it nests more than ${MAX_SCHEMA_DEPTH} types`);
    if (++this.partCount > 4 * MAX_SCHEMA_PARTS)
      throw new SchemaError(`it flattens to more than ${MAX_SCHEMA_PARTS} fields`);
    if (!isJsonObject(json)) return undefined;
    if (this.open.has(json)) return RECURSION;
    const dynamic = ['$dynamicRef', '$recursiveRef'].find((key) => key in json);
    if (dynamic) throw new SchemaError(`it uses ${dynamic}, which is not read`);
    this.open.add(json);
    const inner = (part: unknown): AvroType | undefined => this.typeOf({ json: part, document }, depth + 1);
    const either = (parts: unknown[]): AvroType | undefined => {
      const types = parts.flatMap((part) => inner(part) ?? []);
      return types.length > 0 ? unionOf(types) : undefined;
    };
    const reference = textOf(json.$ref);
    const type = [
      this.ownTypeOf(json, document, inner),
      reference === undefined ? undefined : this.typeOf(resolveRef(reference, document, this.documents), depth + 1),
      ...listIn(json.allOf).map(inner),
      either(listIn(json.oneOf)),
      either(listIn(json.anyOf)),
    ].reduce(both);
    const conditional = either([json.then, json.else]);
    this.open.delete(json);
    return type?.kind === 'record' && conditional?.kind !== 'map'
      ? both(conditional && optionalFields(conditional), type)
      : type;
  }

  /** What a schema says under that key, or else the one that it refers to, or its first branch that does. */
  private noteOf({ json, document }: Located, key: string, depth: number): string | undefined {
    if (!isJsonObject(json) || depth > MAX_NOTE_DEPTH) return undefined;
    const reference = textOf(json.$ref);
    const branches = [json.oneOf, json.anyOf, json.allOf].flatMap(listIn).slice(0, MAX_NOTE_BRANCHES);
    const parts = branches.map((branch): Located => ({ json: branch, document }));
    if (reference !== undefined) parts.unshift(resolveRef(reference, document, this.documents));
    return parts.reduce((note, part) => note ?? this.noteOf(part, key, depth + 1), textOf(json[key]));
  }

  private ownTypeOf(
    json: JsonObject,
    document: Located['document'],
    inner: (part: unknown) => AvroType | undefined,
  ): AvroType | undefined {
    const values = 'const' in json ? [json.const] : listIn(json.enum);
    const symbols = textsOf(values);
    const implied =
      json.properties || json.patternProperties || isJsonObject(json.additionalProperties)
        ? 'object'
        : json.items
          ? 'array'
          : [];
    const branches = [json.type ?? implied].flat().map((name): AvroType => {
      if (name === 'object') return this.objectTypeOf(json, document, inner);
      if (name === 'array') {
        const items = [json.prefixItems ?? [], json.items ?? []].flat().flatMap((item) => inner(item) ?? []);
        return { kind: 'array', items: items.length > 0 ? unionOf(items) : ANY_VALUE };
      }
      const simple = SIMPLE_TYPES.get(name);
      if (!simple) throw new SchemaError(`it has the type ${JSON.stringify(name)}, which JSON Schema lacks`);
      return simple;
    });
    const all = branches.length > 0 ? branches : values.map(typeOfValue);
    const meaning = {
      name: json['connect.name'] ?? json.title,
      parameters: json['connect.parameters'],
      isInJson: true,
    };
    const meant = all.map((type): AvroType => {
      if (type === STRING && symbols.length > 1) return { kind: 'enum', name: 'Symbol', symbols };
      return type === NULL_TYPE ? type : asConnectMeans(type, meaning);
    });
    if (json.nullable === true && meant.length > 0) meant.push(NULL_TYPE);
    return meant.length > 0 ? unionOf(meant) : undefined;
  }

  private objectTypeOf(
    json: JsonObject,
    document: Located['document'],
    inner: (part: unknown) => AvroType | undefined,
  ): AvroType {
    const properties = Object.entries(isJsonObject(json.properties) ? json.properties : {});
    if (properties.length === 0) {
      const patterns = Object.values(isJsonObject(json.patternProperties) ? json.patternProperties : {});
      const items = [...patterns, json.additionalProperties].flatMap((one) => inner(one) ?? []);
      return { kind: 'map', items: items.length > 0 ? unionOf(items) : ANY_VALUE };
    }
    const required = new Set(textsOf(json.required));
    const fields = properties.map(([name, property]): RecordField => {
      const type = inner(property) ?? ANY_VALUE;
      const note = (key: string): string | undefined => this.noteOf({ json: property, document }, key, 0);
      return {
        name,
        type: required.has(name) ? type : nullable(type),
        units: note('units') ?? note('unit'),
        aliases: [],
        doc: note('description'),
      };
    });
    return { kind: 'record', name: textOf(json.title) ?? 'object', fields };
  }
}

function optionalFields(type: AvroType): AvroType | undefined {
  const fields = nonNullBranchesOf(type).flatMap((branch) => (branch.kind === 'record' ? branch.fields : []));
  return fields.length === 0
    ? undefined
    : { kind: 'record', name: 'object', fields: fields.map((field) => ({ ...field, type: nullable(field.type) })) };
}
