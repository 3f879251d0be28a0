import { Fault } from '../../../core/fault';
import { type Clock, within } from '../../../ports/clock';
import type { Cluster } from '../../../ports/cluster';
import type { Reader, ReadTarget } from '../../../ports/reader';
import { partitionsOfTopic } from '../../restore/start-offsets';

export interface LastRowPorts {
  readonly cluster: Cluster;
  readonly reader: Reader;
  readonly clock: Clock;
  /** A worker's, which asks for many topics at once. */
  readonly findOffsets?: Cluster['offsets'];
}

/** Markers and aborted rows take offsets too, so a range may hold no row. */
const OFFSET_SPANS = [4, 256, 16_384, 1_048_576];
const READ_LIMIT_MS = 20_000;

/** The tasks of a split topic ask at the same time, and a partition has only one cursor. */
const readings = new WeakMap<Reader, Map<string, Promise<Buffer[]>>>();

/** The value of the last committed record of each partition. None if the topic is missing. Rejects with a `Fault`. */
export function lastRowsOf(topic: string, ports: LastRowPorts): Promise<Buffer[]> {
  const running = readings.get(ports.reader) ?? new Map<string, Promise<Buffer[]>>();
  const reading = running.get(topic) ?? readTopic(topic, ports).finally(() => running.delete(topic));
  readings.set(ports.reader, running.set(topic, reading));
  return reading;
}

function unread(topic: string): Fault {
  return new Fault('broker_unreachable', `The last rows of ${topic} can't be read. Check that its leaders are up.`);
}

function denied(topic: string): Fault {
  return new Fault(
    'not_authorized',
    `The last rows of ${topic} may not be read, and they say which columns a JSON output has. Grant Describe and Read on it.`,
  );
}

async function readTopic(topic: string, ports: LastRowPorts): Promise<Buffer[]> {
  const { cluster, findOffsets = cluster.offsets.bind(cluster) } = ports;
  const found = (await cluster.describeTopics([topic])).get(topic);
  if (found === 'missing') return [];
  if (typeof found !== 'object') throw found === 'denied' ? denied(topic) : unread(topic);
  const targets = partitionsOfTopic(topic, found.partitionCount).map((each) => ({ ...each, topicId: found.id }));
  const [starts, ends] = await Promise.all([findOffsets(targets, 'earliest'), findOffsets(targets, 'stable')]);
  const values = targets.map(async (target, index) => {
    const [start, end] = [starts[index], ends[index]];
    if (start === undefined || end === undefined) throw unread(topic);
    let to = end;
    for (const span of OFFSET_SPANS) {
      if (to <= start) break;
      const from = Math.max(start, end - span);
      const value = await lastValueIn(target, from, to, ports);
      if (value) return value;
      to = from;
    }
    return [];
  });
  // Every cursor is closed before a failure lets the caller try again.
  await Promise.allSettled(values);
  return (await Promise.all(values)).flat();
}

async function lastValueIn(
  target: ReadTarget,
  from: number,
  to: number,
  { reader, clock }: LastRowPorts,
): Promise<Buffer | undefined> {
  let value: Buffer | undefined;
  let finish: (fault?: Fault) => void = () => undefined;
  const finished = new Promise<Fault | undefined>((resolve) => (finish = resolve));
  const cursor = reader.open(target, {
    onBatch: ({ count, nextOffset, bytes, valueStarts, valueLengths }) => {
      const index = valueLengths.subarray(0, count).findLastIndex((length) => length > 0);
      if (index >= 0) value = Buffer.from(bytes.subarray(valueStarts[index], valueStarts[index] + valueLengths[index]));
      if (nextOffset >= to) finish();
    },
    onStop: (reason) => {
      if (reason.kind !== 'fault') finish(unread(target.topic));
      else finish(reason.fault.code === 'not_authorized' ? denied(target.topic) : reason.fault);
    },
    onEnd: () => undefined,
    onInterrupted: () => undefined,
  });
  cursor.start(from);
  const isFinished = await within(clock, READ_LIMIT_MS, finished);
  cursor.close();
  const fault = isFinished ? await finished : unread(target.topic);
  if (fault) throw fault;
  return value;
}
