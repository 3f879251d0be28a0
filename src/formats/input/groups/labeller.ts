import type { GroupLabel } from '../../../core/columns';
import type { RecordBatch } from '../../../core/record-batch';
import type { FieldCatalog } from '../../fields/field-catalog';
import { KEY_FIELD_PREFIX, KEY_GROUP, PARTITION_GROUP } from '../../fields/field-names';
import type { MarkedFields } from '../../fields/marked-fields';
import { type ColumnStore, MARK_SIZE } from '../column-store';
import type { Run } from '../runs/run';
import { type GroupValue, Label } from './group-value';
import { type DecodedKey, fieldsOfKey, keyHeaderAt, type KeyReader } from './key-reader';
import { labelCache as cache } from './label-cache';

const KEY = -2;
const PARTITION = -3;
const [NO_KEY, BARE_KEY, KEY_WITH_HEADER] = [0, 1, 2];
/** Keys whose fields are made known to the notices. */
const NOTED_KEYS = 16;

/** Labels the samples of one topic for one `group_by` list. */
export class Labeller {
  readonly usesKey: boolean;
  /** Per name: a mark, `KEY` or `PARTITION`. */
  private origins: readonly number[] = [];
  private keysToNote = NOTED_KEYS;

  constructor(
    private readonly index: number,
    private readonly names: readonly string[],
    private readonly catalog: FieldCatalog,
    private readonly keys: KeyReader,
  ) {
    this.usesKey = names.some((name) => name.startsWith(KEY_GROUP));
    this.bind();
  }

  /** Again whenever an alias has changed what names mean. */
  bind(): void {
    this.origins = this.names.map((name) =>
      name.startsWith(KEY_GROUP) ? KEY : name === PARTITION_GROUP ? PARTITION : this.catalog.markOf(name),
    );
  }

  /** The sample's marks begin at `markBase`. */
  labelOf(batch: RecordBatch, index: number, source: MarkedFields, marks: Int32Array, markBase: number): Label {
    if (this.isGuessed(batch, index, source, marks, markBase)) return cache.takeGuess();
    this.buildKey(batch, index, source, marks, markBase);
    return cache.find() ?? this.newLabel(batch, index, source, marks, markBase);
  }

  /** Labels the rows of a run, whose records begin at `from`. Where a few groups take turns, only the first turn is looked up. */
  labelRun(
    batch: RecordBatch,
    from: number,
    source: MarkedFields,
    store: ColumnStore,
    run: Run,
    labels: GroupLabel[],
  ): void {
    const { marks, rowCount: firstRow } = store;
    const width = store.markCount * MARK_SIZE;
    let seeksPeriod = !this.usesKey;
    for (let record = 0; record < run.count; record++) {
      const label = this.labelOf(batch, from + record, source, marks, (firstRow + record) * width);
      labels[firstRow + record] = label;
      if (!seeksPeriod || record === 0 || label !== labels[firstRow]) continue;
      const period = record;
      const end = run.endOfRepeats(
        this.origins.filter((origin) => origin >= 0),
        record + 1,
        period,
      );
      for (; record + 1 < end; record++) labels[firstRow + record + 1] = labels[firstRow + record + 1 - period];
      seeksPeriod = false;
    }
  }

  /** Whether the cache's guess is the key that `buildKey` would build. */
  private isGuessed(
    batch: RecordBatch,
    index: number,
    source: MarkedFields,
    marks: Int32Array,
    markBase: number,
  ): boolean {
    const { origins } = this;
    const { view } = batch;
    let next = cache.matchInteger(cache.matchInteger(cache.guess, source.tag), this.index);
    if (this.usesKey) next = matchKey(next, batch, index);
    for (let position = 0; position < origins.length; position++) {
      const origin = origins[position];
      if (origin === PARTITION) next = cache.matchInteger(next, batch.partition);
      else if (origin !== KEY) {
        const at = markBase + origin * MARK_SIZE;
        const start = marks[at];
        next = cache.matchInteger(next, start < 0 ? 0 : marks[at + 2] + 1);
        if (start >= 0) next = cache.matchBytes(next, view, start, marks[at + 1]);
      }
    }
    return next !== 0;
  }

  private buildKey(batch: RecordBatch, index: number, source: MarkedFields, marks: Int32Array, markBase: number): void {
    const { origins } = this;
    cache.beginKey();
    cache.addInteger(source.tag);
    cache.addInteger(this.index);
    if (this.usesKey) addKey(batch, index);
    for (let position = 0; position < origins.length; position++) {
      const origin = origins[position];
      if (origin === PARTITION) cache.addInteger(batch.partition);
      else if (origin !== KEY) {
        const at = markBase + origin * MARK_SIZE;
        cache.addInteger(marks[at] < 0 ? 0 : marks[at + 2] + 1);
        if (marks[at] >= 0) cache.addBytes(batch.view, marks[at], marks[at + 1]);
      }
    }
  }

  private newLabel(
    batch: RecordBatch,
    index: number,
    source: MarkedFields,
    marks: Int32Array,
    markBase: number,
  ): Label {
    const key = this.usesKey ? this.keys.read(batch, index) : undefined;
    const values = this.origins.map((origin, position): GroupValue => {
      if (origin === PARTITION) return batch.partition;
      if (origin === KEY) return key ? this.valueIn(key, this.names[position]) : null;
      const at = markBase + origin * MARK_SIZE;
      return marks[at] < 0 ? null : source.groupValueAt(marks[at], marks[at + 1], marks[at + 2]);
    });
    values.forEach((value, position) => this.catalog.admitGroupValue(this.names[position], value));
    const label = new Label(values);
    cache.keep(label);
    return label;
  }

  private valueIn(key: DecodedKey, name: string): GroupValue {
    if (name === KEY_GROUP) return key.text;
    const { catalog } = this;
    const fields = fieldsOfKey(key.value);
    const own = fields.find((field) => field.name === name);
    const noted = this.keysToNote-- > 0 ? fields.slice(0, 100) : own ? [own] : [];
    for (const { path } of noted) catalog.noteField([KEY_GROUP, ...path]);
    const declared = key.fields.find((field) => KEY_FIELD_PREFIX + field.name === name)?.groupType;
    // A key's bytes and decimals are read as text and numbers, so their values decide the type.
    const isAsDeclared = declared?.branches.every(
      ({ kind }) => kind !== 'bytes' && (kind !== 'string' || typeof own?.value !== 'number'),
    );
    if (declared && isAsDeclared) catalog.widenGroup(name, declared);
    return own?.value ?? null;
  }
}

function addKey(batch: RecordBatch, index: number): void {
  const length = batch.keyLengths[index];
  const framing = length < 0 ? undefined : framingAt(batch, index);
  cache.addInteger(length < 0 ? NO_KEY : framing ? KEY_WITH_HEADER : BARE_KEY);
  if (length >= 0) cache.addBytes(batch.view, batch.keyStarts[index], batch.keyStarts[index] + length);
  if (framing) cache.addBytes(framing.headerView, 0, Math.min(framing.headerLength, framing.headerView.byteLength));
}

/** Only bare keys are guessed. */
function matchKey(at: number, batch: RecordBatch, index: number): number {
  const [start, length] = [batch.keyStarts[index], batch.keyLengths[index]];
  if (length < 0 || framingAt(batch, index)) return 0;
  return cache.matchBytes(cache.matchInteger(at, BARE_KEY), batch.view, start, start + length);
}

function framingAt(batch: RecordBatch, index: number): ReturnType<typeof keyHeaderAt> | undefined {
  const framing = batch.hasHeaders === false ? undefined : keyHeaderAt(batch, index);
  return framing && framing.headerLength > 0 ? framing : undefined;
}
