import fc from 'fast-check';
import { Aggregation } from '../../../src/core/aggregation/aggregation';
import { DECODED, UNDECODABLE, type Columns } from '../../../src/core/columns';
import { isBalanced, type DropReason } from '../../../src/core/ledger';
import { estimateBufferBytes } from '../../../src/core/windows/memory-estimate';
import { ByteCounter } from '../../../src/core/byte-counter';
import type { OutputSpec } from '../../../src/core/output-spec';
import { freshProgress } from '../../../src/core/aggregation/progress';
import { ruleWith } from '../../simulation/world';
import { batchOf } from '../../support/batches';
import { compareRows, describeComparison, expectedRows, type Row } from '../../support/expected-rows';

interface Input {
  readonly timeMs: number;
  readonly x?: number;
  /** The Kafka timestamp, where the time is a field. */
  readonly stampMs?: number;
  readonly isNoise?: boolean;
  /** An index in `LABELS`, where the output has groups. */
  readonly label?: number;
}

/** The last is of the same group as the one before, as happens with two schemas. */
const LABELS = [{ id: 'a' }, { id: 'b' }, { id: 'c' }, { id: 'c' }];

/** One output of the field x, with a wall clock that only `wait` moves. */
class Driver {
  readonly rows: Row[] = [];
  readonly drops: DropReason[] = [];
  readonly counter = new ByteCounter();
  readonly spec: OutputSpec;
  readonly aggregation: Aggregation;
  nowMs = 1e9;
  private readonly offsets: number[];

  constructor(partitionCount: number, changes: Partial<OutputSpec> = {}) {
    const operations = ['min', 'q1', 'mean', 'median', 'stdev', 'q3', 'max'] as const;
    const rule = ruleWith({ operations, minSampleSize: 2, ...changes });
    const spec = (this.spec = { ...rule, sourceTopic: 'in', outputTopic: 'out', ruleName: undefined });
    this.offsets = new Array(partitionCount).fill(0);
    this.aggregation = new Aggregation({
      ...{
        spec,
        outputIndex: 0,
        timeFields: spec.timeField ? [spec.timeField] : [],
        range: undefined,
        counter: this.counter,
      },
      progress: new Map(this.offsets.map((_, partition) => [partition, freshProgress(0)])),
      isFull: () => false,
      largeWindowBytes: Infinity,
      onDrop: (_, reason) => this.drops.push(reason),
      onRow: ({ startMs, count, statistics }) =>
        this.rows.push({
          ...{ time: (startMs + spec.windowSizeMs / 2) / 1000, window_size: spec.windowSizeMs / 1000, count },
          ...Object.fromEntries(spec.operations.map((operation, index) => [`${operation}_x`, statistics[index]])),
        }),
    });
    this.aggregation.setFields([{ name: 'x', shape: 'scalar', slot: 0, units: undefined }]);
  }

  /** The midpoints in seconds, with the counts. */
  get closed(): unknown[] {
    return this.rows.map((row) => [row.time, row.count]);
  }

  send(partition: number, ...inputs: (Input | number)[]): void {
    const records = inputs.map((input): Input => (typeof input === 'number' ? { timeMs: input } : input));
    const batch = batchOf(
      records.map(({ timeMs, stampMs }) => ({ value: '', timestampMs: stampMs ?? timeMs })),
      { partition, firstOffset: this.offsets[partition] },
    );
    const columns: Columns = {
      ...{ count: records.length, recordCount: records.length, scalarSlots: 1, arraySlots: 0 },
      groups: [this.spec.groupBy.length > 0 ? records.map(({ label = 0 }) => LABELS[label]) : undefined],
      ...{ arrayStarts: new Int32Array(), arrayLengths: new Int32Array(), elements: new Float64Array() },
      statuses: Uint8Array.from(records, ({ isNoise }) => (isNoise ? UNDECODABLE : DECODED)),
      scalars: Float64Array.from(records, ({ x = 1 }) => x),
      timesMs: [Float64Array.from(records, ({ timeMs }) => timeMs)],
    };
    this.offsets[partition] += records.length;
    this.aggregation.consume(batch, 0, columns, this.nowMs);
  }

  /** Lets time pass while the broker confirms that these partitions are read to their end. */
  wait(durationMs: number, partitions = [...this.offsets.keys()]): void {
    for (const endMs = this.nowMs + durationMs; this.nowMs < endMs;) {
      this.nowMs += 250;
      for (const partition of partitions) this.aggregation.confirm(partition, true, this.nowMs);
    }
  }

  progressOf(partition: number) {
    return this.aggregation.progressOf(partition);
  }
}

test('any interleaving of the partitions gives the rows of a batch calculation', () => {
  const step = fc.record({ gapMs: fc.nat(700), jitterMs: fc.nat(999), x: fc.integer({ min: -99, max: 99 }) });
  const logs = fc.array(fc.array(step, { maxLength: 80, size: 'max' }), { minLength: 1, maxLength: 4 });
  const turns = fc.infiniteStream(fc.tuple(fc.nat(3), fc.integer({ min: 1, max: 30 })));
  fc.assert(
    fc.property(logs, turns, fc.constantFrom(100, 1000, 5000), (partitions, stream, sizeMs) => {
      const queues = partitions.map((steps) => {
        let timeMs = 5000;
        return steps.map(({ gapMs, jitterMs, x }) => ({ timeMs: (timeMs += gapMs) - jitterMs, x }));
      });
      const samples = queues.flatMap((queue, partition) =>
        queue.map(({ timeMs, x }) => ({ timeMs, partition, key: undefined, values: { x } })),
      );
      const driver = new Driver(queues.length, { windowSizeMs: sizeMs });
      for (const [turn, count] of stream) {
        const waiting = [...queues.keys()].filter((partition) => queues[partition].length > 0);
        if (waiting.length === 0) break;
        const partition = waiting[turn % waiting.length];
        driver.send(partition, ...queues[partition].splice(0, count));
      }
      driver.wait(10_000);
      expect(describeComparison(compareRows(driver.rows, expectedRows(samples, { sizeMs })))).toBe(
        '0 missing, 0 repeated, 0 wrong',
      );
      expect(queues.every((_, partition) => isBalanced(driver.progressOf(partition).ledger))).toBe(true);
      expect(driver.counter.bytes).toBe(0);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test.each([
  ['in turn', [0, 1, 2]],
  ['in a turn that has one twice', [0, 1, 1]],
  ['in a turn that has one under two labels', [0, 2, 3]],
  ['almost in turn', [...new Array(40).fill([0, 1]).flat(), 1]],
])('groups that come %s get the same rows together as one by one', (_, turn) => {
  const changes = { groupBy: ['g'], operations: ['first', 'last', 'median', 'stdev'] as const };
  const [together, singly] = [0, 1].map(() => new Driver(1, changes));
  const inputs = Array.from({ length: 900 }, (_, index) => ({
    timeMs: 5000 + 100 * Math.floor(index / 30),
    x: Math.sin(index),
    label: turn[index % turn.length],
  }));
  together.send(0, ...inputs);
  for (const input of inputs) singly.send(0, input);
  for (const driver of [together, singly]) driver.wait(30_000);
  expect(together.rows).toEqual(singly.rows);
  expect(together.rows.reduce((sum, { count }) => sum + Number(count), 0)).toBe(900);
});

test('records taken in streaks give the same rows, drops and progress as when taken one by one', () => {
  const step = fc.record({
    gapMs: fc.constantFrom(0, 1, 5, 20, 20, 300),
    slipMs: fc.constantFrom(...new Array(20).fill(0), -40, -2500, 3, 5000, 2e9),
    isNoise: fc.nat(40).map((roll) => roll === 0),
    x: fc.double({ min: -9, max: 9 }),
  });
  const sends = fc.array(fc.tuple(fc.nat(1), fc.array(step, { maxLength: 150, size: 'max' })), { minLength: 4 });
  const settings = fc.record({
    windowStepMs: fc.constantFrom(500, 2000),
    windowExpiresMs: fc.constantFrom(0, 130),
    timeField: fc.constantFrom(undefined, { name: 't', unit: 'ms' as const }),
    operations: fc.constantFrom(['median', 'stdev', 'first'] as const, ['stdev', 'first', 'last'] as const),
  });
  const property = fc.property(sends, settings, (turns, changes) => {
    const [together, singly] = [0, 1].map(() => new Driver(2, { ...changes, windowSizeMs: 2000 }));
    // The wall clock is reached on the way.
    const stampsMs = [0, 1].map(() => together.nowMs - 9000);
    for (const [partition, steps] of turns) {
      const inputs = steps.map(({ gapMs, slipMs, ...rest }): Input => {
        const stampMs = (stampsMs[partition] += gapMs);
        return { ...rest, timeMs: stampMs + slipMs, stampMs: changes.timeField && stampMs };
      });
      together.send(partition, ...inputs);
      for (const input of inputs) singly.send(partition, input);
      expect(together.progressOf(partition)).toEqual(singly.progressOf(partition));
    }
    for (const driver of [together, singly]) driver.wait(30_000);
    expect([together.rows, together.drops]).toEqual([singly.rows, singly.drops]);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

describe('closing', () => {
  test('a window closes when the slowest partition reaches its end plus window_expires', () => {
    const driver = new Driver(2);
    driver.send(0, 0, 999, 1000, 9000);
    driver.send(1, 500, 1999);
    expect(driver.closed).toEqual([]);
    driver.send(1, 2000);
    expect(driver.closed).toEqual([[0.5, 3]]);
    expect([driver.progressOf(0).replayOffset, driver.progressOf(1).replayOffset]).toEqual([2, 1]);
  });

  test('a record is late even within the batch that closed its window', () => {
    const driver = new Driver(1);
    driver.send(0, 100, 2000, 200);
    expect([driver.closed, driver.drops]).toEqual([[[0.5, 1]], ['late']]);
  });

  test('a record is in each of its hopping windows, and late only when all have closed', () => {
    const driver = new Driver(1, { windowSizeMs: 4000, windowStepMs: 2000, windowExpiresMs: 0 });
    driver.send(0, 4500, 6000, 5000, 8000, 5500);
    expect([driver.closed, driver.drops]).toEqual([
      [
        [4, 1],
        [6, 3],
      ],
      ['late'],
    ]);
  });

  test('min_sample_action skip writes no row for too few messages, and still accounts for them', () => {
    const driver = new Driver(1, { minSampleAction: 'skip' });
    driver.send(0, 0, 1000, 1001, 5000);
    expect(driver.closed).toEqual([[1.5, 2]]);
    expect(driver.progressOf(0).ledger).toMatchObject({ read: 4, aggregated: 3, pending: 1 });
  });
});

describe('quiet partitions', () => {
  test('hold nothing back after idle_timeout', () => {
    const driver = new Driver(2);
    driver.send(0, 0, 5000);
    driver.wait(2000, [1]);
    expect(driver.closed).toEqual([]);
    driver.wait(250, [1]);
    expect(driver.closed).toEqual([[0.5, 1]]);
  });

  test('time runs on to the last window with data, and no further', () => {
    const driver = new Driver(2, { windowSizeMs: 60_000 });
    driver.send(0, 30_000);
    driver.wait(32_000);
    expect(driver.closed).toEqual([]);
    driver.wait(3_600_000);
    driver.send(1, 60_000);
    expect([driver.closed, driver.drops]).toEqual([[[30, 1]], []]);
  });

  test('the first partition to wake does not make the others late', () => {
    const driver = new Driver(2);
    driver.send(0, 0);
    driver.wait(10_000);
    driver.send(0, 1000, 30_000);
    driver.send(1, 1500);
    expect(driver.drops).toEqual([]);
  });

  test('an outage is not silence, whether or not the reader noticed it', () => {
    const driver = new Driver(1);
    driver.send(0, 0);
    for (const isNoticed of [true, true, false, false]) {
      driver.wait(isNoticed ? 1750 : 0);
      if (isNoticed) driver.aggregation.interrupt(0);
      driver.nowMs += 60_000;
      driver.wait(250);
    }
    expect(driver.closed).toEqual([]);
  });

  test('frequent pauses do not keep an unused partition from going quiet', () => {
    const driver = new Driver(2);
    for (let second = 0; second < 6; second++) {
      driver.send(0, second * 1000);
      driver.wait(1000);
      for (const partition of [0, 1]) driver.aggregation.pause(partition);
    }
    expect(driver.closed).toHaveLength(4);
  });

  test('after a stall, a busy partition does not make a quiet one late', () => {
    const driver = new Driver(2);
    for (let turn = 0; turn < 20; turn++) {
      driver.send(0, driver.nowMs);
      driver.wait(250);
    }
    const stalledAtMs = driver.nowMs;
    driver.nowMs += 2400;
    driver.send(0, driver.nowMs);
    driver.send(1, stalledAtMs - 100);
    expect(driver.drops).toEqual([]);
  });
});

describe('bad clocks', () => {
  const timeField = { name: 't', unit: 'ms' } as const;

  test('a fast clock moves time no further than the wall clock, and beyond max_future_skew not at all', () => {
    const driver = new Driver(1);
    driver.send(
      0,
      driver.nowMs - 5000,
      driver.nowMs + 3_600_001,
      driver.nowMs - 4900,
      driver.nowMs + 3_600_000,
      driver.nowMs - 500,
    );
    expect(driver.drops).toEqual(['future']);
  });

  test("a time field moves time no further than the record's Kafka timestamp", () => {
    const driver = new Driver(1, { timeField });
    driver.send(
      0,
      { timeMs: 600_000, stampMs: 1000 },
      { timeMs: 900, stampMs: 1100 },
      { timeMs: 4e6, stampMs: 1200 },
      { timeMs: NaN, stampMs: 1 },
    );
    expect(driver.drops).toEqual(['future', 'no_timestamp']);
  });

  test('a stream of records without a time does not hold the topic', () => {
    const driver = new Driver(2, { timeField });
    driver.send(0, 0);
    for (let turn = 0; turn < 20; turn++) {
      driver.send(1, { timeMs: 0, isNoise: true });
      driver.wait(250);
    }
    expect(driver.closed).toEqual([[0.5, 1]]);
  });
});

test.each([
  ['exclusive', 'median'],
  ['sketch', 'median'],
  ['exclusive', 'mean'],
] as const)('the estimate of memory is within a factor of two (%s %s)', (quantileMethod, operation) => {
  const driver = new Driver(1, { quantileMethod, operations: [operation], windowSizeMs: 600_000 });
  let mostBytes = 0;
  for (let second = 0; second < 602; second++) {
    driver.send(0, ...Array.from({ length: 50 }, (_, index) => second * 1000 + index * 20));
    mostBytes = Math.max(mostBytes, driver.counter.bytes);
  }
  const estimate = estimateBufferBytes(driver.spec, {
    messagesPerSecond: 50,
    valuesPerMessage: 1,
    groups: 1,
    partitions: 1,
  });
  expect(Math.abs(Math.log2(estimate / mostBytes))).toBeLessThan(1);
});

describe('a hopping window of many steps', () => {
  const values = Array.from({ length: 30_000 }, (_, index) => ({
    timeMs: 2 * index,
    x: Math.sin(index * index) + index / 1e4,
  }));
  const run = (changes: Partial<OutputSpec>) => {
    const driver = new Driver(1, { windowSizeMs: 30_000, windowStepMs: 50, windowExpiresMs: 0, ...changes });
    for (let at = 0; at < values.length; at += 1000) {
      // The last is too late for some of its windows, whose panes are merged by then.
      driver.send(0, ...values.slice(at, at + 1000), { timeMs: Math.max(0, 2 * at - 9000), x: 9 });
    }
    return driver.rows;
  };

  test('gives from merged panes what it gives from all its values', () => {
    const operations = ['min', 'mean', 'stdev', 'max', 'first', 'last', 'count'] as const;
    const exact = run({ operations: [...operations, 'median'] }).map(({ median_x: _, ...row }) => row);
    expect(exact.length).toBeGreaterThan(1000);
    expect(describeComparison(compareRows(run({ operations }), exact))).toBe('0 missing, 0 repeated, 0 wrong');
  });

  test('keeps a sketch within its error in rank', () => {
    const [lows, sketched] = [
      run({ operations: ['p49', 'p51'] }),
      run({ operations: ['median'], quantileMethod: 'sketch' }),
    ];
    const outside = sketched.filter(
      ({ median_x: x }, index) => Number(x) < Number(lows[index].p49_x) || Number(x) > Number(lows[index].p51_x),
    );
    expect([sketched.length, outside]).toEqual([lows.length, []]);
  });
});
