import type { Operation } from '../statistics/operations';
import { isOfTimeline, type FieldSettings } from './signal-settings';
import type { StateNames } from './state-names';

/** How one output treats a field that is more than a plain gauge. */
export interface Signal extends FieldSettings {
  readonly operations: readonly Operation[];
  readonly maxGapMs: number;
  /** Those that get a `share`. */
  readonly states: readonly string[];
  /** Its values have single precision. */
  readonly isFloat: boolean;
  /** Whether its column may hold codes, and if so whether those of booleans are values. */
  readonly hasCodes: boolean;
  readonly readsBooleans: boolean;
  readonly names: StateNames;
}

export interface TimelineStatistic {
  readonly operation: Operation;
  /** For a `share`. */
  readonly state?: string;
}

/** In the order in which a row holds them. */
export function timelineStatisticsOf({ operations, kind, states }: Signal): TimelineStatistic[] {
  return operations
    .filter((operation) => isOfTimeline(operation, kind))
    .flatMap<TimelineStatistic>((operation) =>
      operation === 'share' ? states.map((state) => ({ operation, state })) : { operation },
    );
}

/** The operations that some of the fields have of their unordered samples. */
export function sampleOperationsIn(fields: readonly { signal?: Signal }[], ofRule: readonly Operation[]): Operation[] {
  const lists = fields.map(
    ({ signal }) => signal?.operations.filter((one) => !isOfTimeline(one, signal.kind)) ?? ofRule,
  );
  return [...new Set([...new Set(lists)].flat())];
}
