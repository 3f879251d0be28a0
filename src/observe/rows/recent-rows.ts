import type { OutgoingRecord } from '../../ports/writer';

export interface KeptRow {
  /** The Kafka key as text. Empty for a row without one. */
  readonly key: string;
  readonly schemaText: string;
  /** The framed value as Latin-1: a compact copy, where a small Buffer would pin a whole pool slab. */
  readonly bytes: string;
}

interface Shelf {
  readonly rows: KeptRow[];
  /** The series that are kept, each with the number of the window that it was last in. */
  readonly lastWindowByKey: Map<string, number>;
  windowNumber: number;
  windowStartMs: number;
  bytes: number;
}

const ROW_OVERHEAD_BYTES = 100;
const ROWS_PER_SERIES = 120;
const MAX_SERIES = 100;
const MAX_KEY_BYTES = 1024;
const ABSENT_WINDOWS = 5;
const MAX_WATCHED = 4;
const ENOUGH_BATCH_BYTES = 256 * 1024;

function costOf(row: KeptRow): number {
  return ROW_OVERHEAD_BYTES + 2 * row.key.length + row.bytes.length;
}

/** On a backlog, most rows would be copied only to be trimmed. So a commit gives its last windows, and at least one. */
function firstToKeep(records: readonly OutgoingRecord[]): number {
  let first = records.length - 1;
  for (let windows = 1, bytes = records[first].value.length; first > 0; bytes += records[--first].value.length) {
    const isOfOtherWindow =
      records[first].key === null || records[first - 1].timestampMs !== records[first].timestampMs;
    if (isOfOtherWindow && (windows++ >= ROWS_PER_SERIES || bytes >= ENOUGH_BATCH_BYTES)) break;
  }
  return first;
}

/**
 * The latest rows of each output, undecoded. Half the budget is shared evenly among all outputs. The other half goes
 * to the few that were last looked at, so that a plot fills up even among thousands of topics.
 */
export class RecentRows {
  private readonly shelves = new Map<string, Shelf>();
  private watched: string[] = [];
  private keptBytes = 0;

  constructor(private readonly budgetBytes = 24 * 2 ** 20) {}

  get bytes(): number {
    return this.keptBytes;
  }

  add(schemaText: string, records: readonly OutgoingRecord[]): void {
    if (records.length === 0) return;
    const output = records[0].topic;
    const shelf = this.shelves.get(output) ?? this.newShelf(output);
    const allowance = this.allowanceOf(output);
    for (let index = firstToKeep(records); index < records.length; index++) {
      const record = records[index];
      if (record.value.length > allowance || (record.key?.length ?? 0) > MAX_KEY_BYTES) continue;
      const key = record.key?.toString() ?? '';
      if (!this.admits(shelf, key, record.timestampMs ?? 0)) continue;
      const row = { key, schemaText, bytes: record.value.toString('latin1') };
      shelf.rows.push(row);
      shelf.bytes += costOf(row);
      this.keptBytes += costOf(row);
      if (shelf.bytes > 2 * allowance) this.trim(output, shelf);
    }
    this.trim(output, shelf);
    // Shelves that were filled when there were fewer of them hold more than their share.
    if (this.keptBytes > this.budgetBytes) for (const [name, other] of this.shelves) this.trim(name, other);
  }

  /** Oldest first. From now on the output gets a larger share. */
  watch(output: string): readonly KeptRow[] {
    this.watched = [output, ...this.watched.filter((name) => name !== output)].slice(0, MAX_WATCHED);
    return this.shelves.get(output)?.rows ?? [];
  }

  keepOnly(outputs: ReadonlySet<string>): void {
    for (const [output, shelf] of this.shelves) {
      if (outputs.has(output)) continue;
      this.keptBytes -= shelf.bytes;
      this.shelves.delete(output);
    }
  }

  private newShelf(output: string): Shelf {
    const shelf = { rows: [], lastWindowByKey: new Map(), windowNumber: 0, windowStartMs: -Infinity, bytes: 0 };
    this.shelves.set(output, shelf);
    return shelf;
  }

  private allowanceOf(output: string): number {
    const sharers = this.watched.includes(output) ? MAX_WATCHED : Math.max(MAX_WATCHED, this.shelves.size);
    return this.budgetBytes / 2 / sharers;
  }

  /** Of 10,000 series, a hundred with a past make a better plot than all of them with one point each. */
  private admits(shelf: Shelf, key: string, windowStartMs: number): boolean {
    const series = shelf.lastWindowByKey;
    if (windowStartMs !== shelf.windowStartMs) {
      shelf.windowStartMs = windowStartMs;
      shelf.windowNumber++;
      if (series.size >= MAX_SERIES) {
        for (const [other, last] of series) if (shelf.windowNumber - last > ABSENT_WINDOWS) series.delete(other);
      }
    }
    if (series.size >= MAX_SERIES && !series.has(key)) return false;
    series.set(key, shelf.windowNumber);
    return true;
  }

  private trim(output: string, shelf: Shelf): void {
    const allowance = this.allowanceOf(output);
    const surplus = shelf.rows.length - ROWS_PER_SERIES * shelf.lastWindowByKey.size;
    let count = 0;
    while (shelf.bytes > allowance || count < surplus) {
      const cost = costOf(shelf.rows[count++]);
      shelf.bytes -= cost;
      this.keptBytes -= cost;
    }
    if (count > 0) shelf.rows.splice(0, count);
  }
}
