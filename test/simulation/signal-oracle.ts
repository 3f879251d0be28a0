// What the rows of counters, angles, states and gauges over time must hold, worked out from all records at once.
// It shares no code with the product.

export interface Sample {
  readonly timeMs: number;
  readonly value: number | string;
}

export interface Span {
  readonly startMs: number;
  readonly endMs: number;
}

/** `before` and `inside` are in order. */
export interface Series {
  readonly before: readonly Sample[];
  readonly inside: readonly Sample[];
}

const sum = (values: readonly number[]) => values.reduce((total, value) => total + value, 0);

function withCarry({ before, inside }: Series, { startMs }: Span, gapMs: number): Sample[] {
  return [...before.slice(-1).filter(({ timeMs }) => startMs - timeMs <= gapMs), ...inside];
}

function holds(samples: readonly Sample[], { startMs, endMs }: Span, gapMs: number) {
  return samples
    .map(({ timeMs, value }, index) => {
      const untilMs = Math.min(samples[index + 1]?.timeMs ?? endMs, timeMs + gapMs, endMs);
      return { value, ms: untilMs - Math.max(timeMs, startMs) };
    })
    .filter(({ ms }) => ms > 0);
}

function changesIn(samples: readonly Sample[]): number {
  return samples.filter(({ value }, index) => index > 0 && value !== samples[index - 1].value).length;
}

export function gauge(series: Series, span: Span, gapMs: number): Record<string, number> {
  const samples = withCarry(series, span, gapMs);
  const held = holds(samples, span, gapMs);
  const heldMs = sum(held.map(({ ms }) => ms));
  const integral = sum(held.map(({ value, ms }) => Number(value) * ms)) / 1000;
  const values = series.inside.map(({ value }) => Number(value)).sort((a, b) => a - b);
  return {
    count: values.length,
    mean: sum(values) / values.length,
    median: (values[(values.length - 1) >> 1] + values[values.length >> 1]) / 2,
    last: Number(series.inside.at(-1)?.value),
    twmean: integral / (heldMs / 1000),
    integral: heldMs > 0 || values.length > 0 ? integral : NaN,
    coverage: heldMs / (span.endMs - span.startMs),
    changes: changesIn(samples),
    delta: Number(samples.at(-1)?.value) - Number(samples[0]?.value),
  };
}

export function counter(series: Series, span: Span, gapMs: number, wrapsAt?: number): Record<string, number> {
  const samples = withCarry(series, span, gapMs);
  const steps = samples
    .slice(1)
    .map((b, index) => ({ a: Number(samples[index].value), b: Number(b.value), ms: b.timeMs - samples[index].timeMs }))
    .filter(({ ms }) => ms <= gapMs);
  const increase = sum(steps.map(({ a, b }) => (b >= a ? b - a : wrapsAt === undefined ? b : b + wrapsAt - a)));
  const seconds = sum(steps.map(({ ms }) => ms)) / 1000;
  return {
    ...gauge(series, span, gapMs),
    increase: series.inside.length > 0 ? increase : NaN,
    rate: seconds > 0 ? increase / seconds : NaN,
    resets: steps.filter(({ a, b }) => b < a).length,
  };
}

/** In degrees, for values that are not spread all round the circle. The mean lies in [-180, 180). */
export function angle({ inside }: Series): Record<string, number> {
  const radians = inside.map(({ value }) => (Number(value) * Math.PI) / 180);
  const mean = inside.length > 0 ? Math.atan2(sum(radians.map(Math.sin)), sum(radians.map(Math.cos))) : NaN;
  const shortfall = sum(radians.map((one) => 2 * Math.sin((one - mean) / 2) ** 2)) / inside.length;
  return {
    mean: (mean * 180) / Math.PI,
    stdev: (Math.sqrt(-2 * Math.log1p(-shortfall)) * 180) / Math.PI,
    first: Number(inside[0]?.value),
    last: Number(inside.at(-1)?.value),
    count: inside.length,
  };
}

export function state(series: Series, span: Span, gapMs: number) {
  const samples = withCarry(series, span, gapMs);
  const held = holds(samples, span, gapMs);
  const heldMs = sum(held.map(({ ms }) => ms));
  const msOf = (value: unknown) => sum(held.filter((one) => one.value === value).map(({ ms }) => ms));
  const longestMs = Math.max(...held.map(({ value }) => msOf(value)));
  const last = samples.at(-1);
  return {
    shareOf: (value: string) => msOf(value) / heldMs,
    changes: changesIn(samples),
    last: last && last.timeMs + gapMs >= span.endMs ? last.value : '',
    mode: (held.find(({ value }) => msOf(value) === longestMs) ?? series.inside[0])?.value ?? '',
    coverage: heldMs / (span.endMs - span.startMs),
    count: series.inside.length,
  };
}
