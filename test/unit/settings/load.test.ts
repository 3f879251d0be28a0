import fc from 'fast-check';
import { loadSettings, SettingsError } from '../../../src/settings/load';
import { KEYS, variableOf } from '../../../src/settings/schema';
import { faultsOf, scratchFolder, withoutOrigins } from '../../support/settings';

const folder = scratchFolder();
const ruleFrom = (env: Record<string, string>) => loadSettings({ env }).rules[0];

describe('defaults', () => {
  test("are kafka-aggregator's", () => {
    const settings = loadSettings({ env: {} });
    expect(settings).toMatchObject({
      kafka: { brokers: ['localhost:9092'], tls: undefined, sasl: undefined, properties: {} },
      sourceRegistry: { url: 'http://localhost:8081' },
      internalRegistry: { url: 'http://localhost:8081' },
      groupId: 'kafkaaggregator',
      shards: 16,
      processingGuarantee: 'exactly_once',
      reader: 'auto',
      writer: 'auto',
      discoveryIntervalMs: 10_000,
      commitIntervalMs: 200,
      sessionTimeoutMs: 10_000,
      maxBufferBytes: 512 * 2 ** 20,
      httpHost: '127.0.0.1',
      httpPort: 8080,
      logLevel: 'info',
      statsIntervalMs: 60_000,
      logEmptyStats: true,
      example: { topicPrefix: 'example', topicCount: 10, fieldCount: 10, frequencyHz: 10, maxMessages: 10 },
      notices: [],
      secrets: [],
    });
    expect(settings.rules).toMatchObject([
      {
        name: undefined,
        topicRenameFormat: '{source_topic_name}-aggregated',
        topicPartitions: 4,
        startFrom: 'earliest',
        windowSizeMs: 1000,
        windowStepMs: 1000,
        windowExpiresMs: 1000,
        idleTimeoutMs: 5000,
        maxFutureSkewMs: 3_600_000,
        maxPartitionDelayMs: undefined,
        ignoresKafkaTimestamp: false,
        outputTopicConfig: {},
        rowTimestamp: 'window_start',
        schemaWaitMs: 60_000,
        unknownSchemaAction: 'hold',
        mutedNotices: [],
        timeField: undefined,
        operations: ['min', 'q1', 'mean', 'median', 'stdev', 'q3', 'max'],
        quantileMethod: 'exclusive',
        minSampleSize: 2,
        minSampleAction: 'first',
        maxGroups: 100_000,
        excludedFieldNames: ['time', 'window_size', 'count'],
      },
    ]);
  });

  test('stand in for every empty variable but excluded_field_names', () => {
    const env = Object.fromEntries(KEYS.map((key) => [variableOf(key), ' ']));
    const expected = withoutOrigins(loadSettings({ env: {} }));
    expect(withoutOrigins(loadSettings({ env }))).toEqual({
      ...expected,
      rulesFingerprint: expect.any(String),
      rules: [{ ...expected.rules[0], excludedFieldNames: [] }],
    });
  });
});

test('a flag beats a variable, which beats the file', () => {
  const CONFIG_FILE = folder.write('window_size: 2\nwindow_expires: 2\nidle_timeout: 2\nmax_groups: 2');
  const env = { CONFIG_FILE, WINDOW_SIZE: '3', WINDOW_EXPIRES: '3', MAX_GROUPS: '' };
  expect(loadSettings({ env, flags: { 'window-size': '4' } }).rules[0]).toMatchObject({
    windowSizeMs: 4000,
    windowExpiresMs: 3000,
    idleTimeoutMs: 2000,
    maxGroups: 2,
  });
  expect(loadSettings({ env, configFile: folder.write('idle_timeout: 7') }).rules[0].idleTimeoutMs).toBe(7000);
});

describe('values', () => {
  test.each([
    ['0.1', 100],
    ['1.001', 1001],
    ['.5', 500],
    ['100ms', 100],
    [' 5 M ', 300_000],
    ['1.5h', 5_400_000],
    ['1d', 86_400_000],
    ['1e+03', 1_000_000],
    ['1e-3', 1],
  ])('the duration %j is %d ms', (WINDOW_SIZE, ms) => {
    expect(ruleFrom({ WINDOW_SIZE }).windowSizeMs).toBe(ms);
  });

  test('any whole number of milliseconds survives being written as seconds', () => {
    const property = fc.property(fc.integer({ min: 1, max: 2 ** 31 - 1 }), (ms) => {
      expect(ruleFrom({ WINDOW_SIZE: String(ms / 1000) }).windowSizeMs).toBe(ms);
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });

  test('keywords, lists and numbers are read in any usual spelling', () => {
    const settings = loadSettings({
      env: {
        OPERATIONS: ' MEAN ,p99_9,, Count',
        GROUP_BY: 'Sensor, $KEY',
        MAX_GROUPS: '1e+06',
        PROCESSING_GUARANTEE: 'At-Least-Once',
        LOG_EMPTY_STATS: 'No',
        MAX_MESSAGES: '-1',
        TIMESTAMP_FIELD: 'None',
        KAFKA_BROKER_URL: 'kafka://a:1;kafka://b/, [::1]:3',
        SCHEMA_REGISTRY_URL: 'HTTP://registry:8081/api/',
      },
    });
    expect(settings).toMatchObject({
      processingGuarantee: 'at_least_once',
      logEmptyStats: false,
      example: { maxMessages: -1 },
      kafka: { brokers: ['a:1', 'b:9092', '[::1]:3'] },
      sourceRegistry: { url: 'http://registry:8081/api' },
      rules: [
        { operations: ['mean', 'p99_9', 'count'], groupBy: ['Sensor', '$key'], maxGroups: 1e6, timeField: undefined },
      ],
    });
  });

  test.each([
    ['WARNING', 'warn'],
    ['Crit', 'fatal'],
    ['critical', 'fatal'],
    ['DEBUG', 'debug'],
  ])("Faust's level %s is %s", (LOG_LEVEL, level) => {
    expect(loadSettings({ env: { LOG_LEVEL } }).logLevel).toBe(level);
  });
});

describe('faults', () => {
  test.each([
    ['WINDOW_SIZE', '1,5', 'with a point'],
    ['WINDOW_SIZE', '0', 'from 1ms'],
    ['WINDOW_SIZE', '-1', 'from 1ms'],
    ['WINDOW_SIZE', '1h30m', 'Allowed'],
    ['WINDOW_SIZE', '0.0005', 'whole number of milliseconds'],
    ['WINDOW_SIZE', 'Infinity', 'Allowed'],
    ['WINDOW_STEP', '0.3', 'must divide window_size, which is 1s'],
    ['WINDOW_STEP', '2', 'must divide'],
    ['MIN_SAMPLE_SIZE', '2.5', 'whole number'],
    ['MIN_SAMPLE_SIZE', '0x10', 'whole number'],
    ['MAX_BUFFER_MB', '1G', 'a number'],
    ['SESSION_TIMEOUT', '45000', 'to 30m'],
    ['HTTP_PORT', '65536', 'to 65535'],
    ['HTTP_PORT', 'tcp://10.0.0.1:80', 'enableServiceLinks: false'],
    ['HTTP_HOST', 'localhost:80', 'without a port'],
    ['LOG_EMPTY_STATS', 'maybe', 'true or false'],
    ['START_FROM', 'earlest', 'Did you mean earliest?'],
    [
      'OPERATIONS',
      'mean,avg,p99.9',
      '"avg" is no operation. Did you mean mean? "p99.9" is no operation. Did you mean p99_9?',
    ],
    ['OPERATIONS', 'min,MIN', 'repeats min'],
    ['OPERATIONS', ',', 'no operation'],
    ['GROUP_BY', '$keys', 'Did you mean $key?'],
    ['EXCLUDED_FIELD_NAMES', '["a", "b"]', 'no brackets or quotes'],
    ['EXCLUDED_TOPICS', '^test.*$', 'No topic can be called'],
    ['MAX_CONCURRENCY', '2', '$key or $partition'],
    ['GROUP_ID', 'my group', 'letters, digits'],
    ['DEAD_LETTER_TOPIC', 'kafkaaggregator-checkpoints', 'checkpoints'],
    ['DEAD_LETTER_TOPIC', '__consumer_offsets', 'kept for Kafka'],
    ['KAFKA_BROKER_URL', 'http://kafka:9092', "doesn't speak http"],
    ['KAFKA_BROKER_URL', 'kafka:99999', 'host:port'],
    ['KAFKA_BROKER_URL', 'SASL_SSL://kafka:9093', 'Set that to SASL_SSL'],
    ['SCHEMA_REGISTRY_URL', 'localhost:8081', 'http://'],
    ['SCHEMA_REGISTRY_URL', 'http://a,http://b', 'one http://'],
    ['TOPIC_RENAME_FORMAT', 'out', 'same output'],
    ['TOPIC_RENAME_FORMAT', 'out-{window_size}', 'same output'],
    ['TOPIC_RENAME_FORMAT', '{source_topic_name}', 'source itself'],
    ['TOPIC_RENAME_FORMAT', '{source_topic_nme}-x', 'Did you mean {source_topic_name}?'],
    ['TOPIC_RENAME_FORMAT', '{source_topic_name-x', 'braces'],
    ['TOPIC_RENAME_FORMAT', '{source_topic_name}/x', 'hold "/"'],
  ])('%s=%s is refused with its value and origin', (variable, value, advice) => {
    const faults = faultsOf({ env: { [variable]: value } });
    expect(faults).toEqual([expect.stringContaining(`= "${value}" (variable ${variable}): `)]);
    expect(faults[0]).toContain(advice);
  });

  test('a window may have 10,000 steps and no more', () => {
    expect(ruleFrom({ WINDOW_SIZE: '10', WINDOW_STEP: '1ms' }).windowStepMs).toBe(1);
    expect(faultsOf({ env: { WINDOW_SIZE: '10.001', WINDOW_STEP: '1ms' } })[0]).toContain('At most 10000 steps');
  });

  test('those of all sources come in one message, without their consequences', () => {
    const configFile = folder.write('window_step: 7\nshards: many\nwindw_expires: 1\n', 'site.yaml');
    const flags = { 'max-grups': '1', 'min-sample-size': 'two' };
    expect(faultsOf({ env: { WINDOW_SIZE: 'x', RULES: '[]' }, flags, configFile })).toEqual([
      `windw_expires (${configFile}, line 3): There is no such setting. Did you mean window_expires?`,
      expect.stringMatching(/^rules \(variable RULES\): .* only in a file/),
      '--max-grups: There is no such flag. Did you mean --max-groups?',
      expect.stringContaining('window_size = "x" (variable WINDOW_SIZE)'),
      expect.stringContaining('min_sample_size = "two" (flag --min-sample-size)'),
      expect.stringContaining(`shards = "many" (${configFile}, line 2)`),
    ]);
  });

  test('any text in any setting is accepted or refused, and never crashes the loader', () => {
    const keys = KEYS.filter((key) => !key.endsWith('_file'));
    const text = fc.oneof(
      fc.string(),
      fc.fullUnicodeString(),
      fc.stringOf(fc.constantFrom(...'([{}])\\?P<>a1,.:/@=e-')),
    );
    const property = fc.property(fc.constantFrom(...keys), text, (key, value) => {
      try {
        expect(loadSettings({ env: { [variableOf(key)]: value } }).rules).toHaveLength(1);
      } catch (error) {
        expect(error).toBeInstanceOf(SettingsError);
      }
    });
    fc.assert(property, { seed: 2, numRuns: 500 });
  });
});

describe('notices', () => {
  test('one line names the settings that are ignored', () => {
    const { notices } = loadSettings({ env: { STORE: 'rocksdb://', AGENTS_OUTPUT_DIR: 'agents' } });
    expect(notices).toEqual([expect.stringContaining('ignored: store, agents_output_dir.')]);
  });

  test('a variable that resembles a setting is pointed out, and others are not', () => {
    const env = {
      WINDOW_SIZ: '5',
      BROKER: 'b:1',
      KAFKA_SASL_PASWORD: 'hunter2',
      PATH: '/bin',
      HTTP_PROXY: 'x',
      SHELL: 'sh',
    };
    expect(loadSettings({ env }).notices).toEqual([
      expect.stringMatching(/WINDOW_SIZ is no setting.* WINDOW_SIZE\?$/),
      expect.stringMatching(/BROKER is no setting.* KAFKA_BROKER_URL\?$/),
      expect.stringMatching(/KAFKA_SASL_PASWORD is no setting.* KAFKA_SASL_PASSWORD\?$/),
    ]);
  });
});
