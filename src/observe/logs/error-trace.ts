import { types } from 'node:util';
import { Fault, messageOf } from '../../core/fault';

const MAX_DEPTH = 5;
const MAX_BRANCHES = 3;

export interface Trace {
  readonly message: string;
  readonly stack?: string;
  readonly causes?: readonly Trace[];
}

/** The message of any other fault says all that there is to say. */
export function isUnexpected(error: unknown): boolean {
  return error instanceof Fault ? error.code === 'internal' : error !== undefined;
}

/** An error's other properties are left out, since a library may keep its whole configuration there. */
export function traceOf(error: unknown, depth = 0): Trace {
  if (!types.isNativeError(error)) return { message: messageOf(error) };
  const members: unknown[] = 'errors' in error && Array.isArray(error.errors) ? error.errors : [];
  const causes = depth < MAX_DEPTH ? [...(error.cause === undefined ? [] : [error.cause]), ...members] : [];
  return {
    message: error.message,
    stack: error.stack,
    ...(causes.length > 0 && { causes: causes.slice(0, MAX_BRANCHES).map((cause) => traceOf(cause, depth + 1)) }),
  };
}
