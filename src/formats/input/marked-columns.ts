import { DECODED, type GroupLabel } from '../../core/columns';
import type { TimeFailures } from '../../core/notices/record-checks';
import { isSameTimeField, type OutputSpec, type TimeField } from '../../core/output-spec';
import type { RecordBatch } from '../../core/record-batch';
import { GROUP_BYTES_PER_CHARACTER, GROUP_OVERHEAD_BYTES } from '../../core/windows/pane';
import type { FieldCatalog } from '../fields/field-catalog';
import { validName } from '../fields/field-names';
import type { MarkedFields } from '../fields/marked-fields';
import { type ColumnStore, MARK_SIZE } from './column-store';
import { jsonOf } from './groups/group-value';
import type { KeyReader } from './groups/key-reader';
import { Labeller } from './groups/labeller';
import { Malformed } from './limits';
import { RecordFilter } from './record-filter';
import type { Run } from './runs/run';
import { TimeReader } from './time/time-reader';

/** Labels are only charged to `max_buffer_mb` once they are in a window. */
const MAX_LABEL_BYTES = 64 * 1024 * 1024;
const TOO_MANY_LABELS = new Malformed('the group values of its samples are over the limit of 64 MiB');
const MAX_EXAMPLE_CHARACTERS = 80;
const STAMP_MASK = 2 ** 30 - 1;
let lastStamp = 0;

interface TimeColumn {
  readonly reader: TimeReader;
  mark: number;
  /** The first of the last slice that had any. */
  problem: TimeFailures['problem'];
  problemSlice: number;
}

/** Works out the columns that come from marked fields: times, groups, and whether a sample passes `where`. */
export class MarkedColumns {
  readonly isEmpty: boolean;
  readonly usesKey: boolean;
  /** These three are as in `Columns`, once `publish` has been called. */
  readonly timesMs: Float64Array[] = [];
  readonly groups: (GroupLabel[] | undefined)[] = [];
  readonly passes: (Uint8Array | undefined)[] = [];
  private readonly times: readonly TimeColumn[];
  private readonly labellers: Labeller[] = [];
  /** By output. -1 where it has no groups, or its samples are another decoder's. */
  private readonly labellerIndexes: readonly number[];
  private readonly filters: readonly (RecordFilter | undefined)[];
  private slice = 0;

  /** `outputs` has a gap for each that is not the catalog's. */
  constructor(
    private readonly catalog: FieldCatalog,
    outputs: readonly (OutputSpec | undefined)[],
    timeFields: readonly TimeField[],
    keys: KeyReader,
  ) {
    this.times = timeFields.map((field) => ({
      reader: new TimeReader(field),
      mark: -1,
      problem: undefined,
      problemSlice: -1,
    }));
    const lists: string[] = [];
    this.labellerIndexes = outputs.map((_, index) => {
      const names = catalog.selectionOf(index)?.groupNames ?? [];
      if (names.length > 0 && !lists.includes(names.join())) {
        this.labellers.push(new Labeller(lists.push(names.join()) - 1, names, catalog, keys));
      }
      return lists.indexOf(names.join());
    });
    this.filters = outputs.map((spec) => spec?.signals?.where && new RecordFilter(spec.signals.where, catalog));
    this.isEmpty = timeFields.length + lists.length === 0 && this.filters.every((filter) => !filter);
    this.usesKey = this.labellers.some((labeller) => labeller.usesKey);
    this.bind();
  }

  /** Again whenever an alias has changed what names mean. */
  bind(): void {
    for (const time of this.times) time.mark = this.catalog.markOf(validName(time.reader.field.name));
    for (const labeller of this.labellers) labeller.bind();
    for (const filter of this.filters) filter?.bind();
  }

  timeFailuresOf(field: TimeField): TimeFailures {
    const time = this.times.find(({ reader }) => isSameTimeField(reader.field, field));
    return { oversized: time?.reader.oversized, problem: time?.problem };
  }

  /** For the rows of one record, from `firstRow` to the store's last. Throws `Malformed`. */
  read(source: MarkedFields, batch: RecordBatch, index: number, store: ColumnStore, firstRow: number): void {
    const { marks, statuses, rowCount } = store;
    const { times, labellers } = this;
    const width = this.catalog.markCount * MARK_SIZE;
    for (let at = 0; at < times.length; at++) {
      for (let row = firstRow; row < rowCount; row++) this.readTime(at, source, batch, index, store, row);
    }
    for (let at = 0; at < labellers.length; at++) {
      const labeller = labellers[at];
      const column = store.labelColumn(at);
      let bytesLeft = MAX_LABEL_BYTES;
      const stamp = rowCount - firstRow > 1 ? (lastStamp = (lastStamp & STAMP_MASK) + 1) : 0;
      for (let row = firstRow; row < rowCount; row++) {
        if (statuses[row] !== DECODED) continue;
        const label = (column[row] = labeller.labelOf(batch, index, source, marks, row * width));
        if (stamp === 0 || label.countedIn === stamp) continue;
        label.countedIn = stamp;
        bytesLeft -=
          GROUP_OVERHEAD_BYTES +
          GROUP_BYTES_PER_CHARACTER * (label.id.length + (labeller.usesKey ? batch.keyLengths[index] : 0));
        if (bytesLeft < 0) throw TOO_MANY_LABELS;
      }
    }
    this.filter(source, store, firstRow, rowCount);
  }

  /** For the rows of a run, which follow the store's last. Its records begin at `from`. Throws `Malformed`. */
  readRun(source: MarkedFields, batch: RecordBatch, from: number, store: ColumnStore, run: Run): void {
    const { rowCount: firstRow } = store;
    const { count } = run;
    this.times.forEach(({ reader, mark }, at) => {
      const field = run.markedFields[mark];
      const column = store.timeColumn(at).subarray(firstRow, firstRow + count);
      if (field?.holdsTime) reader.ofUsualNumbers(run.markedNumbers[mark], field.clockType, column);
      else column.fill(NaN);
      for (let record = 0; record < count; record++) {
        if (!(column[record] >= 0)) this.readTime(at, source, batch, from + record, store, firstRow + record);
      }
    });
    this.labellers.forEach((labeller, at) => labeller.labelRun(batch, from, source, store, run, store.labelColumn(at)));
    this.filter(source, store, firstRow, firstRow + count);
  }

  /** Ends a slice. */
  publish(store: ColumnStore): void {
    this.slice++;
    if (this.isEmpty) return;
    for (let at = 0; at < this.times.length; at++) this.timesMs[at] = store.timeColumn(at);
    this.labellerIndexes.forEach((own, output) => (this.groups[output] = own < 0 ? undefined : store.labelColumn(own)));
    this.filters.forEach((filter, output) => (this.passes[output] = filter && store.passColumn(output)));
  }

  private readTime(
    at: number,
    source: MarkedFields,
    batch: RecordBatch,
    index: number,
    store: ColumnStore,
    row: number,
  ): void {
    const time = this.times[at];
    const { marks } = store;
    const place = (row * store.markCount + time.mark) * MARK_SIZE;
    time.reader.sentMs = batch.timestampsMs[index];
    const timeMs =
      marks[place] < 0 ? NaN : source.timeMsAt(marks[place], marks[place + 1], marks[place + 2], time.reader);
    store.timeColumn(at)[row] = timeMs;
    if (!(timeMs >= 0) && store.statuses[row] === DECODED)
      this.noteProblem(time, timeMs, source, marks, place, batch.offsets[index]);
  }

  private filter(source: MarkedFields, store: ColumnStore, firstRow: number, endRow: number): void {
    const { filters } = this;
    const width = store.markCount * MARK_SIZE;
    for (let at = 0; at < filters.length; at++) {
      const filter = filters[at];
      if (!filter) continue;
      const column = store.passColumn(at);
      for (let row = firstRow; row < endRow; row++)
        column[row] = Number(filter.passes(source, store.marks, row * width));
    }
  }

  private noteProblem(
    time: TimeColumn,
    timeMs: number,
    source: MarkedFields,
    marks: Int32Array,
    at: number,
    offset: number,
  ): void {
    if (time.problemSlice === this.slice) return;
    const { field, problem } = time.reader;
    const value = marks[at] < 0 ? null : source.groupValueAt(marks[at], marks[at + 1], marks[at + 2]);
    const shown = `${jsonOf(value).slice(0, MAX_EXAMPLE_CHARACTERS)}, which ${timeMs < 0 ? 'is before 1970' : problem}`;
    time.problem = { offset, text: `${field.name} is ${value === null ? 'absent or null' : shown}` };
    time.problemSlice = this.slice;
  }
}
