import { setImmediate as nextTurn } from 'node:timers/promises';
import { unreadable } from '../read-faults';
import { RecordWalk } from '../records/record-walk';
import type { FetchCursor } from './fetch-cursor';
import type { PartitionAnswer } from './fetch-response';

/** Records that a cursor has accepted. They are void once `calls` differs from the cursor's. */
export interface AcceptedRecords {
  readonly cursor: FetchCursor;
  readonly calls: number;
  readonly answer: PartitionAnswer;
}

/** How long sinks may run before timers and sockets get a turn. */
const TURN_MS = 10;

/** Walks responses and calls the sinks, one response at a time, since all share the walk's buffers. */
export class Delivery {
  private readonly walk = new RecordWalk();
  private last: Promise<void> = Promise.resolve();

  deliver(accepted: readonly AcceptedRecords[]): Promise<void> {
    if (accepted.length === 0) return Promise.resolve();
    return (this.last = this.last.then(() => this.deliverNow(accepted)));
  }

  private async deliverNow(accepted: readonly AcceptedRecords[]): Promise<void> {
    const { walk } = this;
    let turnEndMs = performance.now() + TURN_MS;
    for (const { cursor, calls, answer } of accepted) {
      walk.begin(answer, cursor.target.partition, cursor.position);
      while (cursor.calls === calls) {
        const batch = walk.next();
        if (!batch) break;
        cursor.position = batch.nextOffset;
        cursor.sink.onBatch(batch);
        if (performance.now() < turnEndMs) continue;
        await nextTurn();
        turnEndMs = performance.now() + TURN_MS;
      }
      if (walk.problem && cursor.calls === calls) {
        cursor.fail(unreadable(cursor.target, cursor.position, walk.problem.message, walk.problem.cure));
      }
    }
  }
}
