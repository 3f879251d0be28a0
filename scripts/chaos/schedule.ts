import { randomFrom } from '../../test/support/source-topic';

/** Out of 100. A broker takes far longer to come back than a worker does, so it gets fewer. */
const SHARES = {
  'worker kill': 22,
  'worker term': 16,
  'worker freeze': 16,
  'broker kill': 5,
  'broker term': 3,
  'registry outage': 14,
  'network reset': 8,
  'network black hole': 4,
  'network black hole after a commit': 4,
  'network slow link': 8,
};

export type FaultKind = keyof typeof SHARES;
export type Lane = 'worker' | 'broker' | 'registry' | 'network';

export interface PlannedFault {
  readonly number: number;
  readonly kind: FaultKind;
  /** Which of the three workers or brokers. For the registries: the source's, the internal one, or both. For the network: before one, two or all brokers. */
  readonly target: number;
  /** The wait before it, since the last fault of its lane. */
  readonly pauseMs: number;
  readonly lengthMs: number;
}

const LONGEST_PAUSE_MS: Record<Lane, number> = { worker: 5000, broker: 8000, registry: 18_000, network: 15_000 };
const LONGEST_LENGTH_MS: Record<FaultKind, number> = {
  'worker kill': 2000,
  'worker term': 2000,
  // Both sides of the session timeout.
  'worker freeze': 9000,
  'broker kill': 6000,
  'broker term': 4000,
  'registry outage': 5000,
  'network reset': 0,
  'network black hole': 10_000,
  'network black hole after a commit': 10_000,
  'network slow link': 10_000,
};

export function laneOf(kind: FaultKind): Lane {
  return kind.split(' ')[0] as Lane;
}

/** The same seed and count give the same faults. Kinds are dealt from a shuffled deck, so every hundred has each share. */
export function planFaults(seed: number, count: number): PlannedFault[] {
  const random = randomFrom(`faults ${seed}`);
  const below = (limit: number): number => Math.floor(random() * limit);
  const deck: FaultKind[] = [];
  return Array.from({ length: count }, (_, index) => {
    if (deck.length === 0) {
      for (const [kind, share] of Object.entries(SHARES))
        deck.push(...new Array<FaultKind>(share).fill(kind as FaultKind));
    }
    const [kind] = deck.splice(below(deck.length), 1);
    const [pauseMs, lengthMs] = [below(LONGEST_PAUSE_MS[laneOf(kind)]), below(LONGEST_LENGTH_MS[kind])];
    return { number: index + 1, kind, target: below(3), pauseMs, lengthMs };
  });
}
