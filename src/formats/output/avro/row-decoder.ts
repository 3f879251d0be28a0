import { type Schema, Type, types } from 'avsc';
import { isJsonObject } from '../../avro/parse-schema';
import { FRAME_BYTES } from '../../input/framing';

/** avsc's own long refuses values from 2^53 up. These are given as text, which survives `JSON.stringify`. */
function exactLong(): Type {
  return types.LongType.__with({
    fromBuffer: (bytes: Buffer): number | string => {
      const value = bytes.readBigInt64LE();
      return Number.isSafeInteger(Number(value)) ? Number(value) : value.toString();
    },
    toBuffer: (value: number | string): Buffer => {
      const bytes = Buffer.alloc(8);
      bytes.writeBigInt64LE(BigInt(value));
      return bytes;
    },
    fromJSON: (value: unknown): unknown => value,
    toJSON: (value: unknown): unknown => value,
    isValid: (value: unknown): boolean => typeof value === 'string' || Number.isInteger(value),
    compare: (one: number | string, other: number | string): number => Math.sign(Number(one) - Number(other)),
  }) as Type;
}

/** Reads output rows, for people to look at. */
export class RowDecoder {
  private readonly type: Type;

  constructor(schemaText: string) {
    const long = exactLong();
    this.type = Type.forSchema(JSON.parse(schemaText) as Schema, {
      wrapUnions: true,
      registry: { long },
      typeHook: (schema: unknown) => (isJsonObject(schema) && schema.type === 'long' ? long : undefined),
    });
  }

  decode(framedValue: Buffer): Record<string, unknown> {
    const row = this.type.fromBuffer(framedValue.subarray(FRAME_BYTES)) as Record<string, unknown>;
    return Object.fromEntries(Object.entries(row).map(([name, value]) => [name, unwrapped(value)]));
  }
}

function unwrapped(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(unwrapped);
  return isJsonObject(value) && !Buffer.isBuffer(value) ? Object.values(value)[0] : value;
}
