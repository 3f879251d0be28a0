import { counters, exploded, gauges, unexploded } from './meters';
import { narrow, wide } from './noise';
import { observatory, observatoryJson, observatoryProtobuf } from './observatory';

/** Schemas are registered in this order, so add at the end: a kept broker's messages hold the ids. */
export const PAYLOADS = {
  narrow,
  wide,
  observatory,
  json: observatoryJson,
  protobuf: observatoryProtobuf,
  gauges,
  counters,
  exploded,
  unexploded,
};

export type PayloadName = keyof typeof PAYLOADS;
