import type { GroupLabel } from '../../../core/columns';
import type { RecordBatch } from '../../../core/record-batch';
import { MARK_SIZE } from '../column-store';
import type { FieldCatalog } from '../../fields/field-catalog';
import { KEY_GROUP, PARTITION_GROUP } from '../../fields/field-names';
import type { MarkedFields } from '../../fields/marked-fields';
import { type GroupValue, Label, textOfBytes } from './group-value';
import { labelCache as cache } from './label-cache';

const KEY = -2;
const PARTITION = -3;

/** Labels the records of one topic for one `group_by` list. */
export class Labeller {
  /** Per name: a mark, `KEY` or `PARTITION`. */
  private origins: readonly number[] = [];

  constructor(
    private readonly index: number,
    private readonly names: readonly string[],
    private readonly catalog: FieldCatalog,
    readonly column: GroupLabel[],
  ) {
    this.bind();
  }

  /** Again whenever an alias has changed what names mean. */
  bind(): void {
    this.origins = this.names.map((name) =>
      name === KEY_GROUP ? KEY : name === PARTITION_GROUP ? PARTITION : this.catalog.markOf(name),
    );
  }

  labelOf(batch: RecordBatch, index: number, source: MarkedFields, marks: Int32Array): Label {
    const { origins } = this;
    cache.beginKey();
    cache.addInteger(source.tag);
    cache.addInteger(this.index);
    for (let position = 0; position < origins.length; position++) {
      const origin = origins[position];
      if (origin === PARTITION) {
        cache.addInteger(batch.partition);
      } else if (origin === KEY) {
        const length = batch.keyLengths[index];
        cache.addInteger(length < 0 ? 0 : 1);
        if (length >= 0) cache.addBytes(batch.bytes, batch.keyStarts[index], batch.keyStarts[index] + length);
      } else {
        const at = origin * MARK_SIZE;
        cache.addInteger(marks[at] < 0 ? 0 : marks[at + 2] + 1);
        if (marks[at] >= 0) cache.addBytes(batch.bytes, marks[at], marks[at + 1]);
      }
    }
    return cache.find() ?? this.newLabel(batch, index, source, marks);
  }

  private newLabel(batch: RecordBatch, index: number, source: MarkedFields, marks: Int32Array): Label {
    const values = this.origins.map((origin): GroupValue => {
      if (origin === PARTITION) return batch.partition;
      if (origin === KEY) {
        const start = batch.keyStarts[index];
        const length = batch.keyLengths[index];
        return length < 0 ? null : textOfBytes(batch.bytes.subarray(start, start + length));
      }
      const at = origin * MARK_SIZE;
      return marks[at] < 0 ? null : source.groupValueAt(marks[at], marks[at + 1], marks[at + 2]);
    });
    values.forEach((value, position) => this.catalog.admitGroupValue(this.names[position], value));
    const label = new Label(values);
    cache.keep(label);
    return label;
  }
}
