export const MAX_MESSAGE_BYTES = 16 * 1024 * 1024;
/** The message itself is level 1. */
export const MAX_DEPTH = 64;
export const MAX_VALUES = 1_000_000;
/** A named record that is used twice at each level of a schema doubles the fields each time. */
export const MAX_SCHEMA_PARTS = 100_000;

/** Why a record is undecodable. Common ones are made once, since a topic may hold nothing but bad records. */
export class Malformed extends Error {}

export const TOO_LARGE = new Malformed('it is over the limit of 16 MiB a message');
export const TOO_DEEP = new Malformed(`it is over the limit of ${MAX_DEPTH} levels of nesting`);
export const TOO_MANY_VALUES = new Malformed('it is over the limit of a million values a message');

/** The `Malformed` that `read` throws, if it does. */
export function misfitIn(read: () => void): Malformed | undefined {
  try {
    read();
    return undefined;
  } catch (error) {
    if (error instanceof Malformed) return error;
    throw error;
  }
}
