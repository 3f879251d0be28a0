import { avroSchema, numbered, type Payload } from './payload';
import { mix } from './values';

const WIDE_ARRAYS = 7;
const WIDE_ARRAY_LENGTH = 116;
const NARROW_FIELDS = 10;
const POOL_STARTS = 1 << 16;

/** Seeded noise around 20. A message is a run of it, so any value can be found again without being stored. */
const doubles = new Float64Array(POOL_STARTS + WIDE_ARRAYS * WIDE_ARRAY_LENGTH).map(
  (_, index) => 20 + (mix(3 * index + 1) + mix(3 * index + 2) - mix(3 * index + 3)) / 2 ** 30,
);
const floats = Float32Array.from(doubles);
const floatBytes = Buffer.from(floats.buffer);
/** 116 as an Avro long. */
const WIDE_BLOCK_HEADER = 0x01e8;

function poolStart(series: number, index: number): number {
  return mix(mix(series + 1) + index) % POOL_STARTS;
}

/** `time`, which is not aggregated, then the measured fields. */
function described(name: string, count: number, type: unknown): Pick<Payload, 'fieldNames' | 'schema'> {
  const fieldNames = numbered('value', count);
  const fields = [{ name: 'time', type: 'double' }, ...fieldNames.map((field) => ({ name: field, type }))];
  return { fieldNames, schema: avroSchema(name, fields) };
}

export const narrow: Payload = {
  ...described('Narrow', NARROW_FIELDS, 'double'),
  mostBytes: 8 + 8 * NARROW_FIELDS,
  write(_bytes, view, at, { series, index, timeMs }): number {
    view.setFloat64(at, timeMs / 1000, true);
    const start = poolStart(series, index);
    for (let field = 0; field < NARROW_FIELDS; field++)
      view.setFloat64(at + 8 + 8 * field, doubles[start + field], true);
    return at + 8 + 8 * NARROW_FIELDS;
  },
  valueOf: (series, index, column) => doubles[poolStart(series, index) + column],
};

const WIDE_ARRAY_BYTES = 2 + 4 * WIDE_ARRAY_LENGTH + 1;

export const wide: Payload = {
  ...described('Wide', WIDE_ARRAYS, { type: 'array', items: 'float' }),
  arrayLength: WIDE_ARRAY_LENGTH,
  mostBytes: 8 + WIDE_ARRAYS * WIDE_ARRAY_BYTES,
  write(bytes, view, at, { series, index, timeMs }): number {
    view.setFloat64(at, timeMs / 1000, true);
    for (let array = 0; array < WIDE_ARRAYS; array++) {
      const arrayAt = at + 8 + array * WIDE_ARRAY_BYTES;
      const from = 4 * (poolStart(series, index) + array * WIDE_ARRAY_LENGTH);
      view.setUint16(arrayAt, WIDE_BLOCK_HEADER, true);
      floatBytes.copy(bytes, arrayAt + 2, from, from + 4 * WIDE_ARRAY_LENGTH);
      bytes[arrayAt + WIDE_ARRAY_BYTES - 1] = 0;
    }
    return at + 8 + WIDE_ARRAYS * WIDE_ARRAY_BYTES;
  },
  valueOf: (series, index, column) => floats[poolStart(series, index) + column],
};
