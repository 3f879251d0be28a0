import type { RowSeries, Statistic } from '../../services/status/api';
import { chart, type Trace } from './chart.js';
import { html, type Child } from './dom.js';
import { clock, UNKNOWN, whole } from './format.js';
import { banner, card, note } from './parts.js';

/** The plot's answer, or why there is none. */
export type Rows = RowSeries | { readonly failure: string };

const BANDS = [
  ['min', 'max'],
  ['q1', 'q3'],
];

function statisticText(value: Statistic): string {
  if (typeof value !== 'number') return value ?? UNKNOWN;
  // Large values keep their decimals: times near 1.7e9 differ only there.
  return String(Number(Math.abs(value) >= 1000 ? value.toFixed(3) : value.toPrecision(6)));
}

function menu(name: string, label: string, choices: readonly string[], chosen: string | null): Element {
  const options = choices.map((choice) => html('option', { value: choice, selected: choice === chosen }, choice));
  return html('label', {}, label, html('select', { id: name, name }, options));
}

function controls(series: RowSeries): Element {
  const element = { type: 'number', id: 'element', name: 'element', min: 0, max: series.element_count - 1 };
  return html(
    'div',
    { class: 'controls' },
    series.outputs.length > 1 && menu('output', 'Output', series.outputs, series.output),
    series.keys.length > 0 && menu('key', 'Group', series.keys, series.key),
    series.fields.length > 0 && menu('field', 'Field', series.fields, series.field),
    series.element_count > 0 && html('label', {}, 'Element', html('input', { ...element, value: series.element })),
  );
}

/** The mean within min to max where the output has them, and otherwise the nearest thing that it has. */
function tracesOf({ operations, points }: RowSeries): Trace[] {
  const valuesOf = (operation: string): number[] => points.map(({ values }) => Number(values[operation] ?? NaN));
  const band = BANDS.find((pair) => pair.every((operation) => operations.includes(operation)));
  // A sum or a deviation is on another scale than the band.
  const line =
    ['mean', 'twmean', 'median'].find((operation) => operations.includes(operation)) ?? (band ? '' : operations[0]);
  const traces: Trace[] = [];
  if (band) {
    traces.push({
      label: band.join(' to '),
      style: 'first',
      values: valuesOf(band[0]),
      upperValues: valuesOf(band[1]),
    });
  }
  if (line) traces.push({ label: line, style: 'first', values: valuesOf(line) });
  return traces;
}

function plot(series: RowSeries, now: string): Child {
  const { points, operations, field, units } = series;
  const last = points[points.length - 1];
  const textsAt = (index: number): string[][] => [
    ['messages', whole(points[index].count)],
    ...operations.map((operation) => [operation, statisticText(points[index].values[operation])]),
  ];
  const timesMs = points.map((point) => Math.round(point.time * 1000));
  const showsMs = timesMs.some((timeMs) => timeMs % 1000 !== 0);
  const latest = [['latest', clock(timesMs[timesMs.length - 1], now, showsMs)], ...textsAt(points.length - 1)];
  return [
    chart({
      title: `${field}${series.element_count > 0 ? `[${series.element}]` : ''}${units ? ` (${units})` : ''}`,
      now,
      timesMs,
      showsMs,
      maxStepMs: 1500 * last.window_size,
      traces: tracesOf(series),
      fromZero: false,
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
