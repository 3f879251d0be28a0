import type { Log } from '../../../../ports/observer';
import type { Cursor, PartitionSink, Reader, ReadTarget } from '../../../../ports/reader';
import { CursorTable } from '../cursor-table';
import { MAX_BATCH_RECORDS } from '../limits';
import { ProblemLog } from '../problem-log';
import type { Dial } from '../../connection/broker-link';
import { Delivery } from './delivery';
import { type CursorOwner, FetchCursor } from './fetch-cursor';
import { type FetcherContext, LeaderFetcher } from './leader-fetcher';
import { LeaderFinder } from './leader-finder';
import { MAX_RESPONSE_BYTES } from '../../connection/slabs';

/** The responses of all brokers share this much, but each broker gets at least the minimum. */
const ALL_RESPONSES_BYTES = 12 * 1024 * 1024;
const MIN_RESPONSE_BYTES = 1024 * 1024;

/** The reader that fetches by itself and walks record batches where they lie. */
export class BatchReader implements Reader {
  readonly maxBatchSize = MAX_BATCH_RECORDS;
  private readonly cursors = new CursorTable<FetchCursor>();
  private readonly fetchersByAddress = new Map<string, LeaderFetcher>();
  /** A cursor keeps its leader while it is stopped, so that a restart needs no look-up. */
  private readonly fetchersByCursor = new Map<FetchCursor, LeaderFetcher>();
  private readonly finder: LeaderFinder;
  private readonly context: FetcherContext;
  private readonly owner: CursorOwner = {
    onStart: (cursor) => {
      const fetcher = this.fetchersByCursor.get(cursor);
      if (fetcher) fetcher.serve(cursor);
      else this.finder.find(cursor);
    },
    onClose: (cursor) => {
      this.fetchersByCursor.get(cursor)?.remove(cursor);
      this.fetchersByCursor.delete(cursor);
      this.cursors.delete(cursor);
    },
  };

  constructor(
    bootstrap: readonly string[],
    private readonly dial: Dial,
    log: Log,
  ) {
    const problems = new ProblemLog(log);
    const onProblem = (problem: string): void => problems.report(problem);
    this.finder = new LeaderFinder(bootstrap, dial, {
      onProblem,
      onFound: (cursor, address) => this.route(cursor, address),
    });
    this.context = {
      delivery: new Delivery(),
      onProblem,
      responseBytes: () => {
        const share = Math.floor(ALL_RESPONSES_BYTES / this.fetchersByAddress.size);
        return Math.min(Math.max(share, MIN_RESPONSE_BYTES), MAX_RESPONSE_BYTES);
      },
      onLost: (cursor) => {
        this.fetchersByCursor.delete(cursor);
        this.finder.retry(cursor);
      },
    };
  }

  open(target: ReadTarget, sink: PartitionSink): Cursor {
    const cursor = new FetchCursor(target, sink, this.owner);
    this.cursors.add(cursor);
    return cursor;
  }

  async close(): Promise<void> {
    for (const cursor of this.cursors.all) cursor.close();
    await Promise.all([this.finder, ...this.fetchersByAddress.values()].map((part) => part.close()));
  }

  private route(cursor: FetchCursor, address: string): void {
    const fetcher =
      this.fetchersByAddress.get(address) ?? new LeaderFetcher(this.dial(address), this.dial(address), this.context);
    this.fetchersByAddress.set(address, fetcher);
    this.fetchersByCursor.set(cursor, fetcher);
    fetcher.serve(cursor);
  }
}
