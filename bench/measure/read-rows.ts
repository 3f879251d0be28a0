import { messageOf } from '../../src/core/fault';
import { until } from '../../test/support/until';
import type { Engine, Job } from '../engines/engine';
import { openPlainReader } from './plain-reader';
import { RowChecker } from './row-checker';
import type { Sample } from './sampler';

export interface CheckedRows {
  readonly rows: number;
  readonly recomputedRows: number;
  /**
   * By lane and window: the first sample at which all of its rows could be read. A lane is a topic, or one partition of
   * a keyed topic, since some engines close those one by one.
   */
  readonly readableAt: readonly (readonly number[])[];
  readonly rowsPerWindow: number;
}

/** Reads and checks what could be read at the last sample. It runs when the engine has stopped, so it costs it nothing. */
export async function readRows(
  engine: Engine,
  job: Job,
  samples: readonly Sample[],
  schemaText: (id: number) => string | undefined,
): Promise<CheckedRows> {
  const ends = samples[samples.length - 1].offsets;
  const roughRowCount = ends.reduce((total, end) => total + end);
  const checker = new RowChecker(job.workload, job.source, schemaText, roughRowCount, engine.allowances);
  const { groups, partitions } = job.source.shape;
  const lanes = Math.min(groups, partitions);
  const windows = Array.from({ length: job.outputs.length * lanes }, (): { rows: number; sample: number }[] => []);
  const unread = new Set([...ends.keys()].filter((slot) => ends[slot] > 0));
  let problem: string | undefined;

  const reader = await openPlainReader('auto', job.broker, `${job.id}-checker`);
  for (const slot of unread) {
    const topic = Math.floor(slot / job.outputPartitions);
    let sample = 0;
    const take = (offset: number, framed: Buffer): void => {
      while (samples[sample].offsets[slot] <= offset) sample++;
      const row = checker.check(topic, framed);
      const window = (windows[topic * lanes + (row.group % lanes)][row.window] ??= { rows: 0, sample });
      window.rows++;
      window.sample = Math.max(window.sample, sample);
    };
    const cursor = reader.open(
      { topic: job.outputs[topic], topicId: undefined, partition: slot % job.outputPartitions },
      {
        onBatch({ count, offsets, bytes, valueStarts, valueLengths, nextOffset }): void {
          try {
            for (let index = 0; index < count && offsets[index] < ends[slot]; index++) {
              take(offsets[index], bytes.subarray(valueStarts[index], valueStarts[index] + valueLengths[index]));
            }
          } catch (error) {
            problem ??= `wrong rows: ${messageOf(error)}`;
          }
          if (nextOffset < ends[slot]) return;
          cursor.stop();
          unread.delete(slot);
        },
        onEnd: () => undefined,
        onInterrupted: () => undefined,
        onStop: (reason) => void (problem ??= `${job.outputs[topic]} could not be read: ${reason.kind}`),
      },
    );
    cursor.start(0);
  }
  try {
    await until(() => unread.size === 0 || problem !== undefined, 'the rows to be read', 60_000);
  } finally {
    await reader.close();
  }
  if (problem !== undefined) throw new Error(problem);

  const rowsPerWindow = groups / lanes;
  const readableAt = windows.map((list) =>
    list.filter(({ rows }) => rows === rowsPerWindow).map(({ sample }) => sample),
  );
  // Each commit leaves a marker, which takes an offset.
  if (checker.rows === roughRowCount && !engine.isAtLeastOnce && job.workerEnv.PROCESSING_GUARANTEE === undefined) {
    throw new Error('its rows were not written in transactions');
  }
  if (readableAt.every((list) => list.length === 0)) throw new Error('it wrote no whole window');
  return { rows: checker.rows, recomputedRows: checker.recomputedRows, readableAt, rowsPerWindow };
}
