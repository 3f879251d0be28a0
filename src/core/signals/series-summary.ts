import type { Signal } from './signal';

const FULL_CIRCLE = [0, 360] as const;
/** Below this length the mean vector has no direction. */
const SHORTEST_MEAN_VECTOR = 1e-12;
/** Snapshots store the numbers in this order. */
const STORED = [
  ...['count', 'first', 'firstMs', 'last', 'lastMs', 'heldMs', 'valueMs', 'lowest', 'highest', 'changes'],
  ...['risen', 'base', 'resets', 'steps', 'stepsMs', 'origin', 'sines', 'versines'],
] as const;

function radiansBetween(from: number, to: number, { range: [low, high] = FULL_CIRCLE }: Signal): number {
  const period = high - low;
  const difference = (to - from) % period;
  return ((difference - period * Math.round(difference / period)) / period) * 2 * Math.PI;
}

/** 1 − cos, which a subtraction would round to 0 for a tiny angle. */
function versine(radians: number): number {
  return 2 * Math.sin(radians / 2) ** 2;
}

/** What is left of successive samples of one series. Samples come in the order of time. */
export class SeriesSummary {
  count = 0;
  first = NaN;
  firstMs = NaN;
  /** It may be the carry, which counts as no sample. */
  last = NaN;
  lastMs = NaN;
  heldMs = 0;
  /** The sum of value × time held, and the extremes of what was held. */
  valueMs = 0;
  lowest = Infinity;
  highest = -Infinity;
  changes = 0;
  /** A counter has risen by `risen`, and then from `base` to `last`. One subtraction rounds less than a sum of steps. */
  risen = 0;
  base = NaN;
  resets = 0;
  steps = 0;
  stepsMs = 0;
  /** Angles are summed as seen from the first, so a tiny spread keeps its digits. */
  origin = NaN;
  sines = 0;
  versines = 0;
  /** In the order in which the states were first held. */
  heldMsByState: Map<number, number> | undefined = undefined;
  /** Nothing is held before this. */
  private fromMs = -Infinity;

  get increase(): number {
    return this.count === 0 ? NaN : this.risen + (this.last - this.base);
  }

  /** Becomes empty, or holds only a carry. */
  reset(fromMs = -Infinity, carryMs = NaN, carry = NaN): void {
    this.count = this.heldMs = this.valueMs = this.changes = this.risen = 0;
    this.resets = this.steps = this.stepsMs = this.sines = this.versines = 0;
    this.first = this.firstMs = this.origin = NaN;
    this.lowest = Infinity;
    this.highest = -Infinity;
    this.last = this.base = carry;
    this.lastMs = carryMs;
    this.fromMs = fromMs;
    this.heldMsByState = undefined;
  }

  add(timeMs: number, value: number, signal: Signal): void {
    if (signal.kind === 'angle') return this.addAngle(timeMs, value, signal);
    if (Number.isNaN(this.lastMs)) this.base = value;
    else {
      this.holdUntil(timeMs, signal);
      if (value !== this.last) this.changes++;
      if (signal.kind === 'counter') this.step(timeMs - this.lastMs, value, signal);
    }
    if (this.count++ === 0) {
      this.first = value;
      this.firstMs = timeMs;
    }
    this.last = value;
    this.lastMs = timeMs;
  }

  /** Takes in later samples. An empty summary becomes an exact copy. */
  append(other: SeriesSummary, signal: Signal): void {
    if (other.count === 0) return;
    if (signal.kind === 'angle') return this.appendAngles(other, signal);
    this.add(other.firstMs, other.first, signal);
    this.count += other.count - 1;
    this.heldMs += other.heldMs;
    this.valueMs += other.valueMs;
    this.lowest = Math.min(this.lowest, other.lowest);
    this.highest = Math.max(this.highest, other.highest);
    this.changes += other.changes;
    this.resets += other.resets;
    this.steps += other.steps;
    this.stepsMs += other.stepsMs;
    if (other.risen !== 0 || other.base !== other.first) {
      this.risen += other.first - this.base + other.risen;
      this.base = other.base;
    }
    other.heldMsByState?.forEach((heldMs, state) => this.holdState(state, heldMs));
    this.last = other.last;
    this.lastMs = other.lastMs;
  }

  holdUntil(timeMs: number, { maxGapMs, kind }: Signal): void {
    const heldMs = Math.min(timeMs, this.lastMs + maxGapMs) - Math.max(this.lastMs, this.fromMs);
    if (!(heldMs > 0)) return;
    this.heldMs += heldMs;
    if (kind === 'state') return this.holdState(this.last, heldMs);
    this.valueMs += this.last * heldMs;
    if (this.last < this.lowest) this.lowest = this.last;
    if (this.last > this.highest) this.highest = this.last;
  }

  meanAngle({ range: [low, high] = FULL_CIRCLE }: Signal): number {
    const cosines = this.count - this.versines;
    if (!(Math.hypot(this.sines, cosines) / this.count >= SHORTEST_MEAN_VECTOR)) return NaN;
    const period = high - low;
    const angle = this.origin + (Math.atan2(this.sines, cosines) / (2 * Math.PI)) * period;
    const wrapped = angle - period * Math.floor((angle - low) / period);
    return wrapped >= high || wrapped < low ? low : wrapped;
  }

  angleDeviation({ range: [low, high] = FULL_CIRCLE }: Signal): number {
    const [sine, meanVersine] = [this.sines / this.count, this.versines / this.count];
    const length = Math.hypot(sine, 1 - meanVersine);
    if (length < SHORTEST_MEAN_VECTOR) return Infinity;
    // 1 − R², without the 1.
    const shortfall = Math.max(0, meanVersine * (2 - meanVersine) - sine * sine);
    const variance = length < 0.5 ? -2 * Math.log(length) : 0 - Math.log1p(-shortfall);
    return (Math.sqrt(variance) / (2 * Math.PI)) * (high - low);
  }

  save(): number[] {
    return [...STORED.map((key) => this[key]), ...[...(this.heldMsByState ?? [])].flat()];
  }

  load(numbers: Float64Array): void {
    STORED.forEach((key, index) => (this[key] = numbers[index]));
    for (let at = STORED.length; at < numbers.length; at += 2) this.holdState(numbers[at], numbers[at + 1]);
  }

  private holdState(state: number, heldMs: number): void {
    this.heldMsByState ??= new Map();
    this.heldMsByState.set(state, (this.heldMsByState.get(state) ?? 0) + heldMs);
  }

  private step(spanMs: number, value: number, { maxGapMs, wrapsAt }: Signal): void {
    const isStep = spanMs <= maxGapMs;
    if (isStep) {
      this.steps++;
      this.stepsMs += spanMs;
      if (value >= this.last) return;
    }
    this.risen += this.last - this.base;
    this.base = value;
    if (!isStep) return;
    this.resets++;
    this.risen += wrapsAt === undefined ? value : value + (wrapsAt - this.last);
  }

  /** Angles may come in any order. */
  private addAngle(timeMs: number, value: number, signal: Signal): void {
    if (this.count++ === 0) this.origin = value;
    const radians = radiansBetween(this.origin, value, signal);
    this.sines += Math.sin(radians);
    this.versines += versine(radians);
    this.offerEnds(timeMs, value, timeMs, value);
  }

  private appendAngles(other: SeriesSummary, signal: Signal): void {
    if (this.count === 0) this.origin = other.origin;
    const turn = radiansBetween(this.origin, other.origin, signal);
    const [sine, cosine] = [Math.sin(turn), Math.cos(turn)];
    this.count += other.count;
    this.sines += other.sines * cosine + (other.count - other.versines) * sine;
    this.versines += other.count * versine(turn) + other.versines * cosine + other.sines * sine;
    this.offerEnds(other.firstMs, other.first, other.lastMs, other.last);
  }

  private offerEnds(firstMs: number, first: number, lastMs: number, last: number): void {
    if (!(firstMs >= this.firstMs)) [this.firstMs, this.first] = [firstMs, first];
    if (!(lastMs < this.lastMs)) [this.lastMs, this.last] = [lastMs, last];
  }
}
