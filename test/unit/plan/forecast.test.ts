import type { OutputSpec } from '../../../src/core/output-spec';
import { BYTES_PER_MB, arrivalsIn, forecastOutput, overallWarnings, ratePerSecond } from '../../../src/plan/forecast';
import { specOf } from '../formats/harness';

const FIELDS = {
  measured: [{ name: 'x', shape: 'scalar' as const, slot: 0, units: undefined, isWritten: true, aliases: [] }],
  hasStatistics: true,
  groups: [],
  skipped: [],
};
const SAMPLE = { decodedCount: 100, valuesPerMessage: 1, groupCount: 1, untimedCount: 0 };
const LIMIT = 512 * BYTES_PER_MB;

function forecast(changes: Partial<OutputSpec>, messagesPerSecond: number | undefined, sample = {}) {
  const load = { messagesPerSecond, partitionCount: 1 };
  return forecastOutput(specOf(changes), FIELDS, { ...SAMPLE, ...sample }, load, LIMIT);
}

const tail = (fromMs: number, toMs: number, stepMs: number, hasOlder: boolean) => ({
  timestampsMs: Array.from({ length: (toMs - fromMs) / stepMs + 1 }, (_, n) => fromMs + n * stepMs),
  hasOlder,
});

test('the rate is taken over the span that the samples of all partitions cover', () => {
  const [busy, slow, stopped] = [tail(9000, 10_000, 10, true), tail(0, 10_000, 100, true), tail(0, 50, 1, true)];
  expect(ratePerSecond(arrivalsIn([busy, slow, stopped]))).toBe(110);
  expect(ratePerSecond(arrivalsIn([tail(0, 1000, 100, false), tail(1100, 2000, 100, false)]))).toBe(10);
});

test('no rate is made up from one moment, or from records without timestamps', () => {
  for (const timestampsMs of [[], [5], [5, 5, 5], [-1, -1]]) {
    expect(ratePerSecond(arrivalsIn([{ timestampsMs, hasOlder: false }]))).toBeUndefined();
  }
  expect(forecast({}, undefined)).toMatchObject({ reductionFactor: undefined, expectedBytes: undefined, warnings: [] });
});

test('R is the window times the rate over the operations, with a warning below 1', () => {
  expect(forecast({}, 2)).toMatchObject({ reductionFactor: 1, warnings: [] });
  expect(forecast({}, 0.5)).toMatchObject({
    reductionFactor: 0.25,
    warnings: [expect.stringContaining('at least 4 s')],
  });
  expect(forecast({ windowStepMs: 500 }, 20, { groupCount: 10 })).toMatchObject({
    reductionFactor: 10,
    warnings: [expect.stringContaining('a reduction of 0.5')],
  });
});

test('exact quantiles of a wide topic over an hour are flagged, and the sketch is not', () => {
  const hourly: Partial<OutputSpec> = { windowSizeMs: 3_600_000, windowStepMs: 3_600_000, operations: ['median'] };
  const wide = { valuesPerMessage: 812 };
  expect(forecast(hourly, 50, wide).warnings).toEqual([expect.stringMatching(/max_buffer_mb \(512 MB\).*sketch/)]);
  expect(forecast({ ...hourly, quantileMethod: 'sketch' }, 50, wide).warnings).toEqual([]);

  const outputs = [forecast(hourly, 15, wide)];
  const topic = { topic: 'wind', partitionCount: 1, messagesPerSecond: 15, outputs, warnings: [], faults: [] };
  expect(overallWarnings([topic], LIMIT)).toEqual([]);
  expect(overallWarnings([topic, topic], LIMIT)).toEqual([expect.stringContaining('at least 2 workers')]);
});

test('a time field that the messages lack is flagged', () => {
  expect(forecast({ timeField: { name: 'stamp', unit: 's' } }, 10, { untimedCount: 100 }).warnings).toEqual([
    expect.stringContaining('100 of 100 sampled messages have no usable stamp'),
  ]);
});
