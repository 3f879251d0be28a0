import { Fault } from '../../core/fault';
import type { RecordBatch } from '../../core/record-batch';
import { sleep, type Clock } from '../../ports/clock';
import type { Cluster, TopicPartition } from '../../ports/cluster';
import type { Reader, ReadStop } from '../../ports/reader';

const POLL_MS = 10;
const STALL_LIMIT_MS = 20_000;

export interface ScanPorts {
  readonly cluster: Cluster;
  readonly reader: Reader;
  readonly clock: Clock;
}

export interface Visitor {
  /** The lowest offset that is still wanted. It may only grow, and is infinite once nothing is. */
  wantedOffset(): number;
  /** The value is only lent. It must not throw. */
  onRecord(key: string, value: Buffer | null, timestampMs: number): void;
}

function visit(batch: RecordBatch, visitor: Visitor): void {
  const { bytes, keyStarts, keyLengths, valueStarts, valueLengths } = batch;
  for (let index = 0; index < batch.count; index++) {
    const key = bytes.toString('latin1', keyStarts[index], keyStarts[index] + Math.max(0, keyLengths[index]));
    const start = valueStarts[index];
    const value = valueLengths[index] < 0 ? null : bytes.subarray(start, start + valueLengths[index]);
    visitor.onRecord(key, value, batch.timestampsMs[index]);
  }
}

/** Reads what the visitor wants of a partition, as far as it reaches now. Rejects with a `Fault`. */
export async function scan(
  place: TopicPartition,
  visitor: Visitor,
  { cluster, reader, clock }: ScanPorts,
): Promise<void> {
  const unreachable = new Fault(
    'broker_unreachable',
    `Could not read ${place.topic}[${place.partition}]. Check that its leader is up.`,
  );
  const [[start], [end]] = await Promise.all([
    cluster.offsets([place], 'earliest'),
    cluster.offsets([place], 'latest'),
  ]);
  if (start === undefined || end === undefined) throw unreachable;
  let position = start;
  let heardAtMs = clock.nowMs();
  let stop: ReadStop | undefined;
  const cursor = reader.open(
    { ...place, topicId: undefined },
    {
      onBatch: (batch): void => {
        visit(batch, visitor);
        [position, heardAtMs] = [batch.nextOffset, clock.nowMs()];
        if (visitor.wantedOffset() > position || position >= end) moveOn();
      },
      onEnd: () => undefined,
      onInterrupted: () => undefined,
      onStop: (reason) => (stop = reason),
    },
  );
  const moveOn = (): void => {
    position = Math.max(position, visitor.wantedOffset());
    if (position < end) cursor.start(position);
    else cursor.stop();
  };
  try {
    for (moveOn(); position < end && visitor.wantedOffset() < end; await sleep(clock, POLL_MS)) {
      if (stop?.kind === 'fault') throw stop.fault;
      if (stop || clock.nowMs() - heardAtMs > STALL_LIMIT_MS) throw unreachable;
    }
  } finally {
    cursor.close();
  }
}
