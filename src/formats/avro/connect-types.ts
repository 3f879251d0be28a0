import { type AvroType, type PrimitiveType, primitive } from './types';

const DECIMAL = 'org.apache.kafka.connect.data.Decimal';
export const VARIABLE_DECIMAL = 'io.debezium.data.VariableScaleDecimal';

/** Debezium's timestamps come from columns that have no zone. */
const LOGICAL_TYPES = new Map<unknown, string>([
  ['org.apache.kafka.connect.data.Timestamp', 'timestamp-millis'],
  ['org.apache.kafka.connect.data.Date', 'date'],
  ['org.apache.kafka.connect.data.Time', 'time-millis'],
  ['io.debezium.time.Timestamp', 'local-timestamp-millis'],
  ['io.debezium.time.MicroTimestamp', 'local-timestamp-micros'],
  ['io.debezium.time.NanoTimestamp', 'local-timestamp-nanos'],
  ['io.debezium.time.Date', 'date'],
  ['io.debezium.time.Time', 'time-millis'],
  ['io.debezium.time.MicroTime', 'time-micros'],
  ['io.debezium.time.NanoTime', 'time-nanos'],
]);

/** What Kafka Connect says of a type: its name, and the parameters of that. */
export interface ConnectMeaning {
  readonly name: unknown;
  readonly parameters: unknown;
  readonly isInJson: boolean;
}

function connectDecimal({ parameters, isInJson }: ConnectMeaning): PrimitiveType {
  const given = new Map(Object.entries(parameters ?? {}));
  const scale = Number(given.get('scale') ?? 0);
  const precision = Number(given.get('connect.decimal.precision'));
  return primitive(
    'bytes',
    'decimal',
    Math.abs(scale) < 2 ** 31 ? { scale: Math.trunc(scale), precision, isBase64: isInJson } : undefined,
  );
}

/** The type as what Kafka Connect or Debezium means by it. */
export function asConnectMeans(type: AvroType, meaning: ConnectMeaning): AvroType {
  const { name } = meaning;
  if (type.kind === 'record') {
    const layout = type.fields.map((field) => `${field.name} ${field.type.kind}`).join();
    const isDecimal = name === VARIABLE_DECIMAL && (meaning.isInJson || layout === 'scale int,value bytes');
    return isDecimal ? { ...type, isDecimal } : type;
  }
  if (name === DECIMAL && (meaning.isInJson || (type.kind === 'bytes' && !type.decimal)))
    return connectDecimal(meaning);
  const logicalType = LOGICAL_TYPES.get(name);
  return logicalType && (type.kind === 'int' || type.kind === 'long') ? { ...type, logicalType } : type;
}
