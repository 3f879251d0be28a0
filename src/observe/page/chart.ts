import { html, svg } from './dom.js';
import { clock } from './format.js';

export const STYLES = ['first', 'second', 'third', 'fourth', 'fifth', 'sixth'] as const;

export interface Trace {
  readonly label: string;
  readonly style: (typeof STYLES)[number];
  /** NaN leaves a gap. */
  readonly values: readonly number[];
  /** With these the trace is a band from `values` up to them. */
  readonly upperValues?: readonly number[];
  readonly isDashed?: boolean;
  /** Values further apart are not joined, as where an angle wraps. */
  readonly maxJump?: number;
}

export interface Chart {
  readonly title: string;
  readonly now: string;
  readonly timesMs: readonly number[];
  /** Points further apart are not joined. */
  readonly maxStepMs: number;
  readonly traces: readonly Trace[];
  readonly fromZero: boolean;
  readonly showsMs?: boolean;
  readonly describe: (index: number) => string;
}

const [WIDTH, HEIGHT] = [1000, 100];

/** Round values that enclose the data, lowest first. */
function ticksFor(values: readonly number[], fromZero: boolean): number[] {
  let low = Math.min(...values, ...(fromZero || values.length === 0 ? [0] : []));
  let high = Math.max(low, ...values);
  if (high - low <= Math.abs(high) * 1e-14) {
    const margin = Math.abs(high) / 10 || 1;
    [low, high] = [fromZero ? 0 : low - margin, high + margin];
  }
  const rough = high / 4 - low / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(low / step);
  const ticks = Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, index) => (first + index) * step);
  return ticks.length > 1 && ticks.every(Number.isFinite) ? ticks : [low, high];
}

function tickText(value: number): string {
  const size = Math.abs(value);
  const notation = size !== 0 && (size < 1e-5 || size >= 1e13) ? 'scientific' : 'standard';
  return value.toLocaleString('en', { notation, maximumSignificantDigits: 15 });
}

function styleOf({ style, isDashed }: Trace): string {
  return isDashed ? `${style} dashed` : style;
}

/** The indexes of each stretch that can be drawn without lifting the pen. */
function stretchesOf(
  { values, upperValues = values, maxJump = Infinity }: Trace,
  { timesMs, maxStepMs }: Chart,
): number[][] {
  const stretches: number[][] = [];
  values.forEach((value, index) => {
    if (!Number.isFinite(value) || !Number.isFinite(upperValues[index])) return;
    const last = stretches.at(-1);
    const isNear = timesMs[index] - timesMs[index - 1] <= maxStepMs && Math.abs(value - values[index - 1]) <= maxJump;
    if (last?.at(-1) === index - 1 && isNear) last.push(index);
    else stretches.push([index]);
  });
  return stretches;
}

/** The drawing stretches with its box while the labels are ordinary text, so nothing has to be measured. */
export function chart(spec: Chart): Element {
  const { timesMs, traces, now, showsMs } = spec;
  const values = traces.flatMap((trace) => [...trace.values, ...(trace.upperValues ?? [])]).filter(Number.isFinite);
  const ticks = ticksFor(values, spec.fromZero);
  const [low, high] = [ticks[0], ticks[ticks.length - 1]];
  const [startMs, endMs] = [Math.min(...timesMs), Math.max(...timesMs)];
  const x = (index: number): number => WIDTH * (endMs > startMs ? (timesMs[index] - startMs) / (endMs - startMs) : 0.5);
  const y = (value: number): string => ((HEIGHT * (high / 2 - value / 2)) / (high / 2 - low / 2) || 0).toFixed(2);
  const through = (indexes: number[], heights: readonly number[]): string =>
    indexes.map((index) => `${x(index).toFixed(1)} ${y(heights[index])}`).join('L');

  const paths = traces.map((trace) => {
    const { upperValues } = trace;
    const stretches = stretchesOf(trace, spec);
    const back = (indexes: number[]): string => (upperValues ? `L${through(indexes.toReversed(), upperValues)}Z` : '');
    const parts = stretches.map((indexes) => `M${through(indexes, trace.values)}${back(indexes)}`);
    // A stroke of no length draws a lone point as a dot.
    const lone = upperValues ? [] : stretches.filter((indexes) => indexes.length === 1);
    const dots = lone.map((indexes) => `M${through(indexes, trace.values)}h0`);
    return [
      svg('path', { class: `${upperValues ? 'band' : 'line'} ${styleOf(trace)}`, d: parts.join('') }),
      svg('path', { class: `dots ${trace.style}`, d: dots.join('') }),
    ];
  });
  const slotWidth = WIDTH / timesMs.length;
  const slots = timesMs.map((timeMs, index) =>
    svg(
      'rect',
      { class: 'slot', x: (x(index) - slotWidth / 2).toFixed(1), width: slotWidth.toFixed(1), height: HEIGHT },
      svg('title', {}, `${clock(timeMs, now, showsMs)}\n${spec.describe(index)}`),
    ),
  );
  const legend = traces.map((trace) =>
    html('span', { class: `key ${styleOf(trace)}${trace.upperValues ? ' wide' : ''}` }, trace.label),
  );
  const summary = `${spec.title}. Latest: ${spec.describe(timesMs.length - 1)}`;
  const times = endMs > startMs ? [startMs, (startMs + endMs) / 2, endMs] : [startMs];
  return html(
    'figure',
    { class: traces.length > 1 && traces.every((trace) => trace.upperValues) ? 'chart piled' : 'chart' },
    html('figcaption', {}, html('strong', {}, spec.title), legend),
    html('div', { class: 'y-axis' }, ...ticks.toReversed().map((tick) => html('span', {}, tickText(tick)))),
    svg(
      'svg',
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: 'none', role: 'img', 'aria-label': summary },
      svg('path', { class: 'grid', d: ticks.map((tick) => `M0 ${y(tick)}H${WIDTH}`).join('') }),
      paths,
      slots,
    ),
    html('div', { class: 'x-axis' }, ...times.map((timeMs) => html('span', {}, clock(timeMs, now, showsMs)))),
  );
}
