/** A message as people would write it in JSON. It is slow to make, and serves keys, previews and suggestions. */
export type PlainValue = null | boolean | number | bigint | string | readonly PlainValue[] | PlainObject;

export interface PlainObject {
  readonly [name: string]: PlainValue;
}

export function isPlainObject(value: PlainValue | undefined): value is PlainObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
