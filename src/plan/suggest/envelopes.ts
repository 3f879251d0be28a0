import type { Line } from './lines';
import type { Column, Table } from './table';

/** A well-known wrapping around the readings. */
export interface Envelope {
  readonly lines: readonly Line[];
  /** Why the field is no reading and no state, if it belongs to the wrapping. */
  exclusionOf(column: Column): string | undefined;
  mayLabel(column: Column): boolean;
  mayTime(column: Column): boolean;
}

const NONE: Envelope = { lines: [], exclusionOf: () => undefined, mayLabel: () => true, mayTime: () => true };

const DEBEZIUM: Envelope = {
  lines: [
    { key: 'where', value: { op: ['c', 'r', 'u'] }, why: 'a Debezium envelope, in which a delete has no values' },
  ],
  exclusionOf: ({ path }) => (path[0] === 'after' ? undefined : "Debezium's envelope, around the row in after"),
  mayLabel: ({ path }) => path[0] === 'after',
  // The top level's times are those of the connector, which may be far behind the database.
  mayTime: ({ path, spelling }) => path[0] === 'after' || spelling === 'source.ts_ms',
};

const THINGS_STACK: Envelope = {
  lines: [],
  exclusionOf: ({ path }) => (path[1] === 'decoded_payload' ? undefined : "the radio's data, around decoded_payload"),
  mayLabel: ({ path, spelling }) => path[1] === 'decoded_payload' || spelling === 'end_device_ids.device_id',
  mayTime: ({ path, spelling }) => path[1] === 'decoded_payload' || spelling === 'received_at',
};

export function envelopeOf({ columns }: Table): Envelope {
  const has = (start: string): boolean => columns.some(({ spelling }) => `${spelling}.`.startsWith(`${start}.`));
  if (has('op') && has('after') && has('source')) return DEBEZIUM;
  return has('end_device_ids.device_id') && has('uplink_message.decoded_payload') ? THINGS_STACK : NONE;
}
