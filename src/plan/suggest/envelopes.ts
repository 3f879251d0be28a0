import { isPlainObject } from '../../formats/input/plain-value';
import type { Line } from './lines';
import { isUnder, type SampledMessage, type Table, valueAt } from './table';

/** A well-known wrapping around the readings. */
export interface Envelope {
  /** Where the readings are. */
  readonly payload: readonly string[];
  /** The fields outside it that may give the time or the series. */
  readonly useful: readonly string[];
  /** Fields or records by which it is known, besides the payload. */
  readonly signs: readonly string[];
  readonly lines: readonly Line[];
}

const ENVELOPES: readonly Envelope[] = [
  {
    payload: ['after'],
    // The top level's times are those of the connector, which may be far behind the database.
    useful: ['source.ts_ms'],
    signs: ['op', 'source'],
    lines: [
      { key: 'where', value: { op: ['c', 'r', 'u'] }, why: 'a Debezium envelope, in which a delete has no values' },
      { key: 'included_field_names', value: ['after.*'], why: 'the row as it is after the change' },
    ],
  },
  {
    payload: ['uplink_message', 'decoded_payload'],
    useful: ['received_at', 'end_device_ids.device_id'],
    signs: ['end_device_ids'],
    lines: [
      {
        key: 'included_field_names',
        value: ['uplink_message.decoded_payload.*'],
        why: "an uplink of The Things Stack. The other numbers are the radio's",
      },
    ],
  },
];

export function envelopeOf({ columns }: Table): Envelope | undefined {
  const has = (parent: readonly string[]): boolean => columns.some(({ path }) => isUnder(path, parent));
  return ENVELOPES.find(({ payload, signs }) => has(payload) && signs.every((sign) => has([sign])));
}

/** Without the objects that have no payload. */
export function withPayloads(messages: readonly SampledMessage[], { payload }: Envelope): SampledMessage[] {
  return messages.map((message) => ({
    ...message,
    values: message.values.filter((value) => isPlainObject(valueAt(value, payload))),
  }));
}

/** Without the fields of the wrapping. */
export function unwrapped(table: Table, envelope: Envelope | undefined): Table {
  if (!envelope) return table;
  const { payload, useful } = envelope;
  return {
    ...table,
    columns: table.columns.filter(({ path, spelling }) => isUnder(path, payload) || useful.includes(spelling)),
  };
}
