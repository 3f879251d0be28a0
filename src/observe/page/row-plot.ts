import type { RowSeries, Statistic } from '../../services/status/api';
import { choices } from './address.js';
import { chart, STYLES, type Trace } from './chart.js';
import { html, type Child } from './dom.js';
import { clock, UNKNOWN, whole } from './format.js';
import { banner, card, note } from './parts.js';

/** The plot's answer, or why there is none. */
export type Rows = RowSeries | { readonly failure: string };

const BANDS = [
  ['min', 'max'],
  ['q1', 'q3'],
];

const WRAPPING = ['mean', 'first', 'last'];
const USUAL = 'usual';

function statisticText(value: Statistic): string {
  if (typeof value !== 'number') return value ?? UNKNOWN;
  // Large values keep their decimals: times near 1.7e9 differ only there.
  return String(Number(Math.abs(value) >= 1000 ? value.toFixed(3) : value.toPrecision(6)));
}

function menu(name: string, label: string, items: readonly string[], chosen: string | null): Element {
  const options = items.map((choice) => html('option', { value: choice, selected: choice === chosen }, choice));
  return html('label', {}, label, html('select', { id: name, name }, options));
}

function controls(series: RowSeries): Element {
  const statistic = series.operations.includes(choices.statistic) ? choices.statistic : USUAL;
  const element = { type: 'number', id: 'element', name: 'element', min: 0, max: series.element_count - 1 };
  return html(
    'div',
    { class: 'controls' },
    series.outputs.length > 1 && menu('output', 'Output', series.outputs, series.output),
    series.keys.length > 0 && menu('key', 'Group', series.keys, series.key),
    series.fields.length > 0 && menu('field', 'Field', series.fields, series.field),
    series.field !== null &&
      series.operations.length > 1 &&
      menu('statistic', 'Statistic', [USUAL, ...series.operations], statistic),
    series.element_count > 0 && html('label', {}, 'Element', html('input', { ...element, value: series.element })),
  );
}

/** Each state lies on the one before, so that they add up to the whole window. */
function shareTraces(shares: readonly string[], valuesOf: (operation: string) => number[]): Trace[] {
  let below = valuesOf(shares[0]).map(() => 0);
  return shares.map((operation, index) => {
    const values = below;
    below = valuesOf(operation).map((share, at) => Math.min(1, values[at] + share));
    return {
      label: operation.slice('share_'.length),
      style: STYLES[index % STYLES.length],
      values,
      upperValues: below,
    };
  });
}

/** The statistic that was chosen. Otherwise a state's shares, or the mean within min to max, or the nearest thing. */
function tracesOf({ operations, points, period }: RowSeries): Trace[] {
  const valuesOf = (operation: string): number[] => points.map(({ values }) => Number(values[operation] ?? NaN));
  const lineOf = (operation: string): Trace => {
    const maxJump = period !== null && WRAPPING.includes(operation) ? period / 2 : undefined;
    return { label: operation, style: 'first', values: valuesOf(operation), maxJump };
  };
  if (operations.includes(choices.statistic)) return [lineOf(choices.statistic)];
  const shares = operations.filter((operation) => operation.startsWith('share_'));
  if (shares.length > 0) return shareTraces(shares, valuesOf);
  const band = BANDS.find((pair) => pair.every((operation) => operations.includes(operation)));
  // A sum or a deviation is on another scale than the band.
  const line = ['mean', 'twmean', 'median'].find((operation) => operations.includes(operation));
  if (!band) return [line ?? operations.slice(0, 1)].flat().map(lineOf);
  const [values, upperValues] = band.map(valuesOf);
  return [{ label: band.join(' to '), style: 'first', values, upperValues }, ...(line ? [lineOf(line)] : [])];
}

function plot(series: RowSeries, now: string): Child {
  const { points, operations, field } = series;
  const traces = tracesOf(series);
  const isOfShares = traces.some((trace) => operations.includes(`share_${trace.label}`));
  const unitsByOperation = new Map(Object.entries(series.units_by_operation));
  const units = isOfShares
    ? 'share of the time'
    : traces.length === 1 && !traces[0].upperValues
      ? unitsByOperation.get(traces[0].label)
      : series.units;
  const last = points[points.length - 1];
  const textsAt = (index: number): string[][] => [
    ['messages', whole(points[index].count)],
    ...operations.map((operation) => [operation, statisticText(points[index].values[operation])]),
    ...Object.entries(points[index].states).map(([operation, state]) => [operation, state || UNKNOWN]),
  ];
  const timesMs = points.map((point) => Math.round(point.time * 1000));
  const showsMs = timesMs.some((timeMs) => timeMs % 1000 !== 0);
  const latest = [['latest', clock(timesMs[timesMs.length - 1], now, showsMs)], ...textsAt(points.length - 1)];
  return [
    traces.length > 0 &&
      chart({
        title: `${field}${series.element_count > 0 ? `[${series.element}]` : ''}${units ? ` (${units})` : ''}`,
        now,
        timesMs,
        showsMs,
        maxStepMs: 1500 * last.window_size,
        traces,
        fromZero: series.kind === 'state',
        describe: (index) =>
          textsAt(index)
            .map((pair) => pair.join(' '))
            .join('\n'),
      }),
    html(
      'dl',
      { class: 'inline' },
      latest.map(([name, text]) => html('div', {}, html('dt', {}, name), html('dd', {}, text))),
    ),
  ];
}

export function rowPlot(series: Rows, now: string): Element {
  if ('failure' in series) {
    return card(
      'Latest rows',
      null,
      banner('bad', "The rows can't be loaded.", `${series.failure} The page keeps trying.`),
    );
  }
  const isEmpty = series.points.length === 0 || series.field === null;
  const waiting = 'No row to show yet. Rows appear here as this worker closes windows.';
  return card('Latest rows', controls(series), isEmpty ? note(waiting) : plot(series, now));
}
