import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { CHART_KEYS } from '../../../src/settings/chart-values';
import { loadSettings } from '../../../src/settings/load';
import { definitionOf, KEYS } from '../../../src/settings/schema';
import { CHART, Release } from '../../support/chart';
import { faultsOf, parses, scratchFolder } from '../../support/settings';

const folder = scratchFolder();
const EXAMPLES = join(__dirname, '../../../config');
const withFile = (content: string | Buffer, values = {}) =>
  new Release(values, ['--set-file', `config=${folder.write(content)}`]);
const textOf = (release: Release) => release.find('ConfigMap').data['config.yaml'];
const podSettingsOf = (release: Release, secrets = {}) => loadSettings({ env: release.mount(folder.path, secrets) });

function refusalOf(render: () => unknown): string {
  try {
    render();
    return '';
  } catch (error) {
    return (error as Error).message;
  }
}

describe('a config file', () => {
  test.each(readdirSync(EXAMPLES))('such as %s reaches the worker as it is', (name) => {
    const text = readFileSync(join(EXAMPLES, name), 'utf8');
    const hasLogin = text.includes('SASL');
    const release = withFile(
      text,
      hasLogin ? { secrets: { kafka_sasl_password: { name: 'login', key: 'word' } } } : {},
    );
    expect(textOf(release)).toBe(text);
    const local = loadSettings({ env: hasLogin ? { KAFKA_SASL_PASSWORD: 'a' } : {}, configFile: join(EXAMPLES, name) });
    const { rulesFingerprint, kafka, groupId, maxBufferBytes } = local;
    expect(podSettingsOf(release, { login: { word: 'a' } })).toMatchObject({
      rulesFingerprint,
      kafka,
      groupId,
      maxBufferBytes,
    });
  });

  test.each([
    ['a BOM and CRLF', '\ufeffWindow-Size: 1M\r\noperations: MIN, p99_9\r\n'],
    ['pasted spaces', 'rules:\n\u00a0\u00a0- topic_regex:\u00a0a\n'],
    ['indentation and a document marker', '---\n  window_size: "007"\n  group_by: [no, y]'],
    ['JSON', '{"overrides": [{"topic_regex": "a", "fields": [{"match": "{{ .Values }}", "kind": "Counter"}]}]}'],
    [
      'infinity and anchors',
      'rules:\n- &a {topic_regex: a, fields: [{match: x, valid_range: [-.inf, .inf]}]}\n- {<<: *a, topic_regex: b}\n',
    ],
    ['empty values', 'window_size: 2\nshards:\ngroup_by: []\noperations: [min, ~]\nrules:\n'],
  ])('is taken with %s', (_, text) => {
    const { rulesFingerprint } = loadSettings({ env: {}, configText: text.replace('\ufeff', '').replaceAll('\r', '') });
    expect(podSettingsOf(withFile(text)).rulesFingerprint).toBe(rulesFingerprint);
  });

  test('gives the example its broker too', () => {
    const release = withFile('broker: main:1', { example: { enabled: true } });
    const env = release.mount(folder.path, {}, release.find('Deployment', 'example').spec.template);
    expect(loadSettings({ env }).kafka.brokers).toEqual(['main:1']);
  });

  test('sizes the pod and places its port, unless env overrides it', () => {
    const text = 'MAX_BUFFER_MB: 4096\nhttp-port: 9100\nhttp_host: 127.0.0.1';
    const release = withFile(text);
    expect(release.worker).toMatchObject({
      ports: [{ containerPort: 9100 }],
      resources: { requests: { memory: '4352Mi' } },
    });
    expect(podSettingsOf(release)).toMatchObject({ httpHost: '0.0.0.0', httpPort: 9100 });
    expect(withFile(text, { env: { http_port: 9200 } }).worker).toMatchObject({ ports: [{ containerPort: 9200 }] });
  });
});

describe('the pods', () => {
  const FILE = 'group_id: a\nwindow_size: 1\nrules: [{topic_regex: a}]\n';

  test('stay for a change of rules alone', () => {
    const changed =
      '# New\nGroupId: a\nwindow_size: 2\nrules: [{topic_regex: b}]\noverrides: [{topic_regex: b, max_groups: 2}]';
    expect(withFile(changed).workerPod).toEqual(withFile(FILE).workerPod);
    const withOverrides = new Release({
      rules: [{ topic_regex: 'b' }],
      overrides: [{ topic_regex: 'b', max_groups: 2 }],
    });
    expect(withOverrides.workerPod).toEqual(new Release({ rules: [{ topic_regex: 'a' }] }).workerPod);
    expect(podSettingsOf(withOverrides).rules[0].overriding?.overrides).toHaveLength(1);
  });

  test.each([FILE.replace('group_id: a', 'group_id: b'), `${FILE}log_level: debug`, '# Nothing\nrules: []'])(
    'roll for %j',
    (text) => {
      expect(withFile(text).workerPod).not.toEqual(withFile(FILE).workerPod);
    },
  );
});

describe('the chart refuses', () => {
  test('two outputs under one name', () => {
    const rules = 'rules: [{topic_regex: a, window_size: 10}, {topic_regex: a, window_size: 60}]';
    const format = "topic_rename_format: '{source_topic_name}-{window_size}'";
    expect(refusalOf(() => withFile(rules))).toContain(
      'rules[1]: It would write to the same topics as config: rules[0]',
    );
    expect(refusalOf(() => withFile(`window_size: [60, 1m]\n${format}`))).toContain('another of its sizes');
    expect(() => withFile(`${rules}\n${format}`)).not.toThrow();
  });

  test('all the faults of a file at once, and shows no secret', () => {
    const refusal = refusalOf(() =>
      withFile(`
        operations: [min, avg]
        windw_size: 5
        window_expires: 5 minutes
        registry_url: me:hunter2@registry
        idle_timeout: [1, 2]
        rules:
          - {topic_regex: '*.wind', shards: 2, topic_rename_format: {rest}}
          - {window_size: [10, 0.0001]}
        overrides:
          - {topic_regex: a, fields: [{match: x, kind: angle, operations: [sum], wraps_at: 5, scael: 2}, {kind: countr}]}`),
    );
    for (const fault of [
      'config: operations: "avg" is wrong. Allowed: for the kind gauge, a list of',
      'config: windw_size: There is no such setting.',
      'config: window_expires: "5 minutes" is wrong.',
      'config: registry_url: Its value is wrong.',
      'config: idle_timeout: It takes one value',
      'config: rules[0].topic_regex: "*.wind" is wrong.',
      'config: rules[0].shards: It applies to the whole worker',
      "config: rules[0].topic_rename_format: It can't hold nested values.",
      'config: rules[1].window_size: "0.0001" is wrong.',
      'config: rules[1]: It needs a topic_regex.',
      'config: overrides[0].fields[0].operations: "sum" is wrong.',
      'config: overrides[0].fields[0].wraps_at: It has no meaning for kind angle.',
      'config: overrides[0].fields[0].scael: There is no such key.',
      'config: overrides[0].fields[1]: It needs a match.',
      'config: overrides[0].fields[1].kind: "countr" is wrong.',
    ]) {
      expect(refusal).toContain(fault);
    }
    expect(refusal).not.toContain('hunter2');
  });

  test.each([
    [{ env: { operations: ['avg'] } }, 'env.operations: "avg" is wrong'],
    [{ rules: [{ topic_regex: 'a', operations: ['avg'] }] }, 'rules[0].operations: "avg" is wrong'],
    [{ env: { window_size: '1,5' } }, 'would write to one topic'],
    [
      { env: { window_step: 7 }, rules: [{ topic_regex: 'a', window_size: '1m' }] },
      'rules[0]: window_step 7 must divide',
    ],
    [
      { config: 'topic_rename_format: "{rest}"\nmax_concurrency: 2' },
      /\{rest\} .* is no placeholder.*\n.*must hold \$key/,
    ],
    [{ config: 'window_size: 1\nrules: [a' }, 'not valid YAML or JSON, near its line 2'],
    [{ config: 'window_size: 1\nwindow_size: 2' }, 'given twice'],
    [{ config: 'window_size:1' }, 'must hold settings as key: value'],
    [{ config: 'w\0i\0' }, 'only UTF-8'],
    [{ config: 'site.yaml' }, 'Use --set-file config=site.yaml'],
    [{ config: 'env: {window_size: 2}' }, 'Pass that file with --values'],
    [{ config: 'window_size: 2', rules: [{ topic_regex: 'a' }] }, 'not both'],
    [{ config: 'shards: 2', autoscaling: { enabled: true } }, 'only 2 workers'],
  ])('%j', (values, message) => expect(() => new Release(values)).toThrow(message));

  test('nothing across settings while one of them is hidden from it', () => {
    const extraEnv = [{ name: 'GROUP_BY', value: '$key' }];
    expect(podSettingsOf(new Release({ env: { max_concurrency: 2 }, extraEnv })).rules[0].maxConcurrency).toBe(2);
  });

  test.each([
    ...['1', '0', '-1', '+.5', '1e3', '1.001', '0.0005', '100 MS', '2w', '400d', '12mo', '13mo', '-2h', 'ten'],
    ...['None', 'Yes', 'SASL-ssl', 'fill live', 'warning', 'Asia/Kolkata', 'HTTPS://a:b@c/d', 'Small_Samples'],
  ])('%j for no setting that takes it, and for every number that does not', (text) => {
    const refusal = refusalOf(
      () =>
        new Release({
          env: Object.fromEntries(
            KEYS.filter((key) => !/^(http_port|max_buffer_mb)$/.test(key)).map((key) => [key, text]),
          ),
        }),
    );
    const isRefused = (key: string) => refusal.includes(`env.${key}: `);
    expect(KEYS.filter((key) => isRefused(key) && parses(key, text))).toEqual([]);
    const numbers = KEYS.filter(
      (key) => definitionOf(key).format.outline?.number && !/^(http_port|max_buffer_mb)$/.test(key),
    );
    expect(numbers.filter((key) => !isRefused(key) && !parses(key, text))).toEqual([]);
  });
});

describe("the command line, given the chart's values,", () => {
  const load = (values: object) => loadSettings({ env: {}, configFile: folder.write(stringify(values)) });

  test.each([
    {
      replicaCount: 2,
      env: { window_size: [1, 5], topic_rename_format: '{source_topic_name}-{window_size}s' },
      overrides: [{ topic_regex: 'e', max_groups: 2 }],
    },
    { env: { group_id: 'a', rules: [{ topic_regex: 'a' }] }, rules: [] },
    { config: 'window_size: 2\nmax_groups: 3\nrules: [{topic_regex: a}]', env: { max_groups: 4 } },
  ])("has the pods' rules for %j", (values) => {
    const { rulesFingerprint, groupId, rules } = podSettingsOf(new Release(values));
    expect(load(values)).toMatchObject({ rulesFingerprint, groupId, notices: [] });
    expect(rules[0].ambiguities).toEqual([]);
  });

  test('knows every value', () => {
    const schema = JSON.parse(readFileSync(join(CHART, 'values.schema.json'), 'utf8')) as { properties: object };
    expect([...CHART_KEYS, 'rules', 'overrides'].sort()).toEqual(Object.keys(schema.properties).sort());
    expect(loadSettings({ env: {}, configFile: join(CHART, 'values.yaml') }).notices).toEqual([]);
  });

  test('says what only a pod can get', () => {
    const { notices } = load({ strimzi: { cluster: 'main' }, secrets: { kafka_ssl_ca: { name: 'a', key: 'b' } } });
    expect(notices).toEqual([
      expect.stringMatching(/secrets\.kafka_ssl_ca, strimzi .*give these as variables or flags/),
    ]);
  });

  test.each([
    ['env:\n  operations: [avg]', /operations = \[avg\] \(.*line 2\)/],
    ['env:\n  rules:\n    - {topic_regex: a, shards: 1}', /shards \(rules\[0\] in .*line 3\)/],
    ['image: {}\nrule: []', /no such value\. Did you mean rules\?/],
    ['replicaCount: 2\nwindow_size: 1', /replicaCount .*value of the Helm chart/],
  ])('explains %j', (text, fault) => {
    expect(faultsOf({ env: {}, configFile: folder.write(text) })).toEqual([expect.stringMatching(fault)]);
  });
});
