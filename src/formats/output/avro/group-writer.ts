import type { GroupLabel } from '../../../core/columns';
import { Fault } from '../../../core/fault';
import { type AvroType, branchesOf } from '../../avro/types';
import type { SlabWriter } from '../slab-writer';
import { type GroupBranch, groupTypeOf, holds } from '../../input/groups/group-type';
import { groupValueOf } from '../group-keys';

interface Target {
  readonly name: string;
  /** In the label's values. */
  readonly position: number;
  readonly isUnion: boolean;
  /** Undefined stands for null. */
  readonly branches: readonly (GroupBranch | undefined)[];
}

/** Writes the group fields of one output schema. */
export class GroupWriter {
  private readonly targets: Target[] = [];

  /** Gives the field's number for `write`. */
  addField(name: string, position: number, type: AvroType): number {
    const branches = branchesOf(type).map((branch) => groupTypeOf(branch)?.branches[0]);
    this.targets.push({ name, position, isUnion: type.kind === 'union', branches });
    return this.targets.length - 1;
  }

  /** No value takes more than three bytes for each character that it has in the id. */
  mostBytesFor(group: GroupLabel | undefined): number {
    return 12 * this.targets.length + 3 * (group?.id.length ?? 0);
  }

  write(writer: SlabWriter, field: number, group: GroupLabel | undefined): void {
    const { name, position, isUnion, branches } = this.targets[field];
    const value = groupValueOf(group, position);
    let index = 0;
    for (; index < branches.length; index++) {
      const branch = branches[index];
      if (branch ? holds(branch, value) : value === null) break;
    }
    if (index === branches.length) {
      throw new Fault('internal', `The output schema can't hold a value of the group field ${name}. Please report it.`);
    }
    if (isUnion) writer.writeLong(index);
    const branch = branches[index];
    if (!branch || value === null) return;
    if (typeof value === 'string') {
      if (branch.kind === 'enum') writer.writeLong(branch.symbols.indexOf(value));
      else writer.writeString(value);
    } else if (typeof value === 'boolean') writer.writeByte(Number(value));
    else if (typeof value === 'object') writer.writeBytes(value);
    else if (branch.kind === 'double') writer.writeDouble(Number(value));
    else if (branch.kind === 'float') writer.writeFloat(Number(value));
    else writer.writeLong(value);
  }
}
