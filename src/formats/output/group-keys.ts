import type { GroupLabel } from '../../core/columns';
import { type GroupKey, type GroupValue, Label, jsonOf } from '../input/groups/group-value';
import { positiveMurmur2 } from '../input/groups/murmur2';
import type { RowField } from './row-fields';

interface KeyField {
  readonly name: string;
  readonly position: number;
}

export function groupValueOf(group: GroupLabel | undefined, position: number): GroupValue {
  return (group instanceof Label ? group.values[position] : null) ?? null;
}

/** The keys of one output's rows, which are the same in every format. */
export class GroupKeys {
  private readonly fields: readonly KeyField[];
  private readonly fieldList: string;

  constructor(rowFields: readonly RowField[]) {
    this.fields = rowFields.filter((field) => field.from === 'group').sort((a, b) => a.position - b.position);
    this.fieldList = this.fields.map((field) => `${field.position}${field.name}`).join();
  }

  keyOf(group: GroupLabel | undefined): GroupKey | undefined {
    const { fields } = this;
    if (!(group instanceof Label) || fields.length === 0) return undefined;
    if (group.keyFields !== this.fieldList) {
      const bytes = keyBytes(fields, group.values);
      // Nulls stay out of the hash, so a series keeps its partition when the source gains another group field.
      const present = fields.filter((field) => group.values[field.position] !== null);
      const hashed = present.length === fields.length ? bytes : keyBytes(present, group.values);
      group.key = { bytes, hash: positiveMurmur2(hashed) };
      group.keyFields = this.fieldList;
    }
    return group.key;
  }
}

function keyBytes(fields: readonly KeyField[], values: readonly GroupValue[]): Buffer {
  return Buffer.from(`{${fields.map(({ name, position }) => `"${name}":${jsonOf(values[position])}`).join()}}`);
}
