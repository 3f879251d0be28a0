import { SchemaError } from '../registered-schema';
import { asConnectMeans, type ConnectMeaning } from './connect-types';
import type { AvroType, Decimal, PrimitiveKind, PrimitiveType, RecordField } from './types';

export type JsonObject = Readonly<Record<string, unknown>>;

export const MAX_SCHEMA_DEPTH = 500;
const PRIMITIVE_KINDS: PrimitiveKind[] = ['null', 'boolean', 'int', 'long', 'float', 'double', 'bytes', 'string'];
const PRIMITIVES = new Map<string, PrimitiveType>(
  PRIMITIVE_KINDS.map((kind) => [kind, { kind, logicalType: undefined, decimal: undefined }]),
);

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/**
 * Reads only what decides the bytes and their meaning. avsc can't serve here: it drops logical types and `units`, and
 * refuses defaults and names that registries accept.
 */
export function parseSchema(text: string, references: readonly string[] = []): AvroType {
  const parser = new SchemaParser();
  for (const reference of references) parser.parse(parseJson(reference), '', 0);
  return parser.parse(parseJson(text), '', 0);
}

export function parseJson(text: string): unknown {
  if (PRIMITIVES.has(text)) return text;
  try {
    return JSON.parse(text.replace(/^\uFEFF/, ''));
  } catch {
    // Java reads and stores these tokens as the defaults of floats.
    const quoted = text.replace(/"(?:[^"\\]|\\.)*"|(-?Infinity|NaN)/g, (all, token) => (token ? `"${all}"` : all));
    try {
      return JSON.parse(quoted);
    } catch {
      throw new SchemaError('it is not JSON');
    }
  }
}

export function textOf(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined;
}

/** The texts in a list. Anything else has none. */
export function textsOf(value: unknown): string[] {
  return Array.isArray(value) ? value.filter((item) => typeof item === 'string') : [];
}

function listOf(value: unknown, what: string): unknown[] {
  if (!Array.isArray(value)) throw new SchemaError(`${what} are not a list`);
  return value;
}

function isCount(value: number): boolean {
  return Number.isInteger(value) && value >= 0 && value < 2 ** 31;
}

/** Avro says to ignore a logical type that is not valid. */
function decimalIn(json: JsonObject): Decimal | undefined {
  const scale = Number(json.scale ?? 0);
  return json.logicalType === 'decimal' && isCount(scale) ? { scale, precision: Number(json.precision) } : undefined;
}

function connectMeaningIn(json: JsonObject): ConnectMeaning {
  return { name: json['connect.name'], parameters: json['connect.parameters'], isInJson: false };
}

class SchemaParser {
  private readonly named = new Map<string, AvroType>();

  parse(json: unknown, namespace: string, depth: number): AvroType {
    if (depth > MAX_SCHEMA_DEPTH) throw new SchemaError(`it nests more than ${MAX_SCHEMA_DEPTH} types`);
    if (typeof json === 'string') return this.lookUp(json, namespace);
    if (Array.isArray(json)) {
      const branches = json.map((branch) => this.parse(branch, namespace, depth + 1));
      if (branches.some((branch) => branch.kind === 'union')) throw new SchemaError('a union holds a union');
      return { kind: 'union', branches };
    }
    if (!isJsonObject(json)) throw new SchemaError('a type is missing');
    switch (json.type) {
      case 'array':
        return { kind: 'array', items: this.parse(json.items, namespace, depth + 1) };
      case 'map':
        return { kind: 'map', items: this.parse(json.values, namespace, depth + 1) };
      case 'record':
      case 'error':
        return this.parseRecord(json, fullNameOf(json, namespace), depth);
      case 'enum': {
        const name = fullNameOf(json, namespace);
        return this.define({ kind: 'enum', name, symbols: listOf(json.symbols, `the symbols of ${name}`).map(String) });
      }
      case 'fixed': {
        const name = fullNameOf(json, namespace);
        const size = Number(json.size);
        if (!isCount(size)) throw new SchemaError(`${name} has no valid size`);
        return this.define({ kind: 'fixed', name, size, decimal: decimalIn(json) });
      }
    }
    const primitive = PRIMITIVES.get(textOf(json.type) ?? '');
    if (!primitive) return this.parse(json.type, namespace, depth + 1);
    const type = { kind: primitive.kind, logicalType: textOf(json.logicalType), decimal: decimalIn(json) };
    return type.logicalType === undefined ? asConnectMeans(type, connectMeaningIn(json)) : type;
  }

  private parseRecord(json: JsonObject, name: string, depth: number): AvroType {
    const fields: RecordField[] = [];
    const record = this.define({ kind: 'record', name, fields });
    const namespace = name.slice(0, Math.max(0, name.lastIndexOf('.')));
    const names = new Set<string>();
    for (const field of listOf(json.fields, `the fields of ${name}`)) {
      if (!isJsonObject(field) || typeof field.name !== 'string')
        throw new SchemaError(`a field of ${name} has no name`);
      if (names.has(field.name)) throw new SchemaError(`${name} has two fields named ${field.name}`);
      names.add(field.name);
      const units = textOf(field.units) ?? (isJsonObject(field.type) ? textOf(field.type.units) : undefined);
      fields.push({
        name: field.name,
        type: this.parse(field.type, namespace, depth + 1),
        units,
        aliases: textsOf(field.aliases),
        doc: textOf(field.doc) ?? textOf(field.description),
      });
    }
    const meaning = connectMeaningIn(json);
    const meant = asConnectMeans(record, { ...meaning, name: meaning.name ?? name });
    this.named.set(name, meant);
    return meant;
  }

  private define(type: AvroType & { name: string }): AvroType {
    this.named.set(type.name, type);
    return type;
  }

  private lookUp(name: string, namespace: string): AvroType {
    const type = PRIMITIVES.get(name) ?? this.named.get(`${namespace}.${name}`) ?? this.named.get(name);
    if (!type) throw new SchemaError(`the type ${name} is neither defined nor among its references`);
    return type;
  }
}

function fullNameOf(json: JsonObject, enclosingNamespace: string): string {
  if (typeof json.name !== 'string') throw new SchemaError(`a type ${String(json.type)} has no name`);
  const namespace = textOf(json.namespace) ?? enclosingNamespace;
  return json.name.includes('.') || namespace === '' ? json.name.replace(/^\./, '') : `${namespace}.${json.name}`;
}
