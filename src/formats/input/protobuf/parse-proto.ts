import { Enum, type Field, type IParserResult, MapField, type Namespace, parse, Root, Type } from 'protobufjs';
import { messageOf } from '../../../core/fault';
import { asConnectMeans } from '../../avro/connect-types';
import { isJsonObject, textOf } from '../../avro/parse-schema';
import { type AvroType, nullable, primitive, type PrimitiveKind, type RecordField } from '../../avro/types';
import { type RegisteredSchema, SchemaError } from '../../registered-schema';
import { addBuiltInTypes } from './built-in';
import { protoTextOf } from './descriptor-text';
import { Kind, type ProtoField, type ProtoMessage, type ProtoType, Wire } from './proto-types';

/** The parser's time grows with the square of a message's fields, and it can't be paused. */
const MAX_MESSAGE_FIELDS = 4000;
const OPTIONS = { keepCase: true, alternateCommentMode: true, preferTrailingComment: true };

const SCALARS = new Map(
  Object.entries<[Kind, Wire, PrimitiveKind]>({
    double: [Kind.Double, Wire.Fixed64, 'double'],
    float: [Kind.Float, Wire.Fixed32, 'float'],
    int32: [Kind.Int32, Wire.Varint, 'int'],
    uint32: [Kind.Uint32, Wire.Varint, 'long'],
    sint32: [Kind.Sint32, Wire.Varint, 'int'],
    fixed32: [Kind.Fixed32, Wire.Fixed32, 'long'],
    sfixed32: [Kind.Sfixed32, Wire.Fixed32, 'int'],
    int64: [Kind.Int64, Wire.Varint, 'long'],
    uint64: [Kind.Uint64, Wire.Varint, 'long'],
    sint64: [Kind.Sint64, Wire.Varint, 'long'],
    fixed64: [Kind.Fixed64, Wire.Fixed64, 'long'],
    sfixed64: [Kind.Sfixed64, Wire.Fixed64, 'long'],
    bool: [Kind.Bool, Wire.Varint, 'boolean'],
    string: [Kind.String, Wire.Sized, 'string'],
    bytes: [Kind.Bytes, Wire.Sized, 'bytes'],
  }).map(([name, [kind, wire, meaning]]): [string, ProtoType] => [name, { kind, wire, meaning: primitive(meaning) }]),
);
const WRAPPER = /^\.google\.protobuf\.(?:Double|Float|U?Int(?:32|64)|Bool|String|Bytes)Value$/;
const DECIMAL = primitive('bytes', 'decimal', { scale: 0, precision: Infinity });

/** One `.proto` file with all that it imports. */
export class ProtoFile {
  private readonly topLevel: readonly Type[];
  private readonly messages = new Map<Type, ProtoMessage>();
  private readonly unfilled: (() => void)[] = [];

  /** Throws `SchemaError`. */
  constructor({ text, references, referenceNames = [] }: RegisteredSchema) {
    try {
      const root = new Root();
      const own = parseInto(root, text);
      this.topLevel = typesIn(own.package === undefined ? root : root.define(own.package));
      // Two of its references may each refer to one file.
      const files = new Map(references.map((one, index) => [referenceNames[index] ?? one, one]));
      const parsed = [own, ...[...files.values()].map((one) => parseInto(root, one))];
      addBuiltInTypes(
        root,
        parsed.flatMap(({ imports = [] }) => imports),
      );
      // These extend the messages of options, which no record holds.
      root.deferred.length = 0;
      root.resolveAll();
    } catch (error) {
      throw new SchemaError(`its Protobuf text can't be read (${messageOf(error).slice(0, 200)})`);
    }
    if (this.topLevel.length === 0) throw new SchemaError('it defines no Protobuf message');
  }

  /** By Confluent's message indexes. Undefined where there is no such message. */
  messageAt(indexes: readonly number[]): ProtoMessage | undefined {
    let type: Type | undefined = this.topLevel[indexes[0]];
    for (const index of indexes.slice(1)) type = type && typesIn(type)[index];
    const message = type && this.messageOf(type);
    // A long chain of messages would be too deep for recursion.
    for (let fill = this.unfilled.pop(); fill; fill = this.unfilled.pop()) fill();
    return message;
  }

  private messageOf(type: Type): ProtoMessage {
    const known = this.messages.get(type);
    if (known) return known;
    const { message, add } = newMessage(type.fullName.slice(1));
    this.messages.set(type, message);
    const fill = (): void => type.fieldsArray.forEach((field) => add(this.fieldOf(field), field));
    if (isOneValue(type) || isMapEntry(type)) fill();
    else this.unfilled.push(fill);
    return message;
  }

  private fieldOf(field: Field): ProtoField {
    const name = field.declaringField?.name ?? field.name;
    const own = { name, number: field.id, oneof: field.partOf?.name };
    const type = this.typeOf(field);
    if (field instanceof MapField) {
      const { message, add } = newMessage(name);
      add({ name: 'key', number: 1, type: SCALARS.get(field.keyType) ?? type, label: 'implicit', oneof: undefined });
      add({ name: 'value', number: 2, type, label: 'implicit', oneof: undefined });
      return { ...own, label: 'map', type: { kind: Kind.Message, wire: Wire.Sized, meaning: message.record, message } };
    }
    if (field.repeated) return { ...own, type, label: isMapEntry(field.resolvedType) ? 'map' : 'repeated' };
    return { ...own, type, label: field.hasPresence || type.message ? 'optional' : 'implicit' };
  }

  private typeOf(field: Field): ProtoType {
    const resolved = field.resolvedType;
    if (resolved instanceof Enum) {
      const symbols = new Map(
        Object.entries(resolved.values)
          .reverse()
          .map(([symbol, number]) => [number, symbol]),
      );
      const meaning = {
        kind: 'enum',
        name: resolved.fullName.slice(1),
        symbols: [...symbols.values()].reverse(),
      } as const;
      return { kind: Kind.Enum, wire: Wire.Varint, meaning, symbols };
    }
    if (!resolved) {
      const scalar = SCALARS.get(field.type);
      if (!scalar)
        throw new SchemaError(
          `the type ${field.type} of ${field.fullName} is neither defined nor among its references`,
        );
      const name = connectNameOf(field);
      return name === undefined
        ? scalar
        : { ...scalar, meaning: asConnectMeans(scalar.meaning, { name, parameters: {}, isInJson: false }) };
    }
    const message = this.messageOf(resolved);
    const wire = field.delimited && !field.map ? Wire.GroupStart : Wire.Sized;
    const [kind, meaning] = meaningOf(resolved, message);
    return { kind, wire, meaning, message };
  }
}

function parseInto(root: Root, schemaText: string): IParserResult {
  const text = protoTextOf(schemaText);
  const bodies = text.split(/\b(?=(?:message|enum)\s+\w+\s*\{)/).filter((body) => body.startsWith('message'));
  if (bodies.some((body) => (body.match(/=\s*\d+\s*[;[]/g)?.length ?? 0) > MAX_MESSAGE_FIELDS)) {
    throw new Error(`a message is over the limit of ${MAX_MESSAGE_FIELDS} fields`);
  }
  return parse(text, root, OPTIONS);
}

function typesIn(namespace: Namespace): Type[] {
  return namespace.nestedArray.filter((nested) => nested instanceof Type);
}

/** Some registries spell a map out as a list of these. */
function isMapEntry(type: Type | Enum | null): boolean {
  const ids = type instanceof Type ? type.fieldsArray.map(({ id }) => id).join() : '';
  return type?.getOption('map_entry') === true && ids === '1,2';
}

function oneValueKindOf({ fullName, name, fieldsArray }: Type): Kind | undefined {
  const layout = fieldsArray
    .map((field) => `${field.repeated ? 'repeated ' : ''}${field.type} ${field.name}`)
    .sort()
    .join();
  if (WRAPPER.test(fullName) && fieldsArray.length === 1 && SCALARS.has(fieldsArray[0].type)) return Kind.Wrapper;
  if (fullName === '.google.protobuf.Timestamp' && layout === 'int32 nanos,int64 seconds') return Kind.Timestamp;
  if (fullName === '.google.protobuf.Duration' && layout === 'int32 nanos,int64 seconds') return Kind.Duration;
  const isDecimal = fullName === '.confluent.type.Decimal' || name === 'VariableScaleDecimal';
  return isDecimal && layout.startsWith('bytes value,int32 scale') ? Kind.Decimal : undefined;
}

function isOneValue(type: Type): boolean {
  return oneValueKindOf(type) !== undefined;
}

function meaningOf(type: Type, message: ProtoMessage): [Kind, AvroType] {
  const kind = oneValueKindOf(type) ?? Kind.Message;
  if (kind === Kind.Wrapper) return [kind, message.fields[0].type.meaning];
  if (kind === Kind.Timestamp) return [kind, primitive('long', 'timestamp-micros')];
  return [kind, kind === Kind.Duration ? primitive('double') : kind === Kind.Decimal ? DECIMAL : message.record];
}

function optionOf(field: Field, name: RegExp): unknown {
  const options: unknown[] = [field.parsedOptions ?? []].flat();
  return options
    .filter(isJsonObject)
    .flatMap(Object.entries)
    .find(([key]) => name.test(key))?.[1];
}

function metaOf(field: Field): Readonly<Record<string, unknown>> {
  const meta = optionOf(field, /^\(confluent\.field_meta\)$/);
  return isJsonObject(meta) ? meta : {};
}

function connectNameOf(field: Field): unknown {
  return [metaOf(field).params]
    .flat()
    .filter(isJsonObject)
    .find(({ key }) => key === 'connect.name')?.value;
}

function meaningOfField({ type, label }: ProtoField): AvroType {
  if (label === 'repeated') return { kind: 'array', items: type.meaning };
  const [key, value] = type.message?.fields ?? [];
  if (label === 'map') return { kind: 'map', keys: key.type.meaning, items: value.type.meaning };
  return label === 'optional' ? nullable(type.meaning) : type.meaning;
}

function newMessage(name: string): { message: ProtoMessage; add: (field: ProtoField, source?: Field) => void } {
  const fields: ProtoField[] = [];
  const recordFields: RecordField[] = [];
  const fieldsByNumber = new Map<number, ProtoField>();
  const add = (field: ProtoField, source?: Field): void => {
    const units = source && textOf(optionOf(source, /[(.]units?\)$/));
    const doc = source && (textOf(metaOf(source).doc) ?? source.comment ?? undefined);
    fields.push(field);
    fieldsByNumber.set(field.number, field);
    recordFields.push({
      name: field.name,
      type: meaningOfField(field),
      aliases: [],
      doc,
      units: units ?? (field.type.kind === Kind.Duration ? 's' : undefined),
    });
  };
  return { message: { fields, fieldsByNumber, record: { kind: 'record', name, fields: recordFields } }, add };
}
