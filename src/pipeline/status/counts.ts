import { LEDGER_REASONS, noDrops } from '../../core/ledger';
import type { Counts } from './views';

export function noCounts(): Counts {
  return {
    consumed: 0,
    consumedBytes: 0,
    dropped: noDrops(),
    samplesDropped: noDrops(),
    valuesRejected: 0,
    rows: 0,
    deadLetters: 0,
    offsetsLost: 0,
    snapshotBytes: 0,
    snapshotFailures: 0,
  };
}

export function addCounts(total: Counts, more: Readonly<Counts>): void {
  total.consumed += more.consumed;
  total.consumedBytes += more.consumedBytes;
  total.valuesRejected += more.valuesRejected;
  total.rows += more.rows;
  total.deadLetters += more.deadLetters;
  total.offsetsLost += more.offsetsLost;
  for (const reason of LEDGER_REASONS) {
    total.dropped[reason] += more.dropped[reason];
    total.samplesDropped[reason] += more.samplesDropped[reason];
  }
}
