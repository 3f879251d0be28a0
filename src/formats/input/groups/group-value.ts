import { isUtf8 } from 'node:buffer';
import type { GroupLabel } from '../../../core/columns';

/** An integer is a `bigint` only where a double would round it. */
export type GroupValue = null | boolean | number | bigint | string | Buffer;

const HEX_PREFIX = 'hex:';

export function integerValue(integer: bigint): number | bigint {
  const rounded = Number(integer);
  return Number.isFinite(rounded) && BigInt(rounded) === integer ? rounded : integer;
}

/** Text that begins like the hexadecimal form is given in that form too, so different bytes never read the same. */
export function textOfBytes(bytes: Buffer): string {
  const text = isUtf8(bytes) ? bytes.toString() : undefined;
  return text === undefined || text.startsWith(HEX_PREFIX) ? HEX_PREFIX + bytes.toString('hex') : text;
}

/** Bytes are written as in Avro's JSON encoding, one character each. */
export function jsonOf(value: GroupValue): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (Buffer.isBuffer(value)) return JSON.stringify(value.toString('latin1'));
  if (typeof value !== 'number') return String(value);
  if (!Number.isFinite(value)) return `"${value}"`;
  // From 2^53 on, the shortest digits that give the same double are not the integer's own.
  return Number.isInteger(value) && Math.abs(value) <= 2 ** 63 ? BigInt(value).toString() : String(value);
}

export interface GroupKey {
  readonly bytes: Buffer;
  readonly hash: number;
}

export class Label {
  readonly id: string;
  indexHint = 0;
  /** The last record of several samples that had it. */
  countedIn = 0;
  /** The row's key, kept here because it is the same in every window. It holds for one list of fields. */
  key: GroupKey | undefined = undefined;
  keyFields: string | undefined = undefined;

  /** `values` follows `group_by`, with null for a field that the record lacks. */
  constructor(readonly values: readonly GroupValue[]) {
    this.id = values.map(jsonOf).join();
  }
}

/** Unlike its id, it keeps the types of the values. It is stored, so it must never change. */
export function savedTextOf(group: GroupLabel): string {
  const tagged = (group instanceof Label ? group.values : []).map((value) => {
    if (typeof value === 'number') return `n${Object.is(value, -0) ? '-0' : value}`;
    if (typeof value === 'bigint') return `i${value}`;
    if (typeof value === 'string') return `s${value}`;
    return Buffer.isBuffer(value) ? `b${value.toString('base64')}` : value;
  });
  return JSON.stringify(tagged);
}

export function labelOfSavedText(text: string): Label {
  const values = (JSON.parse(text) as (string | boolean | null)[]).map((tagged): GroupValue => {
    if (typeof tagged !== 'string') return tagged;
    const rest = tagged.slice(1);
    if (tagged[0] === 'n') return Number(rest);
    if (tagged[0] === 'i') return BigInt(rest);
    return tagged[0] === 'b' ? Buffer.from(rest, 'base64') : rest;
  });
  return new Label(values);
}
