import { jsonOf } from './groups/group-value';

/** A message as people would write it in JSON. It is slow to make, and serves keys, previews and suggestions. */
export type PlainValue = null | boolean | number | bigint | string | readonly PlainValue[] | PlainObject;

export interface PlainObject {
  readonly [name: string]: PlainValue;
}

export function isPlainObject(value: PlainValue | undefined): value is PlainObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Equal for values that mean the same: members are sorted, and those that are null left out. */
export function canonicalJsonOf(value: PlainValue): string {
  if (typeof value !== 'object' || value === null) return jsonOf(value);
  if (!isPlainObject(value)) return `[${value.map(canonicalJsonOf).join()}]`;
  const names = Object.keys(value).filter((name) => value[name] !== null);
  return `{${names
    .sort()
    .map((name) => `${JSON.stringify(name)}:${canonicalJsonOf(value[name])}`)
    .join()}}`;
}
