import type { RecordBatch } from '../../../core/record-batch';
import type { WorkerContext } from '../../context';
import { within } from '../../../ports/clock';
import type { Cursor, PartitionSink, ReadTarget } from '../../../ports/reader';

const MAX_RECORDS = 4096;
const MAX_WAIT_MS = 2000;

interface Loan {
  readonly cursor: Cursor;
  borrower: PartitionSink | undefined;
}

/**
 * Shows the records behind one that waits. Its own batch may end just after it, as at a change of compression or of
 * leader. A partition has only one cursor, so that is borrowed while its task has stopped it.
 */
export class LookAhead {
  private readonly loans = new Map<number, Loan>();

  constructor(private readonly context: WorkerContext) {}

  /** Like the reader's. Any call to the cursor takes it back. */
  open(target: ReadTarget, sink: PartitionSink): Cursor {
    const current = (): PartitionSink => loan.borrower ?? sink;
    const cursor = this.context.reader.open(target, {
      onBatch: (batch) => current().onBatch(batch),
      onEnd: (endOffset) => current().onEnd(endOffset),
      onInterrupted: () => current().onInterrupted(),
      onStop: (reason) => current().onStop(reason),
    });
    const loan: Loan = { cursor, borrower: undefined };
    const takenBack = (): Cursor => {
      loan.borrower = undefined;
      return cursor;
    };
    this.loans.set(target.partition, loan);
    return {
      start: (offset) => takenBack().start(offset),
      stop: () => takenBack().stop(),
      close: (): void => {
        if (this.loans.get(target.partition) === loan) this.loans.delete(target.partition);
        takenBack().close();
      },
    };
  }

  /** Visits what comes quickly from `offset` on. Trouble is left for the task to meet when it reads on. */
  async read(partition: number, offset: number, visit: (batch: RecordBatch) => void): Promise<void> {
    const loan = this.loans.get(partition);
    if (!loan) return;
    let nextOffset = offset;
    let recordsLeft = MAX_RECORDS;
    let resolve = (): void => undefined;
    const ended = new Promise<void>((given) => (resolve = given));
    const end = (): void => {
      if (loan.borrower === borrower) {
        loan.cursor.stop();
        loan.borrower = undefined;
      }
      resolve();
    };
    const borrower: PartitionSink = {
      onBatch: (batch) => {
        visit(batch);
        nextOffset = batch.nextOffset;
        recordsLeft -= batch.count;
        if (recordsLeft <= 0) end();
      },
      onEnd: (endOffset) => nextOffset >= endOffset && end(),
      onInterrupted: end,
      onStop: end,
    };
    loan.borrower = borrower;
    loan.cursor.start(offset);
    await within(this.context.clock, MAX_WAIT_MS, ended);
    end();
  }
}
