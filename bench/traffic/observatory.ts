import { avroSchema, numbered, type Payload, writeAvroString, writeBytes, writeUnsigned, writeVarint } from './payload';
import { isNull, MOST_STEPS, stepsOf } from './values';

const TEMPERATURES = numbered('temperature', 8);
/** The columns are `numChannels`, which is constant, `fanSpeed` and the temperatures. */
const FIRST_TEMPERATURE = 2;
const COLUMNS = FIRST_TEMPERATURE + TEMPERATURES.length;
const FIRST_WITH_NULLS = 6;
const STUCK_COLUMN = 9;
const ORIGIN = 31_337;
const SENSORS = ['Dome air', 'Mirror cell'];
const SENSOR_BYTES = SENSORS.map((name) => Buffer.from(name));
const IDENTITY = Buffer.from('ESS:telemetry');

/** In hundredths of a degree, or -1 for null. */
function hundredthsOf(series: number, index: number, column: number): number {
  if (column === STUCK_COLUMN) return 1850;
  return column >= FIRST_WITH_NULLS && isNull(series, index, column) ? -1 : stepsOf(series, index, column);
}

function decimalOf(series: number, index: number, column: number): number {
  if (column < FIRST_TEMPERATURE) return column === 0 ? TEMPERATURES.length : stepsOf(series, index, column);
  const hundredths = hundredthsOf(series, index, column);
  return hundredths < 0 ? NaN : hundredths / 100;
}

const common = {
  fieldNames: ['numChannels', 'fanSpeed', ...TEMPERATURES],
  groups: {
    fields: [
      { name: 'salIndex', type: 'int' },
      { name: 'sensorName', type: 'string' },
    ],
    valuesOf: (group: number): unknown[] => [group + 1, SENSORS[group]],
  },
  workerSettings: {
    TIMESTAMP_FIELD: 'private_sndStamp',
    GROUP_BY: 'salIndex,sensorName',
    EXCLUDED_FIELD_NAMES: 'private_*',
  },
  mostBytes: 128,
  valueOf: (series: number, index: number, column: number): number => Math.fround(decimalOf(series, index, column)),
};

/** Shaped like the telemetry of Rubin Observatory's environmental sensors. */
export const observatory: Payload = {
  ...common,
  schema: avroSchema('Observatory', [
    { name: 'salIndex', type: 'int' },
    { name: 'private_sndStamp', type: 'double' },
    { name: 'private_seqNum', type: 'int' },
    { name: 'private_identity', type: 'string' },
    { name: 'private_origin', type: 'int' },
    { name: 'sensorName', type: 'string' },
    { name: 'numChannels', type: 'int' },
    { name: 'fanSpeed', type: 'int' },
    ...TEMPERATURES.map((name) => ({ name, type: ['null', 'float'] })),
  ]),
  write(bytes, view, at, { series, group, index, timeMs }): number {
    at = writeVarint(bytes, at, group + 1);
    view.setFloat64(at, timeMs / 1000, true);
    at = writeAvroString(bytes, writeVarint(bytes, at + 8, index + 1), IDENTITY);
    at = writeAvroString(bytes, writeVarint(bytes, at, ORIGIN), SENSOR_BYTES[group]);
    for (let column = 0; column < COLUMNS; column++) {
      const value = decimalOf(series, index, column);
      if (column < FIRST_TEMPERATURE) at = writeVarint(bytes, at, value);
      else if (Number.isNaN(value)) bytes[at++] = 0;
      else {
        bytes[at] = 2;
        view.setFloat32(at + 1, value, true);
        at += 5;
      }
    }
    return at;
  },
};

const PROTO = `syntax = "proto3";
package bench;
message Observatory {
  int32 salIndex = 1;
  double private_sndStamp = 2;
  int32 private_seqNum = 3;
  string private_identity = 4;
  int32 private_origin = 5;
  string sensorName = 6;
  int32 numChannels = 7;
  int32 fanSpeed = 8;
${TEMPERATURES.map((name, index) => `  optional float ${name} = ${9 + index};`).join('\n')}
}
`;
const [VARINT, FIXED64, DELIMITED, FIXED32] = [0, 1, 2, 5];

function writeTag(bytes: Buffer, at: number, field: number, wireType: number): number {
  return writeUnsigned(bytes, at, 8 * field + wireType);
}

function writeProtoInt(bytes: Buffer, at: number, field: number, value: number): number {
  return writeUnsigned(bytes, writeTag(bytes, at, field, VARINT), value);
}

function writeProtoString(bytes: Buffer, at: number, field: number, text: Buffer): number {
  return writeBytes(bytes, writeUnsigned(bytes, writeTag(bytes, at, field, DELIMITED), text.length), text);
}

export const observatoryProtobuf: Payload = {
  ...common,
  schema: { text: PROTO, type: 'PROTOBUF' },
  write(bytes, view, at, { series, group, index, timeMs }): number {
    // The message indexes, which name the schema's first type.
    bytes[at++] = 0;
    at = writeTag(bytes, writeProtoInt(bytes, at, 1, group + 1), 2, FIXED64);
    view.setFloat64(at, timeMs / 1000, true);
    at = writeProtoString(bytes, writeProtoInt(bytes, at + 8, 3, index + 1), 4, IDENTITY);
    at = writeProtoString(bytes, writeProtoInt(bytes, at, 5, ORIGIN), 6, SENSOR_BYTES[group]);
    for (let column = 0; column < COLUMNS; column++) {
      const value = decimalOf(series, index, column);
      if (column < FIRST_TEMPERATURE) at = writeProtoInt(bytes, at, 7 + column, value);
      else if (!Number.isNaN(value)) {
        at = writeTag(bytes, at, 7 + column, FIXED32);
        view.setFloat32(at, value, true);
        at += 4;
      }
    }
    return at;
  },
};

/** Each member's text for every value that it can have, since formatting numbers would slow the loading. */
const MEMBERS = TEMPERATURES.map((name) =>
  Array.from({ length: MOST_STEPS + 2 }, (_, at) => `,"${name}":${at === 0 ? null : (at - 1) / 100}`),
);

export const observatoryJson: Payload = {
  ...common,
  mostBytes: 400,
  valueOf: decimalOf,
  write(bytes, _view, at, { series, group, index, timeMs }): number {
    let text =
      `{"salIndex":${group + 1},"private_sndStamp":${timeMs / 1000},"private_seqNum":${index + 1},` +
      `"private_identity":"ESS:telemetry","private_origin":${ORIGIN},"sensorName":"${SENSORS[group]}",` +
      `"numChannels":${TEMPERATURES.length},"fanSpeed":${decimalOf(series, index, 1)}`;
    for (let column = FIRST_TEMPERATURE; column < COLUMNS; column++) {
      text += MEMBERS[column - FIRST_TEMPERATURE][hundredthsOf(series, index, column) + 1];
    }
    return at + bytes.write(`${text}}`, at, 'latin1');
  },
};
