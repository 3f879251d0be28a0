/** Checks a parsed JSON value and gives it a type, or throws. */
export type Shape<T> = (value: unknown) => T;

function expecting<T>(what: string, holds: (value: unknown) => boolean): Shape<T> {
  return (value) => {
    if (!holds(value)) throw new Error(`expected ${what}`);
    return value as T;
  };
}

export const text = expecting<string>('text', (value) => typeof value === 'string');
export const flag = expecting<boolean>('true or false', (value) => typeof value === 'boolean');
export const finite = expecting<number>('a number', Number.isFinite);
export const whole = expecting<number>('a whole number', Number.isSafeInteger);
export const natural = expecting<number>('a count', (value) => Number.isSafeInteger(value) && (value as number) >= 0);
export const object = expecting<Record<string, unknown>>(
  'an object',
  (value) => typeof value === 'object' && value !== null && !Array.isArray(value),
);
const array = expecting<unknown[]>('a list', Array.isArray);

export function oneOf<const T extends string>(...choices: T[]): Shape<T> {
  return expecting<T>(choices.join(' or '), (value) => choices.includes(value as T));
}

export function optional<T>(shape: Shape<T>): Shape<T | undefined> {
  return (value) => (value === null || value === undefined ? undefined : shape(value));
}

export function listOf<T>(shape: Shape<T>): Shape<T[]> {
  return (value) => array(value).map((item) => shape(item));
}

export function tupleOf<T extends unknown[]>(...shapes: { [K in keyof T]: Shape<T[K]> }): Shape<T> {
  return (value) => {
    const items = array(value);
    if (items.length !== shapes.length) throw new Error(`expected a list of ${shapes.length}`);
    return shapes.map((shape, index) => shape(items[index])) as T;
  };
}

export function objectOf<T>(shapes: { [K in keyof T]: Shape<T[K]> }): Shape<T> {
  return (value) => {
    const fields = object(value);
    const entries = Object.entries<Shape<unknown>>(shapes).map(([key, shape]) => [key, shape(fields[key])]);
    return Object.fromEntries(entries) as T;
  };
}

export function mapped<T, U>(shape: Shape<T>, convert: (value: T) => U): Shape<U> {
  return (value) => convert(shape(value));
}
