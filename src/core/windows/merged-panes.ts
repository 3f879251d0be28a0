import type { ByteCounter } from '../byte-counter';
import type { SampleStorage } from '../statistics/sample-block';
import { indexOfPaneFrom, Pane } from './pane';

/** The steps that a merged pane covers. With two tiers a sketch is merged twice at most, and stays within its error. */
export const TIER_STEPS = [16, 256];

/**
 * Keeps runs of 16 and of 256 panes merged, so that a window of 10,000 steps is made of a hundred parts at most. The runs
 * are aligned to the epoch, so a row doesn't depend on when the worker began.
 */
export class MergedPanes {
  /** For each tier, by start. */
  private readonly tiers = TIER_STEPS.map(() => new Map<number, Pane>());

  constructor(
    private readonly stepMs: number,
    /** Oldest first. */
    private readonly panes: readonly Pane[],
    private readonly storage: SampleStorage,
    private readonly counter: ByteCounter,
  ) {}

  /** Exact quantiles need every value, and a window of few steps gains nothing. */
  static suit(storage: SampleStorage, stepsPerWindow: number): boolean {
    return storage !== 'samples' && stepsPerWindow > 2 * TIER_STEPS[0];
  }

  /** Panes that hold the records from `fromMs` up to `toMs`, oldest first. */
  cover(fromMs: number, toMs: number, tier = TIER_STEPS.length - 1): Pane[] {
    const { panes } = this;
    if (tier < 0) return panes.slice(indexOfPaneFrom(panes, fromMs), indexOfPaneFrom(panes, toMs));
    const lengthMs = TIER_STEPS[tier] * this.stepMs;
    const [firstMs, endMs] = [Math.ceil(fromMs / lengthMs) * lengthMs, Math.floor(toMs / lengthMs) * lengthMs];
    if (firstMs >= endMs) return this.cover(fromMs, toMs, tier - 1);
    const found = this.cover(fromMs, firstMs, tier - 1);
    for (let startMs = firstMs; startMs < endMs; startMs += lengthMs) {
      const merged = this.tiers[tier].get(startMs) ?? this.merge(startMs, startMs + lengthMs, tier);
      if (merged) found.push(merged);
    }
    return found.concat(this.cover(endMs, toMs, tier - 1));
  }

  /** The pane that starts then is about to change, or to go. */
  forget(paneStartMs: number): void {
    this.tiers.forEach((merged, tier) => {
      const lengthMs = TIER_STEPS[tier] * this.stepMs;
      const startMs = Math.floor(paneStartMs / lengthMs) * lengthMs;
      merged.get(startMs)?.release();
      merged.delete(startMs);
    });
  }

  /** Lets go of all, and leaves the charge to whoever clears the counter. */
  discard(): void {
    for (const merged of this.tiers) merged.clear();
  }

  private merge(startMs: number, endMs: number, tier: number): Pane | undefined {
    const sources = this.cover(startMs, endMs, tier - 1);
    // Sparse data would be held three times over.
    if (sources.length < 2) return sources.at(0);
    const merged = new Pane(startMs, endMs, this.storage, this.counter);
    for (const part of sources.flatMap((source) => source.accumulators)) {
      merged.accumulatorOf(part.group, part.partition, part.scalars.width, 1).absorb(part);
    }
    this.tiers[tier].set(startMs, merged);
    return merged;
  }
}
