import { delaysOf, intervalsOf, progressOf } from '../../../bench/measure/intervals';

/** One every 100 ms, of an engine that takes half a core. */
const samples = Array.from({ length: 11 }, (_, index) => ({
  atMs: 100 * index,
  cpuMs: 50 * index,
  compilerMs: 10 * index,
  brokerMs: 20 * index,
  peakBytes: 0,
  offsets: new Float64Array(),
  messages: 0,
}));
const readableAt = [
  [1, 3, 6, 9],
  [1, 3, 6, 9],
];
const progress = progressOf(samples.length, readableAt, 100);

describe("the benchmark's intervals", () => {
  it('begin and end at commits, after the warm-up', () => {
    const interval = { seconds: 0.3, cpuSeconds: 0.15, compilerSeconds: 0.03, brokerSeconds: 0.06, messages: 200 };
    expect(intervalsOf(samples, progress, { first: 2, last: 10, runs: 2, quietMs: 0 }, [])).toEqual([
      interval,
      interval,
    ]);
  });

  it('reach back into the warm-up when it leaves only one commit', () => {
    const intervals = intervalsOf(samples, progress, { first: 8, last: 10, runs: 3, quietMs: 0 }, []);
    expect(intervals).toMatchObject([{ seconds: 0.3, messages: 200 }]);
  });

  it('count a commit that shows over two samples as one', () => {
    const split = progressOf(
      samples.length,
      [
        [1, 7],
        [2, 8],
      ],
      100,
    );
    const intervals = intervalsOf(samples, split, { first: 0, last: 10, runs: 3, quietMs: 150 }, []);
    expect(intervals).toMatchObject([{ seconds: 0.6, messages: 200 }]);
  });

  it('are refused when there is only one commit', () => {
    expect(() => intervalsOf(samples, progress, { first: 0, last: 2, runs: 3, quietMs: 0 }, [])).toThrow('only once');
  });

  it('take the delays of the windows that became closable in them, even if the row never came', () => {
    const delays = delaysOf(samples, readableAt, [[0, 50, 450, 850, 650]]);
    const intervals = intervalsOf(samples, progress, { first: 2, last: 10, runs: 2, quietMs: 0 }, delays);
    expect(intervals.map(({ p99DelayMs }) => p99DelayMs)).toEqual([150, 350]);
  });
});
