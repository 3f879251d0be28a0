/** Stable codes: they appear in logs, the API and status records. */
export type FaultCode =
  | 'broker_unreachable'
  | 'registry_unreachable'
  | 'fenced'
  | 'waiting'
  | 'not_authorized'
  | 'schema_unknown'
  | 'schema_unusable'
  | 'schema_refused'
  | 'name_clash'
  | 'bad_rule'
  | 'output_refused'
  | 'input_unreadable'
  | 'over_max_buffer'
  | 'over_max_groups'
  | 'checkpoint_unreadable'
  | 'state_unusable'
  | 'shards_changed'
  | 'internal';

/** An expected failure. Its message names the cause and the cure, and never holds a secret. */
export class Fault extends Error {
  constructor(
    readonly code: FaultCode,
    message: string,
    cause?: unknown,
  ) {
    super(message, cause === undefined ? undefined : { cause });
    this.name = 'Fault';
  }
}

export function messageOf(error: unknown): string {
  if (typeof error === 'object' && error !== null && 'message' in error) return String(error.message);
  return String(error);
}

export function asFault(error: unknown): Fault {
  return error instanceof Fault
    ? error
    : new Fault('internal', `Unexpected error, please report it: ${messageOf(error)}`, error);
}
