import { asConnectMeans } from '../../avro/connect-types';
import { isJsonObject, textOf } from '../../avro/parse-schema';
import { type AvroType, nullable, primitive, type PrimitiveKind } from '../../avro/types';
import { SchemaError } from '../../registered-schema';

/** Connect's converter writes `float` and `double`, and its documentation has `float32` and `float64`. */
const KINDS = new Map<unknown, PrimitiveKind>(
  Object.entries({
    ...{ int8: 'int', int16: 'int', int32: 'int', int64: 'long' },
    ...{ float: 'float', float32: 'float', double: 'double', float64: 'double' },
    ...{ boolean: 'boolean', string: 'string', bytes: 'bytes' },
  }) as [string, PrimitiveKind][],
);

/** The `schema` of Connect's JSON envelope. It has been checked for depth. Throws `SchemaError`. */
export function connectTypeOf(json: unknown): AvroType {
  if (!isJsonObject(json)) throw new SchemaError('a type is missing');
  const { type, fields, name, parameters } = json;
  const kind = KINDS.get(type);
  let bare: AvroType;
  if (kind) bare = primitive(kind);
  else if (type === 'array') bare = { kind: 'array', items: connectTypeOf(json.items) };
  else if (type === 'map') {
    const items = connectTypeOf(json.values);
    // With other keys than strings, a map is written as a list of pairs.
    const isObject = isJsonObject(json.keys) && json.keys.type === 'string';
    bare = isObject ? { kind: 'map', items } : { kind: 'array', items: { kind: 'array', items } };
  } else if (type === 'struct' && Array.isArray(fields)) {
    const own = fields.filter(isJsonObject).map((field) => ({
      name: String(field.field),
      type: connectTypeOf(field),
      units: undefined,
      aliases: [],
      doc: textOf(field.doc),
    }));
    bare = { kind: 'record', name: textOf(name) ?? 'struct', fields: own };
  } else throw new SchemaError('a type is not one of Kafka Connect');
  const meant = asConnectMeans(bare, { name, parameters, isInJson: true });
  return json.optional === true ? nullable(meant) : meant;
}
