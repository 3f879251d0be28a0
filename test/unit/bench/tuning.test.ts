import type { Result } from '../../../bench/measure/result';
import { parseOptions } from '../../../bench/options';
import { markdownOf } from '../../../bench/report/markdown';
import { verdictsOf } from '../../../bench/report/targets';
import { planOf, STRONGEST } from '../../../bench/suites';
import { settled } from '../../../bench/tuning';

function run(engine: string, messages: number, more: Partial<Result> = {}, compilerSeconds = 0): Result {
  const intervals = [{ seconds: 1, cpuSeconds: 1, compilerSeconds, brokerSeconds: 0.1, messages }];
  return {
    trial: 'steady',
    workload: 'observatory',
    engine,
    commitIntervalMs: 200,
    tookSeconds: 1,
    intervals,
    ...more,
  };
}

const tuned = [
  run('flink', 100, { trial: 'tuning', java: '17' }),
  run('kafka-streams', 90, { trial: 'tuning', java: '25', commitIntervalMs: 1000 }, 0.5),
  run('clickhouse', 500, { trial: 'tuning', commitIntervalMs: 5000 }),
];
const strongestOn = (workload: string, args: string[] = []) =>
  settled({ trial: 'steady', workload, engine: STRONGEST }, tuned, parseOptions(args));

describe("the benchmark's choice of a peer", () => {
  it('takes the best that can run the workload, with its JDK and interval', () => {
    expect(strongestOn('json')).toMatchObject({ engine: 'clickhouse', commitIntervalMs: 5000 });
    expect(strongestOn('wide')).toMatchObject({ engine: 'kafka-streams', java: '25', commitIntervalMs: 1000 });
  });

  it('keeps the short interval for live traffic, and one that is asked for', () => {
    expect(strongestOn('live').commitIntervalMs).toBe(200);
    expect(strongestOn('wide', ['--commit-ms', '50']).commitIntervalMs).toBe(50);
  });

  it('gives way to named engines, which take turns', () => {
    const plan = planOf(parseOptions(['--suites', 'live', '--engines', 'batch,faust', '--starts', '2']));
    expect(plan.map(({ engine }) => engine)).toEqual(['batch', 'faust', 'faust', 'batch']);
  });
});

describe("the benchmark's report", () => {
  const results = [run('batch', 1000), run('flink', 200, {}, 0.5), run('flink', 250, {}, 0.5), run('batch', 1000)];

  it("gives each round's ratio, and credits a JVM with its compiling", () => {
    expect(markdownOf({ settings: [], results })).toContain('| 2.5×, 2× |');
    expect(verdictsOf(results)).toMatchObject([{ measured: '2.25× Flink', outcome: 'missed' }]);
  });

  it('meets no target against a peer that failed', () => {
    const failed = run('flink', 0, { intervals: undefined, failure: 'it exited with 1' });
    expect(verdictsOf([results[0], failed])).toMatchObject([{ outcome: 'not measured' }]);
  });
});
