import { SampleTally } from '../../../src/plan/forecast-sample';
import { SampleChecks } from '../../../src/plan/notices/sample-checks';
import type { Rule } from '../../../src/plan/rule';
import { planTopics } from '../../../src/plan/topic-plans';
import { ruleWith, START_MS } from '../../simulation/world';
import { batchOf } from '../../support/batches';

interface Reading {
  readonly agoMs: number;
  readonly t?: number;
  readonly key?: string;
}

const STDEV = { operations: ['stdev'], minSampleSize: 2 } as const;
const readings = (count: number, readingOf: (left: number) => Reading) =>
  Array.from({ length: count }, (_, index) => readingOf(count - index));

function noticesOf(rule: Partial<Rule>, logs: Reading[][], hasOlder = false) {
  const [plan] = planTopics(['source-0'], [ruleWith(rule)], []).values();
  const tally = new SampleTally(plan.topic, plan.outputs);
  const partitions = logs.map((log, partition) => ({
    ...{ hasOlder, hasNewer: false },
    records: log.map(({ agoMs, t, key }, offset) =>
      batchOf([{ value: JSON.stringify({ x: 1, t }), key, offset, timestampMs: START_MS - agoMs }], { partition }),
    ),
  }));
  for (const record of partitions.flatMap(({ records }) => records)) {
    while (tally.add(record)) tally.decoder.setJsonSubject(undefined, 0);
  }
  const { findings } = new SampleChecks(plan, partitions, tally, START_MS).check(0, []);
  return findings.map(({ code, message }) => `${code}: ${message}`);
}

test('healthy tails of different lengths raise nothing', () => {
  const busy = readings(100, (left) => ({ agoMs: 100 * left }));
  const slow = readings(100, (left) => ({ agoMs: 30_000 * left }));
  expect(noticesOf(STDEV, [busy, slow, []], true)).toEqual([]);
});

test('a sample that cuts a window of many groups has no small samples', () => {
  const log = readings(500, (left) => ({ agoMs: 10 * left, key: `k${left}` }));
  expect(noticesOf({ ...STDEV, groupBy: ['$key'], windowSizeMs: 60_000 }, [log], true)).toEqual([]);
});

test('one record a window is a small sample', () => {
  expect(noticesOf(STDEV, [readings(30, (left) => ({ agoMs: 2000 * left }))])).toEqual([
    expect.stringMatching(/^small_samples/),
  ]);
});

test('late records are found, also beside a partition that has ended', () => {
  const log = readings(200, (left) => ({ agoMs: 100 * left + (left % 4 === 1 ? 20_000 : 0) }));
  const logs = [log, [{ agoMs: 3_600_000 }]];
  const [notice] = noticesOf({}, logs);
  const seconds = Number(/^many_dropped: .* as late.*window_expires: (\d+)s/.exec(notice)?.[1]);
  expect(seconds).toBeLessThanOrEqual(21);
  expect(noticesOf({ windowExpiresMs: 1000 * seconds }, logs)).toEqual([]);
});

test('milliseconds read as seconds name the unit', () => {
  const log = readings(20, (left) => ({ agoMs: left, t: START_MS - left }));
  expect(noticesOf({ timeField: { name: 't', unit: 's' } }, [log])).toEqual([
    expect.stringMatching(/^implausible_time.*timestamp_unit: ms/),
    expect.stringMatching(/^many_dropped: 20 of the last 20/),
  ]);
});

test('a live partition with old times holds the topic back', () => {
  const logs = [0, 3_600_000].map((delayMs) =>
    readings(20, (left) => ({ agoMs: 100 * left, t: START_MS - 100 * left - delayMs })),
  );
  expect(noticesOf({ timeField: { name: 't', unit: 'ms' } }, logs)).toEqual([
    expect.stringMatching(/^time_held_back.*partition 1/),
  ]);
});

test('null keys are in several partitions', () => {
  const log = readings(20, (left) => ({ agoMs: 100 * left }));
  expect(noticesOf({ groupBy: ['$key'], maxConcurrency: 2 }, [log, log])).toEqual([
    expect.stringMatching(/^group_in_several_partitions.*null has records in partitions 0 and 1/),
  ]);
});
