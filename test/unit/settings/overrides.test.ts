import { overrideOf } from '../../../src/plan/effective-settings';
import { RuleChecks } from '../../../src/plan/notices/rule-checks';
import { planTopics } from '../../../src/plan/topic-plans';
import { loadSettings } from '../../../src/settings/load';
import { faultsOf, scratchFolder } from '../../support/settings';

const folder = scratchFolder();
const SIZED = "topic_regex: '[a-c]'\ntopic_rename_format: '{source_topic_name}-{window_size}s'\n";
const load = (content: string, env = {}, flags = {}) => loadSettings({ env, flags, configFile: folder.write(content) });
const faults = (content: string, env = {}) => faultsOf({ env, configFile: folder.write(content) });
const plan = (content: string, topics = ['a', 'b']) => planTopics(topics, load(content).rules, []);
const outputs = (content: string, topics?: string[]) =>
  [...plan(content, topics).values()].flatMap((each) => each.outputs);
const names = (content: string, topics?: string[]) => outputs(content, topics).map((spec) => spec.outputTopic);

describe('a list of window sizes', () => {
  test.each([
    ['window_size: [10, 1m]', {}, {}],
    ['window_size: 10s, 1M', {}, {}],
    ['', { WINDOW_SIZE: '10,60,' }, {}],
    ['window_size: 5', {}, { 'window-size': ' 10 , 60' }],
    ['window_size: [1, 2]\nrules: [{topic_regex: a, window_size: [10, 60]}]', {}, {}],
  ])('is read from %j %j %j', (content, env, flags) => {
    const sizes = load(SIZED + content, env, flags).rules.map((rule) => [rule.windowSizeMs, rule.windowStepMs]);
    expect(sizes).toEqual([
      [10_000, 10_000],
      [60_000, 60_000],
    ]);
  });

  test('gives each size its own calendar, and never reads its outputs', () => {
    const content = `${SIZED}window_size: [1h, 1mo]\ntime_zone: Europe/Berlin`;
    expect(outputs(content, ['a', 'a-3600s', 'b-1mos'])).toMatchObject([
      { outputTopic: 'a-3600s', calendar: undefined },
      { outputTopic: 'a-1mos', calendar: { months: 1, timeZone: 'Europe/Berlin' } },
    ]);
  });

  test.each([
    ['window_size: [1, 5]', /window_size = \[1, 5\] .*2 sizes would write to one topic.*lacks \{window_size\}/],
    ['window_size: 1,5', /one topic.*decimals with a point/],
    [`${SIZED}window_size: 0,5`, /decimals with a point/],
    [`${SIZED}window_size: [60, 1m]`, /60 and 1m are the same size/],
    [`${SIZED}window_size: [10, ten]`, /Allowed: seconds.*or a list/],
    [`${SIZED}window_size: [10, 15]\nwindow_step: 2`, /must divide window_size, which is 15/],
    [
      `${SIZED}rules: [{topic_regex: a, window_size: [1, 2]}, {topic_regex: a, window_size: [2, 3]}]`,
      /Both have the window_size 2/,
    ],
  ])('%j is refused', (content, fault) => expect(faults(content)).toEqual([expect.stringMatching(fault)]));

  test.each([
    ['1,5', 1],
    ['1, 5', 0],
    ['[1,5]', 0],
    ['10,60', 0],
    ['[1, 5M]', 1],
  ])('%s has %d ambiguities', (sizes, count) => {
    expect(load(`${SIZED}window_size: ${sizes}`).rules[0].ambiguities).toHaveLength(count);
  });
});

describe('overrides', () => {
  test('apply in order to every output of their topics, and make none', () => {
    const content = `${SIZED}window_size: [10, 20]\noperations: [mean]\noverrides:
      - {topic_regex: '.', operations: [sum], max_groups: 7, excluded_topics: [a]}
      - {topic_regex: c, operations: [max]}`;
    expect(
      outputs(content, ['a', 'b', 'c', 'z']).map((spec) => `${spec.outputTopic} ${spec.operations} ${spec.maxGroups}`),
    ).toEqual(['a-10s mean 100000', 'a-20s mean 100000', 'b-10s sum 7', 'b-20s sum 7', 'c-10s max 7', 'c-20s max 7']);
  });

  test('beat a variable, and can undo a value', () => {
    const { rules } = load('topic_regex: a\noverrides: [{topic_regex: a, group_by: [], window_size: 5}]', {
      GROUP_BY: 'x',
      WINDOW_SIZE: '2',
    });
    expect(planTopics(['a'], rules, []).get('a')?.outputs).toMatchObject([
      { groupBy: [], windowSizeMs: 5000, windowStepMs: 5000 },
    ]);
  });

  test("put their fields before the rule's, the last first", () => {
    const [spec] = outputs(`topic_regex: a\nfields: [{match: x}]\noverrides:
      - {topic_regex: a, fields: [{match: y}], group_by: [g]}
      - {topic_regex: a, fields: []}
      - {topic_regex: a, fields: [{match: z}]}`);
    expect(spec.signals?.fields?.flatMap(({ match }) => match)).toEqual(['z', 'y', 'x']);
    expect(['z', 'y', 'x'].map((name) => overrideOf(spec, { setting: 'fields', name }))).toEqual([
      'overrides[2]',
      'overrides[0]',
      undefined,
    ]);
    expect(overrideOf(spec, { setting: 'group_by', name: 'g' })).toBe('overrides[0]');
  });

  test.each([
    ['5', ['b-5s']],
    ['[1, 2, 3]', ['b-1s', 'b-2s', 'b-3s']],
  ])("replace the rule's sizes with %s", (sizes, expected) => {
    const content = `${SIZED}window_size: [10, 20]\noverrides: [{topic_regex: b, window_size: ${sizes}}]`;
    expect(names(content)).toEqual(['a-10s', 'a-20s', ...expected]);
  });

  test('may rename with their own groups, and their outputs and dead letters are no sources', () => {
    const content = `topic_regex: .*\noverrides:
      - {topic_regex: 'raw\\.(?P<rest>.+)', topic_rename_format: 'agg.{rest}', dead_letter_topic: dead}
      - {topic_regex: a$, topic_rename_format: summary}`;
    expect(names(content, ['a', 'raw.x', 'agg.x', 'agg.gone', 'summary', 'dead'])).toEqual(['summary', 'agg.x']);
  });

  test.each([
    ['overrides: [{operations: [sum]}]', /overrides\[0\] .*Each override needs a topic_regex/],
    ['overrides: {topic_regex: a}', /Allowed: a list/],
    ['override: []', /Did you mean overrides\?/],
    ['rules: [{topic_regex: a, overrides: []}]', /belongs at the top level/],
    ['overrides: [{topic_regex: a, shards: 1}]', /whole worker/],
    ['overrides: [{topic_regex: a, operations: [avg]}]', /overrides\[0\] in .*line 3.*Did you mean mean/],
    ['overrides: [{topic_regex: a, fields: [{match: x, kind: countr}]}]', /overrides\[0\]\.fields\[0\]\.kind/],
    [
      'window_size: [9, 10]\noverrides: [{topic_regex: a, window_step: 3}]',
      /top level doesn't go with overrides\[0\].*must divide/,
    ],
    ['overrides: [{topic_regex: a, max_concurrency: 2}]', /must hold \$key/],
    ['overrides: [{topic_regex: a, topic_rename_format: same}]', /Every source would get the same output/],
    ['pooled_field_names: [x]\noverrides: [{topic_regex: a, fields: [{match: x, kind: counter}]}]', /no order in time/],
    [
      'rules: [{topic_regex: a}, {topic_regex: a, window_size: 2}]\noverrides: [{topic_regex: a$, window_size: 5}]',
      /For a, rules\[0\] under overrides\[0\] would write to "a-5s"/,
    ],
    [
      'rules: [{topic_regex: a, window_size: 3}, {topic_regex: b}]\noverrides: [{topic_regex: b, window_step: 3}]',
      /rules\[1\] doesn't go/,
    ],
  ])('%j is refused at once', (content, fault) =>
    expect(faults(SIZED + content)).toEqual([expect.stringMatching(fault)]),
  );

  test('that conflict on some topics hold just those', () => {
    const plans = plan(
      `${SIZED}overrides: [{topic_regex: a, group_by: [$key]}, {topic_regex: '.', max_concurrency: 2}]`,
    );
    expect(plans.get('a')).toMatchObject({ maxConcurrency: 2, fault: undefined });
    expect(plans.get('b')?.fault?.message).toMatch(
      /For b, the top level doesn't go with overrides\[1\]\. max_concurrency/,
    );
  });

  test('that match no source are told of on the topic that was meant, unless muted', () => {
    const content = `topic_regex: .*\noverrides:
      - {topic_regex: 'site\\.wnid$', max_groups: 1}
      - {topic_regex: later, muted_notices: [unmatched_name]}
      - {topic_regex: a, max_groups: 1}`;
    expect([...plan(content, ['a', 'site.wind']).values()].map((each) => each.unusedOverrides)).toEqual([
      undefined,
      [expect.stringMatching(/overrides\[0\] \(site\\\.wnid\$\) matches no source topic.*Did you mean site\.wind\?/)],
    ]);
  });
});

test("unmatched_name is raised for an unused override, and judges an override's names by its own topics", () => {
  const plans = plan(
    `${SIZED}group_by: [g]\noverrides: [{topic_regex: b, group_by: [g]}, {topic_regex: z, max_groups: 1}]`,
  );
  const fitOf = (topic: string) =>
    ({ setting: 'group_by', name: 'g', fit: topic === 'a' ? 'exact' : 'none', meant: undefined }) as const;
  expect(new RuleChecks(plans.values()).check((topic) => [fitOf(topic)])).toMatchObject([
    { code: 'unmatched_name', topics: ['b'], message: expect.stringContaining('"g" in group_by of overrides[0]') },
    { code: 'unmatched_name', topics: ['a'], message: expect.stringContaining('overrides[1] (z) matches no source') },
  ]);
});

test('an output tells its settings and their sources, in objects that outputs share', () => {
  const { rules } = load(
    `max_groups: 5\nrules: [{topic_regex: '.', window_size: [1m, 1h], fields: [{match: x}]}]\noverrides: [{topic_regex: '.', fields: [{match: y}]}]`,
    { OPERATIONS: 'sum', KAFKA_PROPERTIES: 'client.rack=hidden' },
    { 'topic-rename-format': '{source_topic_name}-{window_size}s' },
  );
  const [a, b] = planTopics(['a', 'b'], rules, []).values();
  const settings = a.outputs[1].effectiveSettings ?? [];
  expect(
    settings.filter(({ source }) => source !== 'default').map(({ key, value, source }) => [key, value, source]),
  ).toEqual([
    ['topic_regex', '.', 'rules[0]'],
    ['topic_rename_format', '{source_topic_name}-{window_size}s', 'flag'],
    ['window_size', '1h', 'rules[0]'],
    ['operations', 'sum', 'variable'],
    ['fields', '[{"match":"y"}]', 'overrides[0]'],
    ['fields', '[{"match":"x"}]', 'rules[0]'],
    ['max_groups', '5', 'file'],
  ]);
  expect(settings).toContainEqual({ key: 'idle_timeout', value: '5', source: 'default', origin: 'the default' });
  expect(b.outputs[1].effectiveSettings).toBe(settings);
});

describe('the fingerprint', () => {
  const of = (content: string) => load(SIZED + content).rulesFingerprint;
  const [A, B] = ['{topic_regex: a, timestamp_field: t, window_size: 60}', '{topic_regex: a, timestamp_field: u}'];

  test('ignores how sizes and overrides are spelt, and muting', () => {
    expect(of('rules: [{topic_regex: a, window_size: [2, 1]}]')).toBe(
      of('rules: [{topic_regex: a}, {topic_regex: a, window_size: 2}]'),
    );
    expect(of('overrides: [{window-size: 1m, timestampField: t, topic_regex: a}]')).toBe(of(`overrides: [${A}]`));
    expect(of('overrides: [{topic_regex: a, muted_notices: [unowned]}]')).toBe(of(''));
  });

  test('tells overrides, their order and what they bring out apart', () => {
    const files = [
      '',
      `overrides: [${A}]`,
      `overrides: [${A}, ${B}]`,
      `overrides: [${B}, ${A}]`,
      `timestamp_unit: ms\noverrides: [${A}]`,
    ];
    expect(new Set(files.map(of)).size).toBe(files.length);
  });
});
