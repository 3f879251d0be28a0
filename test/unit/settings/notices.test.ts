import { loadSettings } from '../../../src/settings/load';
import { faultsOf, scratchFolder } from '../../support/settings';

const folder = scratchFolder();
const load = (content: string, env = {}) => loadSettings({ env, configFile: folder.write(content) });

describe('the settings about trust', () => {
  test.each([
    ['SCHEMA_WAIT', ' 90 S', { schemaWaitMs: 90_000 }],
    ['UNKNOWN_SCHEMA_ACTION', 'Drop', { unknownSchemaAction: 'drop' }],
    ['MUTED_NOTICES', 'Small_Samples , unowned,', { mutedNotices: ['small_samples', 'unowned'] }],
    ['ROW_TIMESTAMP', 'WRITE_TIME', { rowTimestamp: 'write_time' }],
    ['MAX_PARTITION_DELAY', '5m', { maxPartitionDelayMs: 300_000 }],
    ['MAX_PARTITION_DELAY', 'None', { maxPartitionDelayMs: undefined }],
    ['IGNORE_KAFKA_TIMESTAMP', 'yes', { ignoresKafkaTimestamp: true }],
    ['IGNORE_KAFKA_TIMESTAMP', '0', { ignoresKafkaTimestamp: false }],
    [
      'OUTPUT_TOPIC_CONFIG',
      'retention.ms = -1, compression.type=zstd',
      { outputTopicConfig: { 'retention.ms': '-1', 'compression.type': 'zstd' } },
    ],
  ])('%s=%s', (variable, value, rule) => {
    expect(loadSettings({ env: { [variable]: value } }).rules).toMatchObject([rule]);
  });

  test.each([
    ['SCHEMA_WAIT', '1,5', 'decimals with a point'],
    ['SCHEMA_WAIT', '-1', 'from 0 to 366d'],
    ['UNKNOWN_SCHEMA_ACTION', 'skip', 'hold, drop'],
    ['MUTED_NOTICES', 'small_sample', 'Did you mean small_samples?'],
    ['MUTED_NOTICES', 'unowned, loud', '"loud"'],
    ['ROW_TIMESTAMP', 'end', 'window_end'],
    ['MAX_PARTITION_DELAY', 'never', 'none, or seconds'],
    ['IGNORE_KAFKA_TIMESTAMP', 'maybe', 'true or false'],
    ['OUTPUT_TOPIC_CONFIG', 'retention.ms=7d', 'whole number of milliseconds'],
    ['OUTPUT_TOPIC_CONFIG', 'retention.ms', 'name=value'],
    ['OUTPUT_TOPIC_CONFIG', 'cleanup.policy=compact', 'Compaction'],
    ['OUTPUT_TOPIC_CONFIG', 'cleanup.policy=delete,compact', 'Compaction'],
  ])('%s=%s is refused', (variable, value, cure) => {
    const faults = faultsOf({ env: { [variable]: value } });
    expect(faults).toEqual([expect.stringContaining(cure)]);
    expect(faults[0]).toContain(`variable ${variable}`);
  });

  test("a rule replaces or undoes the top level's", () => {
    const { rules } = load(`
      max_partition_delay: 1h
      muted_notices: [unowned]
      output_topic_config: {retention.ms: 31536000000}
      rules:
        - {topic_regex: a}
        - {topic_regex: b, max_partition_delay: none, muted_notices: [], output_topic_config: {segment.ms: 1000}}
        - {topic_regex: c, output_topic_config: {}}`);
    expect(rules.map((rule) => [rule.maxPartitionDelayMs, rule.mutedNotices, rule.outputTopicConfig])).toEqual([
      [3_600_000, ['unowned'], { 'retention.ms': '31536000000' }],
      [undefined, [], { 'segment.ms': '1000' }],
      [3_600_000, ['unowned'], {}],
    ]);
    expect(rules[0].inheritedSettings).toContain('max_partition_delay');
    expect(rules[1].inheritedSettings).toEqual([]);
  });
});

describe('a capital M', () => {
  test('stays minutes, and is ambiguous', () => {
    expect(loadSettings({ env: { WINDOW_SIZE: '1M' } }).rules).toMatchObject([
      { windowSizeMs: 60_000, ambiguities: [expect.stringMatching(/window_size = "1M".*Write 1m for minutes/)] },
    ]);
  });

  test.each(['1m', '500MS', '1H', '60'])('is not in %s', (size) => {
    expect(loadSettings({ env: { WINDOW_SIZE: size } }).rules[0].ambiguities).toEqual([]);
  });

  test('concerns only the rules that it applies to', () => {
    const { rules } = load('window_size: 3 M\nrules: [{topic_regex: a}, {topic_regex: b, window_size: 1h}]', {
      STATS_INTERVAL: '2M',
    });
    const keys = rules.map((rule) => rule.ambiguities?.map((message) => message.split(' ')[0]));
    expect(keys).toEqual([['window_size', 'stats_interval'], ['stats_interval']]);
  });
});

describe("the rules' fingerprint", () => {
  const fingerprint = (content: string, env = {}) => load(content, env).rulesFingerprint;
  const RULES = 'rules: [{topic_regex: a, window_size: 60}, {topic_regex: b}]';

  test('ignores order, spelling, defaults, muting and the settings of one worker', () => {
    const respelt =
      'muted_notices: [unowned]\nrules: [{topic_regex: b, window_size: 1}, {topic_regex: a, window_size: 1M}]';
    expect(fingerprint(respelt, { HTTP_PORT: '1' })).toBe(fingerprint(RULES));
  });

  test.each([{ OPERATIONS: 'sum' }, { TIMESTAMP_FIELD: 't' }, { OUTPUT_TOPIC_CONFIG: 'retention.ms=1' }])(
    'changes with %j',
    (env) => expect(fingerprint(RULES, env)).not.toBe(fingerprint(RULES)),
  );

  test('is the same in every release, since they may share a group', () => {
    expect(fingerprint(RULES)).toBe('dc140eb0961a');
  });
});
