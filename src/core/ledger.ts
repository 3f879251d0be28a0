/** Why a record was passed over when it was read. */
export const DROP_REASONS = ['late', 'future', 'undecodable', 'tombstone', 'no_timestamp'] as const;
export type DropReason = (typeof DROP_REASONS)[number];

/** `lost`: it was in an open window, and gone from the source when that window had to be rebuilt. */
export const LEDGER_REASONS = [...DROP_REASONS, 'lost'] as const;
export type LedgerReason = (typeof LEDGER_REASONS)[number];

/** Where the messages that one output read have gone: read = aggregated + skipped + filtered + pending + dropped. */
export interface Ledger {
  read: number;
  aggregated: number;
  /** Their window gave no row, since the topic had nothing to aggregate. */
  skipped: number;
  /** They failed `where`. */
  filtered: number;
  pending: number;
  dropped: Record<LedgerReason, number>;
}

export function noDrops(): Record<LedgerReason, number> {
  return { late: 0, future: 0, undecodable: 0, tombstone: 0, no_timestamp: 0, lost: 0 };
}

export function emptyLedger(): Ledger {
  return { read: 0, aggregated: 0, skipped: 0, filtered: 0, pending: 0, dropped: noDrops() };
}

export function copyLedger({ read, aggregated, skipped, filtered, pending, dropped }: Ledger): Ledger {
  return { read, aggregated, skipped, filtered, pending, dropped: { ...dropped } };
}

export function sumLedgers(ledgers: Iterable<Ledger>): Ledger {
  const total = emptyLedger();
  for (const ledger of ledgers) {
    total.read += ledger.read;
    total.aggregated += ledger.aggregated;
    total.skipped += ledger.skipped;
    total.filtered += ledger.filtered;
    total.pending += ledger.pending;
    for (const reason of LEDGER_REASONS) total.dropped[reason] += ledger.dropped[reason];
  }
  return total;
}

/** How many more fates there are than messages. */
export function imbalanceOf(ledger: Ledger): number {
  const dropped = LEDGER_REASONS.reduce((sum, reason) => sum + ledger.dropped[reason], 0);
  return ledger.aggregated + ledger.skipped + ledger.filtered + ledger.pending + dropped - ledger.read;
}

export function isBalanced(ledger: Ledger): boolean {
  return imbalanceOf(ledger) === 0;
}
