import { isPlainObject } from '../../formats/input/plain-value';
import { courseOf, onlyRises } from './counters';
import { countText, type Line } from './lines';
import { isDeviceName, isLabelPath, isSecretName, isSequenceName, isTimeName, labelHintOf } from './names';
import type { Series } from './series';
import { seemsState } from './states';
import { Column, type Table } from './table';

const MAX_CANDIDATES = 40;
const MAX_MEASURES = 12;
/** A value must come in this many messages to be a series, or in the second number where its name says so. */
const [LEAST_LENGTH, LEAST_LENGTH_OF_DEVICE] = [4, 1.5];
/** A sample with shorter series says little about their fields. */
const TELLING_LENGTH = 8;
const LEAST_STEPS = 20;
/** Labels of series change from one sample to the next. States last. */
const LEAST_SWITCH_SHARE = 0.2;
/** Every row has these fields already. */
const RESERVED_NAMES = ['time', 'window_size', 'count'];

export interface Grouping {
  readonly lines: readonly Line[];
  readonly series: Series;
  readonly columns: ReadonlySet<Column>;
  /** Labels that the groups imply. */
  readonly implied: ReadonlySet<Column>;
  /** The series are so many that a larger sample would show more. */
  readonly wantsMore: boolean;
}

interface Candidate {
  readonly name: string;
  readonly column: Column;
  readonly labels: Int32Array;
  readonly count: number;
  /** In how many messages a value comes, on average. */
  readonly recurrence: number;
  readonly hint: 'device' | 'id' | undefined;
  readonly isText: boolean;
  readonly isKey: boolean;
}

function keyColumnsOf({ messages }: Table): Column[] {
  const columns = new Map<string, Column>();
  const add = (path: string[], row: number, value: Column['values'][number]): void => {
    const name = path.join('.');
    if (!columns.has(name) && columns.size < MAX_CANDIDATES) columns.set(name, new Column(path, undefined));
    columns.get(name)?.add(row, value);
  };
  messages.forEach(({ key }, row) => {
    if (typeof key !== 'object') add(['$key'], row, key);
    for (const [name, value] of isPlainObject(key) ? Object.entries(key) : []) {
      if (typeof value !== 'object' && /^\w+$/.test(name)) add(['$key', name], row, value);
    }
  });
  return [...columns.values()].filter(({ words }) => !isTimeName(words) && !isSequenceName(words));
}

function candidateOf(column: Column, isKey: boolean, { messages }: Table, whole: Series): Candidate[] {
  const isText = column.bareCount === 0 && column.booleanCount === 0;
  const isInteger = column.booleanCount === 0 && column.isInteger;
  if (!(isText || isInteger) || RESERVED_NAMES.includes(column.name) || isSecretName(column.words)) return [];
  // Each kind of metric has its own tags, so those are often absent.
  if (column.rows.length < (isLabelPath(column.path) ? 1 : messages.length / 2)) return [];
  if (!isKey && !isLabelPath(column.path) && seemsState(column)) return [];
  const isQuotedReading = column.textCount === 0 && !isInteger;
  const { labels, count } = whole.labelsOf(column);
  const named = labelHintOf(column.path, column.words, isText && !isQuotedReading);
  if (!named && !isKey && (count === 1 || isQuotedReading || (column.textCount === 0 && count > 64))) return [];
  const lastMessages = new Map<number, unknown>();
  let comings = 0;
  for (const row of column.rows) {
    if (lastMessages.get(labels[row]) !== messages[row]) comings++;
    lastMessages.set(labels[row], messages[row]);
  }
  const name = isKey ? column.path.join('.') : column.spelling;
  const hint = isKey ? 'id' : named;
  return [{ name, column, labels, count, recurrence: comings / count, hint, isText: column.textCount > 0, isKey }];
}

function partitionCandidateOf({ messages }: Table, whole: Series): Candidate {
  const column = new Column(['$partition'], undefined);
  messages.forEach(({ partition }, row) => column.add(row, partition));
  const { labels, count } = whole.labelsOf(column);
  return {
    name: '$partition',
    column,
    labels,
    count,
    recurrence: messages.length / count,
    hint: undefined,
    isText: false,
    isKey: true,
  };
}

function splitByAll(series: Series, candidates: readonly Candidate[]): Series {
  return candidates.reduce((split, { labels }) => split.splitBy(labels), series);
}

function switchShareOf(series: Series, { labels }: Candidate): number {
  return series.meanOfSteps(labels, (from, to) => from !== to);
}

/** Whether values come back. The ids of batches and sessions follow one another instead. */
function returns(series: Series, candidate: Candidate): boolean {
  const switches = switchShareOf(series, candidate) * (series.order.length - series.count);
  return switches > 1.5 * (series.splitBy(candidate.labels).count - series.count);
}

/** Whether each value is always followed by the same other one, as when a logger polls its devices. */
function takesTurns(series: Series, { labels }: Candidate): boolean {
  const followers = new Map<number, number>();
  const regularShare = series.meanOfSteps(labels, (from, to) => {
    const expected = followers.get(from) ?? to;
    followers.set(from, to);
    return from !== to && to === expected;
  });
  return regularShare > 0.9;
}

/** Finds the fields that tell the series of a topic apart. */
class GroupFinder {
  readonly lines: Line[] = [];
  readonly columns = new Set<Column>();
  readonly implied = new Set<Column>();
  wantsMore = false;

  constructor(
    public series: Series,
    private readonly measures: readonly Float64Array[],
    private readonly messageCount: number,
    private readonly hasTags: boolean,
  ) {}

  takeNamed(candidate: Candidate): void {
    const { column, count, recurrence, hint, isKey } = candidate;
    const split = this.series.splitBy(candidate.labels);
    const values = countText(count, 'value');
    const least = hint === 'device' ? Math.min(LEAST_LENGTH_OF_DEVICE, this.messageCount) : LEAST_LENGTH;
    if (count > 1 && (recurrence < least || split.meanLength < least)) {
      this.wantsMore ||= hint === 'device' || recurrence > 1.02;
      if (hint === 'device')
        this.doubt(candidate, `named like a series, but its ${values} hardly repeat in the sample`);
    } else if (split.count === this.series.count) {
      if (isLabelPath(column.path)) this.take(candidate, 'a tag, and the tags together name a series');
      else if (this.hasTags && column.words.join() === 'name')
        this.take(candidate, 'the metric, which the tags belong to');
      else if (!isKey && (count === 1 || count < split.count) && isDeviceName(column.path, column.words)) {
        this.take(candidate, 'it parts nothing in the sample, but another one must not be mixed in');
      } else this.implied.add(column);
    } else if (hint === 'device' || this.isBorneOut(candidate, split)) {
      this.take(candidate, `${isKey ? 'keys repeat' : 'named like a series'}, with ${values} in the sample`);
    } else {
      this.doubt(candidate, `its ${values} follow one another and never return, like the ids of batches`);
    }
  }

  /** Text whose name says nothing. Several fields may only name a series together, so they are tried together. */
  takeUnnamed(given: readonly Candidate[]): void {
    let chosen = [...given].sort((a, b) => a.count - b.count);
    while (chosen.length > 0 && splitByAll(this.series, chosen).meanLength < LEAST_LENGTH) chosen.pop();
    const joint = splitByAll(this.series, chosen);
    const partsTimes = this.partsTimes(joint);
    const bestRatio = this.stepRatioOf(joint);
    if (!partsTimes && !(bestRatio < 0.5)) return;
    for (const candidate of [...chosen].reverse()) {
      const rest = chosen.filter((other) => other !== candidate);
      const split = splitByAll(this.series, rest);
      const isNeeded = partsTimes
        ? !this.partsTimes(split)
        : this.stepRatioOf(split) > 1.5 * bestRatio && switchShareOf(split, candidate) > LEAST_SWITCH_SHARE;
      if (!isNeeded) chosen = rest;
    }
    const sign = partsTimes ? 'report at the same times' : 'each have readings at a level of their own';
    for (const candidate of chosen) this.take(candidate, `its ${countText(candidate.count, 'value')} ${sign}`);
  }

  takeIfInTurns(candidate: Candidate): boolean {
    const split = this.series.splitBy(candidate.labels);
    if (split.meanLength < LEAST_LENGTH || !takesTurns(this.series, candidate)) return false;
    // A reading may go round a few whole numbers too.
    if (!candidate.isText && !this.partsTimes(split) && !(this.stepRatioOf(split, candidate) < 0.1)) return false;
    this.take(candidate, `its ${countText(candidate.count, 'value')} take turns, like devices that are polled`);
    return true;
  }

  takeIfItPartsCounters(candidate: Candidate): boolean {
    const split = this.series.splitBy(candidate.labels);
    const isRevealed = (byRow: Float64Array): boolean => {
      if (!(this.series.meanOfSteps(byRow, (from, to) => to < from) > LEAST_SWITCH_SHARE)) return false;
      const course = courseOf(byRow, split);
      return onlyRises(course) && course.rises.length >= LEAST_STEPS;
    };
    if (split.meanLength < LEAST_LENGTH || !this.measures.some(isRevealed)) return false;
    this.take(candidate, `a counter only rises once its ${countText(candidate.count, 'value')} are kept apart`);
    return true;
  }

  takePartitions(candidate: Candidate): void {
    const isMixed = candidate.count > 1 && switchShareOf(this.series, candidate) > LEAST_SWITCH_SHARE;
    if (isMixed && this.stepRatioOf(this.series.splitBy(candidate.labels)) < 0.1) {
      this.take(candidate, 'each partition has readings at a level of its own, and no field says why');
    }
  }

  doubt({ name }: Candidate, why: string): void {
    this.lines.push({ key: 'group_by', value: name, why, isOff: true });
  }

  private take(candidate: Candidate, why: string): void {
    this.series = this.series.splitBy(candidate.labels);
    this.columns.add(candidate.column);
    this.lines.push({ key: 'group_by', value: candidate.name, why });
  }

  private isBorneOut(candidate: Candidate, split: Series): boolean {
    return returns(this.series, candidate) || this.partsTimes(split) || (candidate.isKey && split.meanLength >= 20);
  }

  /** Whether samples share their times now, and don't in `split`. */
  private partsTimes(split: Series): boolean {
    const tiedShareOf = (series: Series): number => series.meanOfSteps(series.timesMs, (from, to) => from === to);
    return tiedShareOf(this.series) > 0.3 && tiedShareOf(split) < 0.02;
  }

  /** How much smaller `split` makes the steps of the reading that gains most. */
  private stepRatioOf(split: Series, own?: Candidate): number {
    if (split.order.length - split.count < LEAST_STEPS) return 1;
    const stepOf = (series: Series, byRow: Float64Array): number =>
      series.meanOfSteps(byRow, (from, to) => Math.abs(to - from));
    // A number that the label fixes, as it does itself, is no reading of the series.
    const ratios = this.measures.map((byRow) => stepOf(split, byRow) / stepOf(this.series, byRow));
    return Math.min(1, ...ratios.filter((ratio) => (own ? ratio > 0 : ratio >= 0)));
  }
}

/** `eligible` are the columns that may label a group, and `readings` those that seem to be measured. */
export function findGroups(
  table: Table,
  whole: Series,
  eligible: readonly Column[],
  readings: readonly Column[],
): Grouping {
  const candidates = [
    ...eligible.flatMap((column) => candidateOf(column, false, table, whole)),
    ...keyColumnsOf(table).flatMap((column) => candidateOf(column, true, table, whole)),
  ];
  const varying = readings.filter(({ numbers }) => numbers.some((value) => value !== numbers[0]));
  const measures = varying.slice(0, MAX_MEASURES).map((column) => whole.numbersOf(column));
  const finder = new GroupFinder(
    whole,
    measures,
    new Set(table.messages).size,
    eligible.some(({ path }) => isLabelPath(path)),
  );

  // The finest first, so that a site, which its meter implies, is not needed.
  const orderOf = ({ count, hint, isKey }: Candidate): number => (count === 1 ? 3 : isKey ? 2 : Number(hint === 'id'));
  const named = candidates.filter(({ hint }) => hint).sort((a, b) => orderOf(a) - orderOf(b) || b.count - a.count);
  for (const candidate of named.slice(0, MAX_CANDIDATES)) finder.takeNamed(candidate);

  const open = (): Candidate[] =>
    candidates
      .filter(({ hint, recurrence }) => !hint && recurrence >= LEAST_LENGTH)
      .filter(({ column }) => !finder.columns.has(column))
      .slice(0, MAX_CANDIDATES)
      .filter(({ labels }) => finder.series.splitBy(labels).count > finder.series.count);
  const texts = open().filter(({ isText }) => isText);
  if (texts.length > 0) finder.takeUnnamed(texts);
  while (open().some((candidate) => finder.takeIfInTurns(candidate) || finder.takeIfItPartsCounters(candidate)));
  finder.takePartitions(partitionCandidateOf(table, whole));
  for (const candidate of open()) {
    if (!candidate.isText || !(switchShareOf(finder.series, candidate) > LEAST_SWITCH_SHARE)) continue;
    finder.doubt(
      candidate,
      `its ${countText(candidate.count, 'value')} alternate, but the readings don't differ by it`,
    );
  }
  const { lines, series, columns, implied } = finder;
  return {
    lines,
    series,
    columns,
    implied,
    wantsMore: finder.wantsMore || (series.count > 1 && series.meanLength < TELLING_LENGTH),
  };
}
