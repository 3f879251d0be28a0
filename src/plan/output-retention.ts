import type { OutputSpec } from '../core/output-spec';
import { closingDelayMsOf } from '../core/signals/signal-settings';

/** Retention counts from a row's timestamp, which is as old as the window when the row is written. */
export function newOutputRetentionMs(spec: OutputSpec, ofSourceMs: number, ofBrokerMs: number): number {
  const longestOpenMs =
    spec.windowSizeMs + closingDelayMsOf(spec) + spec.idleTimeoutMs + (spec.maxPartitionDelayMs ?? 0);
  return Math.max(ofSourceMs, ofBrokerMs) + longestOpenMs;
}
