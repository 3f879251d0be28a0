import { avroSchema, numbered, type Payload, writeAvroString, writeVarint } from './payload';
import { counterOf, stepsOf } from './values';

const TIME = { name: 'time', type: 'double' };

function doubles(name: string, fieldNames: readonly string[], valueOf: Payload['valueOf']): Payload {
  return {
    schema: avroSchema(name, [TIME, ...fieldNames.map((field) => ({ name: field, type: 'double' }))]),
    fieldNames,
    mostBytes: 8 + 8 * fieldNames.length,
    valueOf,
    write(_bytes, view, at, { series, index, timeMs }): number {
      view.setFloat64(at, timeMs / 1000, true);
      for (let column = 0; column < fieldNames.length; column++) {
        view.setFloat64((at += 8), valueOf(series, index, column), true);
      }
      return at + 8;
    },
  };
}

function gaugeOf(series: number, index: number, column: number): number {
  return stepsOf(series, index, column) / 100;
}

/** The last two are constant, like a set point. */
export const gauges = doubles('Gauges', numbered('value', 10), (series, index, column) =>
  gaugeOf(series, column < 8 ? index : 0, column),
);

export const counters: Payload = {
  ...doubles('Counters', numbered('energy', 4), counterOf),
  workerSettings: { FIELDS: '[{match: "energy*", kind: counter, operations: [increase, rate, resets]}]' },
};

export const READINGS_PER_MESSAGE = 20;
const NAMES = numbered('channel-', READINGS_PER_MESSAGE);
const NAME_BYTES = NAMES.map((name) => Buffer.from(name));
const SITE = Buffer.from('north-ridge');
const READING = {
  type: 'record',
  name: 'Reading',
  fields: [
    { name: 'name', type: 'string' },
    { name: 'value', type: 'double' },
  ],
};

/** A message of a gateway, with a list of all its readings or with just one. */
function gateway(isList: boolean): Payload {
  const count = isList ? READINGS_PER_MESSAGE : 1;
  const readings = { name: 'readings', type: isList ? { type: 'array', items: READING } : READING };
  return {
    schema: avroSchema('Gateway', [TIME, { name: 'site', type: 'string' }, readings]),
    fieldNames: ['readings_value'],
    groups: { fields: [{ name: 'readings_name', type: 'string' }], valuesOf: (group) => [NAMES[group]] },
    samplesPerMessage: count,
    workerSettings: { GROUP_BY: 'readings.name', ...(isList && { EXPLODE: 'readings' }) },
    mostBytes: 24 + 20 * count,
    valueOf: gaugeOf,
    write(bytes, view, at, { series, group, index, timeMs }): number {
      view.setFloat64(at, timeMs / 1000, true);
      at = writeAvroString(bytes, at + 8, SITE);
      if (isList) at = writeVarint(bytes, at, count);
      for (let reading = 0; reading < count; reading++) {
        at = writeAvroString(bytes, at, NAME_BYTES[group + reading]);
        view.setFloat64(at, gaugeOf(series + reading, index, 0), true);
        at += 8;
      }
      return isList ? writeVarint(bytes, at, 0) : at;
    },
  };
}

export const exploded = gateway(true);
export const unexploded = gateway(false);
