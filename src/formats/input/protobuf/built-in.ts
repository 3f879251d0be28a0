import { common, parse, type Root } from 'protobufjs';

const GOOGLE_FILES = ['any', 'duration', 'empty', 'field_mask', 'struct', 'timestamp', 'wrappers'];

/** Registries know these, so schemas import them without a reference. Those without fields hold nothing to aggregate. */
const TYPES = {
  'confluent.type.Decimal': 'message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }',
  'google.type.LatLng': 'message LatLng { double latitude = 1; double longitude = 2; }',
  'google.type.Quaternion': 'message Quaternion { double x = 1; double y = 2; double z = 3; double w = 4; }',
  'google.type.Money': 'message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }',
  'google.type.Fraction': 'message Fraction { int64 numerator = 1; int64 denominator = 2; }',
  ...Object.fromEntries(
    ['Color', 'Date', 'DateTime', 'Expr', 'Interval', 'PhoneNumber', 'PostalAddress', 'TimeOfDay', 'TimeZone'].map(
      (name) => [`google.type.${name}`, `message ${name} {}`],
    ),
  ),
  ...Object.fromEntries(
    ['CalendarPeriod', 'DayOfWeek', 'Month'].map((name) => [
      `google.type.${name}`,
      `enum ${name} { ${name}_UNSPECIFIED = 0; }`,
    ]),
  ),
};

/** Adds those of the imported files' types that the schema and its references have not defined. */
export function addBuiltInTypes(root: Root, imports: readonly string[]): void {
  for (const file of GOOGLE_FILES) {
    const types = common.get(`google/protobuf/${file}.proto`)?.nested?.google;
    const missing = Object.entries(nestedIn(nestedIn(types).protobuf)).filter(
      ([name]) => !root.lookup(`.google.protobuf.${name}`),
    );
    root.define('google.protobuf', Object.fromEntries(missing));
  }
  for (const [name, text] of Object.entries(TYPES)) {
    const namespace = name.slice(0, name.lastIndexOf('.'));
    const isImported = imports.some((file) => file.startsWith(`${namespace.replace('.', '/')}/`));
    if (isImported && !root.lookup(`.${name}`))
      parse(`syntax = "proto3"; package ${namespace}; ${text}`, root, { keepCase: true });
  }
}

function nestedIn(json: object | undefined): Record<string, object> {
  return (json as { nested?: Record<string, object> } | undefined)?.nested ?? {};
}
