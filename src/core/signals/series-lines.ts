import type { GroupLabel } from '../columns';
import type { GroupState, SeriesTable } from './series-table';
import { isCode, type StateNames } from './state-names';
import { SAMPLE_CELLS } from './timeline';

/** A group's state as one line of text, which docs/snapshot-format.md describes. It is stored, so it must never change. */
export class SeriesLines {
  constructor(
    private readonly table: SeriesTable,
    private readonly names: StateNames,
    private readonly textOf: (group: GroupLabel) => string,
    private readonly groupOf: (text: string) => GroupLabel,
  ) {}

  lineOf({ partition, group, lastMs, closedToMs, dueBeforeMs, carries = [] }: GroupState): string {
    let line = `${partition}\t${group ? this.textOf(group) : ''}\t${lastMs}\t`;
    if (dueBeforeMs > -Infinity) line += dueBeforeMs === closedToMs ? closedToMs : `${closedToMs} ${dueBeforeMs}`;
    for (let index = 0; index < carries.length; index++) {
      const cells = carries[index];
      if (!cells) continue;
      line += `\t${this.table.keys[index]}=`;
      for (let at = 0; at < cells.length; at += SAMPLE_CELLS) {
        const value = cells[at + 2];
        const text = isCode(value) ? `t${Buffer.from(this.names.textOf(value)).toString('base64')}` : value;
        line += `${at > 0 ? ',' : ''}${cells[at]},${cells[at + 1]},${text}`;
      }
    }
    return line;
  }

  /** It replaces what the table has of the group. Gives nothing for a partition that is not wanted. */
  load(line: string, isWanted: (partition: number) => boolean): GroupState | undefined {
    const { table } = this;
    const [partition, label, lastMs, closed, ...fields] = line.split('\t');
    if (closed === undefined || Number.isNaN(Number(partition) + Number(lastMs)))
      throw new Error('a line is cut short');
    if (!isWanted(Number(partition))) return undefined;
    const group = label === '' ? undefined : this.groupOf(label);
    const older = table.find(group);
    if (older) table.remove(older);
    const state = table.touch(group, Number(partition));
    state.lastMs = Number(lastMs);
    table.latestMs = Math.max(table.latestMs, state.lastMs);
    if (closed !== '') {
      const [closedToMs, dueBeforeMs = closedToMs] = closed.split(' ').map(Number);
      [state.closedToMs, state.dueBeforeMs, table.hasOwnTimes] = [closedToMs, dueBeforeMs, true];
      if (dueBeforeMs > closedToMs) table.due.add(state);
    }
    for (const field of fields) {
      const keyIndex = table.indexOf(field.slice(0, field.indexOf('=')));
      const cells = field
        .slice(field.indexOf('=') + 1)
        .split(',')
        .map((cell) => (cell[0] === 't' ? this.names.codeOf(Buffer.from(cell.slice(1), 'base64').toString()) : +cell));
      for (let at = 0; at < cells.length; at += SAMPLE_CELLS)
        table.carry(state, keyIndex, at / SAMPLE_CELLS, cells, at);
    }
    return state;
  }
}
