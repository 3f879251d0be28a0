import { MAX_RUN_RECORDS } from './memory-layout';

/** For fewer records, setting up each field costs more than it saves. */
export const SHORTEST_RUN_RECORDS = 6;
const LONGEST_PAUSE_RECORDS = 512;

/** How long a topic's next run may be. Work on records behind a cut is wasted, so runs that are cut shrink or pause. */
export class RunLength {
  private records = MAX_RUN_RECORDS;
  private pauseRecords = 0;
  private waitRecords = 0;

  /** Once for each record that could begin a run. Gives 0 during a pause. */
  next(): number {
    if (this.waitRecords === 0) return this.records;
    this.waitRecords--;
    return 0;
  }

  note(triedCount: number, readCount: number): void {
    const fitting = readCount < triedCount ? readCount : this.records;
    this.records = Math.min(MAX_RUN_RECORDS, 2 * Math.max(fitting, SHORTEST_RUN_RECORDS));
    const hasPaid = readCount >= SHORTEST_RUN_RECORDS;
    this.waitRecords = this.pauseRecords = hasPaid ? 0 : Math.min(LONGEST_PAUSE_RECORDS, 2 * this.pauseRecords + 1);
  }
}
