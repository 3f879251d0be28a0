import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { planTopics } from '../../../src/plan/topic-plans';
import { loadSettings } from '../../../src/settings/load';
import { faultsOf, scratchFolder, withoutOrigins } from '../../support/settings';

const folder = scratchFolder();
const load = (content: string | Buffer, env = {}) => loadSettings({ env, configFile: folder.write(content) });
const faults = (content: string | Buffer) => faultsOf({ env: {}, configFile: folder.write(content) });

describe('a file as people save it reads like a clean one', () => {
  const clean = 'window_size: 10\noperations: [min, max]\nlog_empty_stats: false\nstart_from: latest\n';
  const json = { window_size: 10, operations: ['min', 'max'], log_empty_stats: false, start_from: 'latest' };

  test('which sets what it says', () => {
    expect(load(clean)).toMatchObject({
      logEmptyStats: false,
      rules: [{ windowSizeMs: 10_000, operations: ['min', 'max'], startFrom: 'latest' }],
    });
  });

  test.each<[string, string | Buffer]>([
    ['a BOM and CRLF', `\uFEFF${clean.replaceAll('\n', '\r\n')}`],
    ['no-break spaces', clean.replace(/^/gm, '\u00a0').replaceAll(': ', ':\u00a0')],
    ['CR alone', clean.replaceAll('\n', '\r')],
    ['UTF-16 LE', Buffer.from(`\uFEFF${clean}`, 'utf16le')],
    ['UTF-16 BE', Buffer.from(`\uFEFF${clean}`, 'utf16le').swap16()],
    ['a Latin-1 comment', Buffer.from(`# Größe\n${clean}`, 'latin1')],
    ['document markers', `---\n${clean}---\n`],
    ['JSON with tabs and a BOM', `\uFEFF${JSON.stringify(json, null, '\t')}`],
    ['quotes', 'window_size: "10"\noperations: "min, max"\nlog_empty_stats: "false"\nstart_from: \'latest\''],
    ['other letter case', 'WINDOW_SIZE: 10S\nOperations: [MIN, Max]\nlogEmptyStats: NO\nstart-from: Latest'],
    ['empty values', `${clean}window_step:\nshards: ""\ngroup_by: []\nmax_groups: null\nrules:\nkafka_properties: {}`],
  ])('with %s', (_, content) => {
    expect(withoutOrigins(load(content))).toEqual(withoutOrigins(load(clean)));
  });

  test('when it is empty', () => {
    const notices = [expect.stringContaining('holds no settings')];
    expect(withoutOrigins(load('# Nothing yet.\n'))).toEqual({ ...withoutOrigins(loadSettings({ env: {} })), notices });
  });

  test('keeping text that looks like a number or a truth value', () => {
    expect(load('group_id: 007\ngroup_by: [no, 1e3]')).toMatchObject({
      groupId: '007',
      rules: [{ groupBy: ['no', '1e3'] }],
    });
  });

  test.each(['excluded_field_names:', 'excluded_field_names: ""', 'excluded_field_names: []'])('%s is none', (line) => {
    expect(load(line).rules[0].excludedFieldNames).toEqual([]);
  });
});

describe('a wrong file', () => {
  test.each([
    ['topic_rename_format: {source_topic_name}-x', /Line 1 .*single quotes/],
    ['topic_rename_format: {source_topic_name}', /single quotes/],
    ['shards: 1\nexcluded_topics: *-test', /Line 2 .*single quotes/],
    ['topic_regex: "a\\.b"', /backslash must be doubled/],
    ['shards: 1\nshards: 2', /Line 2 .*twice/],
    ['shards: 1\nSHARDS: 2', /line 2\): It is given twice/],
    ['rules:\n\t- topic_regex: a', /Line 2 .*tabs/],
    ['```yaml\nshards: 1\n```', /Remove the lines/],
    ['// Mine\n{"shards": 1}', /comment begins with #/],
    ['topic_regex: ‘^a’', /No topic name holds "‘"/],
    ['WINDOW_SIZE=5', /key: value/],
    ['shards: 1\n---\nshards: 2', /several YAML documents/],
    ['window_expires: [1, 2]', /one value, not a list/],
    ['window_size: {a: {b: 1}}', /nested values/],
    ['__proto__: {shards: 1}', /no such setting/],
    ['rule: []', /Did you mean rules\?/],
    ['rules: {topic_regex: a}', /Allowed: a list/],
  ])('%j is explained', (content, advice) => {
    expect(faults(content)).toEqual([expect.stringMatching(advice)]);
  });

  test('that is missing, a folder, binary or huge is named with what named it', () => {
    const problemWith = (CONFIG_FILE: string) => faultsOf({ env: { CONFIG_FILE } }).join();
    expect(problemWith(join(folder.path, 'absent'))).toMatch(/absent" \(variable CONFIG_FILE\): There is no such file/);
    expect(problemWith(folder.path)).toContain('a folder');
    expect(problemWith(folder.write(Buffer.from([1, 2, 0, 0, 3])))).toContain('not text');
    expect(problemWith(folder.write(Buffer.from('shards: 1', 'utf16le')))).toContain('without a byte order mark');
    expect(problemWith(folder.write(Buffer.alloc(5 * 2 ** 20, ' ')))).toContain('over 4 MiB');
  });

  test('with a value in another encoding is refused, not misread', () => {
    expect(faults(Buffer.from('group_by: größe', 'latin1'))[0]).toContain('Save the file as UTF-8');
  });

  test('whose aliases explode is refused', () => {
    const levels = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n}, `.repeat(9)}]`);
    expect(faults(['a0: &a0 x', ...levels].join('\n'))[0]).toContain('expand too far');
  });
});

describe('rules', () => {
  test('take their defaults from the top level, wherever that is set', () => {
    const { rules } = load(
      `
      window_size: 10
      group_by: [sensor]
      timestamp_field: t
      rules:
        - &first
          topic_regex: a
          group_by:
        - <<: *first
          topic_regex: b
          window_size: 1m
          group_by: []
          timestamp_field: ''`,
      { WINDOW_SIZE: '20', OPERATIONS: 'sum' },
    );
    expect(rules).toMatchObject([
      { name: 'rules[0]', windowSizeMs: 20_000, operations: ['sum'], groupBy: ['sensor'], timeField: { name: 't' } },
      { name: 'rules[1]', windowSizeMs: 60_000, windowStepMs: 60_000, groupBy: [], timeField: undefined },
    ]);
  });

  test.each([
    ['{window_size: 5}', /^rules\[0\] .*needs a topic_regex/],
    ['{topic_regex: a, shards: 2}', /^shards \(rules\[0\] in .*top level/],
    ['{topic_regex: a, window_size: x}', /^window_size = "x" \(rules\[0\] in .*, line 1\)/],
    ['{topic_regex: a, max_concurrency: 2}', /group_by of rules\[0\]/],
    ['{topic_regex: a, topic_rename_format: out}', /same output/],
    ['{topic_regex: "a$|b$", topic_rename_format: out}', /same output/],
    ['{topic_regex: "(?<rest>.*)", topic_rename_format: "x{rst}"}', /Did you mean \{rest\}\?/],
    ['{topic_regex: "(?<window_size>.*)", topic_rename_format: "x{window_size}"}', /Rename the group/],
    ['{topic_regex: a}, {topic_regex: a, window_size: 5}', /rules\[0\] and rules\[1\] would write to the same/],
  ])('%s is refused', (entries, advice) => {
    expect(faults(`rules: [${entries}]`)).toEqual([expect.stringMatching(advice)]);
  });

  test('may give one topic a constant name', () => {
    expect(load("rules: [{topic_regex: '^raw\\.wind$', topic_rename_format: wind}]").rules).toHaveLength(1);
  });

  test('report a fault that they all inherit once', () => {
    expect(faults('window_size: x\nrules: [{topic_regex: a}, {topic_regex: b}]')).toHaveLength(1);
  });
});

describe('the examples in config/', () => {
  const examples = join(__dirname, '../../../config');
  const example = (name: string, env = {}) => loadSettings({ env, configFile: join(examples, name) });
  const outputsOf = (name: string, topics: string[], env = {}) =>
    [...planTopics(topics, example(name, env).rules, []).values()].map(
      (plan) => plan.fault ?? plan.outputs.map((output) => output.outputTopic),
    );

  test('are all tested here', () => {
    expect(readdirSync(examples).sort()).toEqual(['defaults.yaml', 'iot-fleet.yaml', 'observatory.yaml']);
  });

  test('defaults.yaml changes nothing', () => {
    expect(withoutOrigins(example('defaults.yaml'))).toEqual(withoutOrigins(loadSettings({ env: {} })));
  });

  test('observatory.yaml gives each measurement its resolutions', () => {
    const topics = ['lsst.sal.MTMount.encoder', 'lsst.sal.ESS.temperature', 'lsst.sal.MTMount.logevent_heartbeat'];
    expect(outputsOf('observatory.yaml', topics)).toEqual([
      ['lsst.agg1s.MTMount.encoder', 'lsst.agg1m.MTMount.encoder', 'lsst.agg1h.MTMount.encoder'],
      ['lsst.agg1m.ESS.temperature', 'lsst.agg1h.ESS.temperature'],
    ]);
  });

  test('iot-fleet.yaml needs only its password', () => {
    const env = { KAFKA_SASL_PASSWORD: 'hunter2' };
    expect(outputsOf('iot-fleet.yaml', ['fleet.pump', 'fleet.network'], env)).toEqual([
      ['devices-5m.pump'],
      ['network-health'],
    ]);
  });
});
