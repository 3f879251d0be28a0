import { planJson, planLines } from '../../../src/cli/render/plan-report';
import { statusLines } from '../../../src/cli/render/status-report';
import { Fault } from '../../../src/core/fault';
import type { OutputFields } from '../../../src/formats/fields/output-fields';
import { forecastOutput, type TopicForecast } from '../../../src/plan/forecast';
import { planTopics } from '../../../src/plan/topic-plans';
import { namesFitting } from '../../../src/services/name-choice';
import type { ConsumerGroupState } from '../../../src/services/status/consumer-group';
import { mapInSlices } from '../../../src/services/status/slices';
import { statusOf } from '../../../src/services/status/status';
import { loadSettings } from '../../../src/settings/load';
import { StagedWorker } from '../../support/staged-worker';

const numbers = (count: number) => Array.from({ length: count }, (_, index) => index);

describe('a name or glob that fits nothing', () => {
  const names = ['site.wind', 'site.wind_gust', 'site.dome.sensor001'];
  test.each([
    ['site.wnid', 'site.wind'],
    ['wind_gust', "'*wind_gust'"],
    ['site.dome', "'site.dome*'"],
    ['stie.w*', "'site.w*'"],
    ['SITE.*', "'site.*'"],
    ['*_gsut', "'*_gust'"],
    ['*sensr*', "'*sensor*'"],
    ['^site\\.dome\\..*', "'site.dome.*'"],
    ['site.dome.sensor00?', "'site.dome.sensor00*'"],
  ])('such as %s suggests %s', (pattern, meant) => {
    expect(() => namesFitting(pattern, names, 'None.', 'Look.')).toThrow(`None. Did you mean ${meant}? Look.`);
  });

  test.each(['kafka*', ''])('and is like nothing, such as "%s", suggests nothing', (pattern) => {
    expect(() => namesFitting(pattern, names, 'None.', 'Look.')).toThrow('None. Look.');
  });
});

describe('plan of 3,000 topics', () => {
  const { rules } = loadSettings({ env: { TOPIC_REGEX: 't' } });
  const numeric = { name: 'x', shape: 'scalar', slot: 0, units: undefined, isWritten: true, aliases: [] } as const;
  /** Of ten topics, three have no numbers, one shows no fields, and one is too slow. The first two have faults. */
  const topics = [
    ...planTopics(
      numbers(3000).map((n) => `t${n}`),
      rules,
      [],
    ).values(),
  ].map(({ topic, outputs }, n): TopicForecast => {
    const hasStatistics = n % 10 < 6;
    const fields: OutputFields = { measured: hasStatistics ? [numeric] : [], hasStatistics, groups: [], skipped: [] };
    const sample = { decodedCount: n % 10 === 9 ? 0 : 200, valuesPerMessage: 1, groupCount: 1, untimedCount: 0 };
    const load = { partitionCount: 1, messagesPerSecond: n % 10 === 5 ? 1 / n : 100 };
    const width = { columns: 10, values: n === 0 ? 9999 : n === 1234 ? 500 : 10 };
    const faults = n < 2 ? [{ code: 'name_clash', message: `${topic} has a clash.` }] : [];
    const output = { ...forecastOutput(outputs[0], fields, sample, load, 2 ** 29), width };
    return { topic, ...load, outputs: [output], warnings: [], notices: [], nameFits: [], faults };
  });
  const report = { topics, maxBufferBytes: 2 ** 29, warnings: [] };

  test('is short, has the faults first, and counts only what would be written', () => {
    const lines = planLines(report);
    expect(lines.length).toBeLessThan(20);
    expect(lines.find((line) => /^t\d/.test(line))).toBe('t0: fault name_clash: t0 has a clash.');
    expect(lines).toContain('  The like on 299 more topics: t15, t25, t35 and 296 more.');
    expect(lines.slice(-3, -1)).toEqual([
      '3000 topics: 1798 aggregated, 900 skipped (nothing to aggregate), 300 not known yet (no readable message, no subject), 2 held by a fault.',
      '1798 outputs would be written. The widest row has 10 columns, 500 values (t1234-aggregated).',
    ]);
  });

  test('has every topic with --all, and every problem with --problems too', () => {
    expect(planLines(report, { showsAll: true }).filter((line) => line.includes(' -> '))).toHaveLength(3000);
    expect(planLines(report, { showsAll: true, onlyProblems: true }).filter((line) => /^t\d/.test(line))).toHaveLength(
      1202,
    );
    expect(planJson(report, { onlyProblems: true })).toMatchObject({
      topics: { length: 1202 },
      totals: { topics: 3000 },
    });
  });
});

describe('status of 300 topics', () => {
  const worker = new StagedWorker();
  for (const n of numbers(300)) {
    const fault = n % 3 === 2 ? new Fault('schema_refused', `Delete the subject of t${n}.`) : undefined;
    worker.stage(`t${n}`, { owner: 'b', fault, offsetsLost: n === 9 ? 5 : 0 });
  }
  const nowMs = worker.clock.nowMs();
  const known: ConsumerGroupState = {
    ...{ settings: worker.settings, nowMs, topics: worker.sourceTopics(), stored: worker.stored, maxBatchSize: 1 },
    memberList: { members: [{ memberId: 'b', worker: 'b', host: 'h', shards: numbers(16) }], seenAtMs: nowMs },
  };
  const listed = (lines: string[]) => lines.flatMap((line) => /^ *\d+ +(t\d+) /.exec(line)?.[1] ?? []);

  test('is short, and says what it left out', () => {
    const lines = statusLines(statusOf(known));
    expect(listed(lines)).toHaveLength(50);
    expect(lines.length).toBeLessThan(70);
    expect(lines).toContain('250 more, none of them worse. Name a topic or a glob, or add --all.');
    expect(lines).toContainEqual(expect.stringContaining('t9: 20 offsets lost'));
    expect(lines.at(-1)).toBe('300 topics: 100 error, 200 ok. 101 with a problem.');
    expect(listed(statusLines(statusOf(known), { showsAll: true }))).toHaveLength(300);
  });

  test('keeps to the problems of a glob, and a loss is one', () => {
    expect(listed(statusLines(statusOf(known, 't9*'), { onlyProblems: true }))).toEqual(['t92', 't95', 't98', 't9']);
    expect(statusLines(statusOf(known, 't99*'), { onlyProblems: true }).at(-1)).toBe(
      '1 topic: 1 ok. None with a problem.',
    );
  });
});

test('a long list lets the event loop turn while it is made', async () => {
  let nowMs = 0;
  const clock = jest.spyOn(performance, 'now').mockImplementation(() => nowMs);
  let [turns, isDone] = [0, false];
  const turn = () => isDone || setImmediate(() => (turns++, turn()));
  turn();
  // Each item takes a millisecond.
  const turnOfItem = await mapInSlices(numbers(300), () => (nowMs++, turns));
  isDone = true;
  clock.mockRestore();
  expect(turnOfItem).toHaveLength(300);
  expect(turnOfItem.every((at, index) => index < 20 || at > turnOfItem[index - 20])).toBe(true);
});
