import type { PlainValue } from '../../../src/formats/input/plain-value';
import { sourceSchemaOf } from '../../../src/formats/input/input-formats';
import type { FieldEntry, Proposal } from '../../../src/plan/suggest/lines';
import { type Outcome, propose, type ProposalContext } from '../../../src/plan/suggest/propose';
import type { SampledMessage } from '../../../src/plan/suggest/table';

export const START_MS = Date.UTC(2026, 2, 20, 8);

/** Seeded, from 0 up to 1. */
export function randomOf(seed: number): () => number {
  let state = seed;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

export interface Options extends Partial<ProposalContext> {
  readonly count?: number;
  /** What differs from one message a second, without a key, in partition 0. */
  readonly record?: (n: number) => Partial<SampledMessage>;
  readonly avroFields?: readonly object[];
}

export type Make = (n: number, random: () => number, timeMs: number) => PlainValue;

export function outcomeOf(make: Make, { count = 600, record, avroFields, ...context }: Options = {}): Outcome {
  const random = randomOf(20_260_320);
  const messages = Array.from({ length: count }, (_, n): SampledMessage => {
    const message = { partition: 0, stampMs: START_MS + 1000 * n, key: null, ...record?.(n) };
    return { ...message, values: [make(n, random, message.stampMs)].flat() };
  });
  const text = JSON.stringify({ type: 'record', name: 'r', fields: avroFields });
  const declared = avroFields ? sourceSchemaOf({ id: 1, format: 'AVRO', text, references: [] }, 't').fields : [];
  return propose(messages, declared, { nowMs: START_MS + 30 * 86_400_000, idleTimeoutMs: 5000, ...context });
}

export function proposalOf(make: Make, options?: Options): Proposal {
  const outcome = outcomeOf(make, options);
  if ('reason' in outcome) throw new Error(`No proposal: ${outcome.reason}`);
  return outcome.proposal;
}

/** The values of a setting's lines that are in force, or of those in doubt. */
export function valuesOf({ lines }: Proposal, key: string, isOff = false): unknown[] {
  return lines.filter((line) => line.key === key && (line.isOff ?? false) === isOff).map(({ value }) => value);
}

export function entriesOf(proposal: Proposal, isOff = false): Record<string, Omit<FieldEntry, 'match'>> {
  const entries = valuesOf(proposal, 'fields', isOff) as FieldEntry[];
  return Object.fromEntries(entries.map(({ match, ...entry }) => [match, entry]));
}

/** Gives running totals, one for each name. */
export function totals(): (name: string | number, step: number, start?: number) => number {
  const sums = new Map<string | number, number>();
  return (name, step, start = 0) => sums.set(name, (sums.get(name) ?? start) + step).get(name) as number;
}
