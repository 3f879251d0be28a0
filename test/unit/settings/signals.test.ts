import { loadSettings } from '../../../src/settings/load';
import { faultsOf, scratchFolder } from '../../support/settings';

const folder = scratchFolder();
const sourcesOf = (yaml: string) => ({ env: { CONFIG_FILE: folder.write(yaml, 'site.yaml') }, flags: {} });
const ruleOf = (env: Record<string, string>) => loadSettings({ env, flags: {} }).rules[0];

test('a file and a variable give the same entries, in any spelling and order of keys', () => {
  const file = loadSettings(
    sourcesOf('fields:\n  - Kind: Counter\n    wrapsAt: "1e3"\n    match: kwh\nwhere: {q: [GOOD], p: {MIN: 1}}'),
  );
  const { signals } = ruleOf({
    FIELDS: '[{"match": ["kwh"], "wraps_at": 1000, "kind": "counter"}]',
    WHERE: '{p: {min: 1}, q: GOOD}',
  });
  expect(JSON.stringify(file.rules[0].signals)).toBe(JSON.stringify(signals));
  expect(signals?.fields).toEqual([{ match: ['kwh'], kind: 'counter', wrapsAt: 1000 }]);
});

test('a rule replaces the top level, and an empty value undoes it', () => {
  const { rules } = loadSettings(
    sourcesOf('where: {q: GOOD}\nrules:\n  - {topic_regex: a, where: {}}\n  - {topic_regex: b}'),
  );
  expect(rules.map((rule) => rule.signals?.where?.length)).toEqual([undefined, 1]);
});

test('every wrong entry is named with its path and line', () => {
  const lines = [
    'rules:',
    '  - topic_regex: a',
    '    fields:',
    '      - match: a',
    '        kind: countr',
    '      - match: b',
  ];
  const more = ['        scael: 2', '      - {kind: angle}', '    where:', '      q: {min: x}'];
  expect(faultsOf(sourcesOf([...lines, ...more].join('\n')))).toEqual([
    expect.stringMatching(/^rules\[0\]\.fields\[0\]\.kind \(.*site\.yaml, line 5\): Did you mean counter/),
    expect.stringMatching(/^rules\[0\]\.fields\[1\]\.scael \(.*line 7\): There is no such key\. Did you mean scale/),
    expect.stringMatching(/^rules\[0\]\.fields\[2\] \(.*line 8\): Each entry needs a match/),
    expect.stringMatching(/^rules\[0\]\.where\.q\.min \(.*line 10\): Allowed: a number/),
  ]);
});

test.each([
  ['operations: [mean, increase]', 'kind: counter'],
  ['fields: [{match: a, kind: angle, operations: [median]}]', 'An angle has no median'],
  ['fields: [{match: a, wraps_at: 10}]', 'only for counter'],
  ['fields: [{match: a, kind: state, scale: 2}]', 'no meaning for kind state'],
  ['fields: [{match: a, valid_range: [5, 1]}]', 'the lower first'],
  ['fields: [{match: a, kind: angle, range: [0, 0]}]', 'one whole turn'],
  ['fields: [{match: a, missing_values: [none]}]', 'a number'],
  ['fields: [{match: a, rename: a b}]', 'letters, digits'],
  ['fields: {match: a}', 'It must be a list'],
  ['where: {q: null}', 'No record could pass'],
  ['where: {site: {name: a}}', 'parent.child'],
  ['where: q=GOOD', '{quality: GOOD}'],
  ['{window_size: 1d, window_step: 1h, time_zone: Europe/Berlin}', "can't hop"],
  ['{window_size: 1mo, window_step: 1d}', "can't hop"],
  ['window_size: 1.5mo', '1mo to 12mo'],
  ['time_zone: Berlin', 'Did you mean Europe/Berlin'],
  ['time_zone: EST', 'IANA'],
  ['close_by: group', 'no group_by'],
  ['{empty_windows: fill, min_sample_action: skip}', 'would drop every such row'],
  ['{pooled_field_names: [a], operations: [twmean]}', 'no order in time'],
])('%s is refused', (yaml, reason) => {
  expect(faultsOf(sourcesOf(yaml))).toEqual([expect.stringContaining(reason)]);
});

test('weeks begin on a Monday, days stay with the epoch, and short windows ignore the zone', () => {
  expect(new Date(ruleOf({ WINDOW_SIZE: '1w' }).calendar?.offsetMs ?? NaN).getUTCDay()).toBe(1);
  expect(ruleOf({ WINDOW_SIZE: '7d' }).calendar).toBeUndefined();
  expect(ruleOf({ WINDOW_SIZE: '15min', TIME_ZONE: 'Asia/Kathmandu' })).toMatchObject({
    windowSizeMs: 900_000,
    calendar: undefined,
  });
  expect(ruleOf({ WINDOW_SIZE: '1d', TIME_ZONE: 'europe/berlin' }).calendar).toEqual({ timeZone: 'Europe/Berlin' });
  expect(ruleOf({ WINDOW_SIZE: '5h', TIME_ZONE: 'Europe/Berlin' }).ambiguities).toEqual([
    expect.stringContaining('ignore it'),
  ]);
});
