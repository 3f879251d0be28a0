import { planTopics } from '../../../src/plan/topic-plans';
import type { TopicForecast } from '../../../src/plan/forecast';
import { configText } from '../../../src/plan/suggest/config-text';
import { cured } from '../../../src/plan/suggest/cures';
import type { Proposal } from '../../../src/plan/suggest/lines';
import { mergeProposals } from '../../../src/plan/suggest/merge';
import { TopicRegexes } from '../../../src/plan/suggest/topic-regex';
import { explained, flowText } from '../../../src/plan/suggest/yaml-text';
import { loadSettings } from '../../../src/settings/load';
import { surroundingsOf } from '../../../src/settings/surroundings';
import { topicRegex } from '../../../src/settings/value-formats/python-regex';
import { parseYaml } from '../../../src/settings/yaml-document';
import fc from 'fast-check';
import { type Make, proposalOf, START_MS, valuesOf } from './messages';

const SEED = { seed: 20_260_320 };
const plain = proposalOf((_, random) => ({ x: random() }));

/** The file for these topics, and what a worker with the same variables makes of it. */
function fileOf(proposals: Record<string, Proposal>, env: Record<string, string> = {}) {
  const topics = Object.keys(proposals);
  const merged = mergeProposals(new Map(Object.entries(proposals)));
  const regexes = new TopicRegexes(topics);
  const leftOut = new Map([['other', 'it said "\nrules: []"']]);
  const text = configText({ ...merged, leftOut }, surroundingsOf(loadSettings({ env })), (own) => regexes.of(own));
  const plans = planTopics(topics, loadSettings({ env, configText: text }).rules, []);
  expect([...plans.values()].map(({ outputs }) => outputs.length)).toEqual(topics.map(() => 1));
  return { ...merged, text, specOf: (topic: string) => plans.get(topic)!.outputs[0] };
}

test('any text stays one value, and any reason a comment', () => {
  const text = fc.oneof(
    fc.fullUnicodeString(),
    fc.stringOf(fc.constantFrom(...'\n\r#:\'"\\ *&{[,-~\u0085\u2028\u00a0a1')),
    fc.constantFrom('null', '~'),
  );
  fc.assert(
    fc.property(text, text, (value, why) => {
      const { root } = parseYaml(explained('', `key: ${flowText([value])}`, why.repeat(9)).join('\n'));
      expect(root).toEqual(new Map([['key', [value]]]));
    }),
    SEED,
  );
});

describe('topic_regex', () => {
  test('fits just the topics of its rule', () => {
    const name = fc.stringOf(fc.constantFrom(...'ab12.-_'), { minLength: 1, maxLength: 4 });
    fc.assert(
      fc.property(fc.uniqueArray(name, { minLength: 1, maxLength: 60, size: 'max' }), fc.nat(), (all, cut) => {
        const own = all.slice(0, 1 + (cut % all.length));
        const regex = topicRegex.parse(new TopicRegexes(all).of(own));
        expect(all.filter((topic) => regex.test(topic))).toEqual(own);
      }),
      SEED,
    );
  });

  test('is short for numbered topics', () => {
    const all = ['m1.t-1', 'm1.t-2', 'm1.t-30', 'm1.wind'];
    expect(new TopicRegexes(all).of(all)).toBe('^m1\\.(?:t-\\d+|wind)$');
  });
});

describe('rules', () => {
  const meter =
    (kwh: (n: number, random: () => number) => number, sentinel = 230): Make =>
    (n, random) => ({
      kwh: kwh(n, random),
      volts: n % 50 ? 230 + random() : sentinel,
    });

  test('pool the evidence of topics with the same fields, unless it conflicts', () => {
    const { rules, specOf } = fileOf({
      busy: proposalOf(meter((n) => n)),
      idle: proposalOf(
        meter(() => 5, -9999),
        { record: (n) => ({ stampMs: START_MS + 5000 * n }) },
      ),
      interval: proposalOf(meter((_, random) => random())),
    });
    expect(rules.map(({ topics }) => topics)).toEqual([['busy', 'idle'], ['interval']]);
    expect(specOf('busy')).toMatchObject({
      windowSizeMs: 300_000,
      signals: {
        fields: [
          { match: ['kwh'], kind: 'counter' },
          { match: ['volts'], missingValues: ['-9999'] },
        ],
      },
    });
    expect(specOf('interval').signals).toBeUndefined();
  });

  test('leave the fields in which many topics differ to overrides', () => {
    const counting = (name: string) => proposalOf((n) => ({ [`${name}_total`]: n }));
    const { rules, overrides, specOf } = fileOf({ a: counting('a'), b: counting('b'), c: counting('c'), d: plain });
    expect([rules.length, overrides.length]).toEqual([1, 3]);
    expect(specOf('b').signals?.fields).toMatchObject([{ match: ['b_total'], kind: 'counter' }]);
    expect(specOf('d').signals).toBeUndefined();
  });

  test('take a line in doubt once its # is removed', () => {
    const { text } = fileOf({ a: proposalOf((n) => ({ x: n / 10 })) });
    const [rule] = loadSettings({ env: {}, configText: text.replace('# - {', '- {') }).rules;
    expect(rule.signals?.fields?.[0]).toMatchObject({ match: ['x'], kind: 'counter' });
  });
});

describe("the user's settings", () => {
  test('are kept, but for secrets', () => {
    const { text } = fileOf(
      { a: plain },
      {
        KAFKA_BROKER_URL: 'a:1,b:2',
        SCHEMA_REGISTRY_URL: 'https://SECRET1:SECRET2@registry',
        KAFKA_SECURITY_PROTOCOL: 'SASL_SSL',
        KAFKA_SASL_MECHANISM: 'PLAIN',
        KAFKA_SASL_USERNAME: 'SECRET3',
        KAFKA_SASL_PASSWORD: 'SECRET4',
        OUTPUT_TOPIC_CONFIG: 'retention.ms=5',
        WINDOW_SIZE: '7m',
      },
    );
    expect(text).not.toContain('SECRET');
    expect(text).toContain('KAFKA_SASL_PASSWORD');
    expect(
      loadSettings({ env: { KAFKA_SASL_USERNAME: 'u', KAFKA_SASL_PASSWORD: 'p' }, configText: text }),
    ).toMatchObject({
      kafka: { brokers: ['a:1', 'b:2'], sasl: { mechanism: 'PLAIN' } },
      sourceRegistry: { url: 'https://registry' },
      rules: [{ windowSizeMs: 420_000, outputTopicConfig: { 'retention.ms': '5' } }],
    });
  });

  test('are undone where they describe messages', () => {
    const env = { GROUP_BY: 'host', TIMESTAMP_FIELD: 'ts', WHERE: '{a: b}', FIELDS: '[{match: y}]', EXPLODE: 'list' };
    expect(fileOf({ a: plain }, env).specOf('a')).toMatchObject({
      groupBy: [],
      timeField: undefined,
      signals: undefined,
      explode: undefined,
    });
  });

  test('still name the outputs, and without a registry those are JSON', () => {
    const env = { TOPIC_REGEX: 'raw\\.(?P<rest>.+)', TOPIC_RENAME_FORMAT: 'agg.{rest}', SCHEMA_REGISTRY_URL: 'none' };
    expect(fileOf({ 'raw.a': plain }, env).specOf('raw.a')).toMatchObject({ outputTopic: 'agg.a', format: 'JSON' });
  });
});

describe('a notice', () => {
  const answer = (code: string, message = 'Why.', given = '') =>
    cured(plain, { notices: [{ code, message }] } as unknown as TopicForecast, (key) => key === given);

  test('is cured where a setting does that', () => {
    expect(answer('small_samples').windowSize.ms).toBe(300_000);
    expect(answer('many_dropped', 'window_expires: 40s would have kept them.').windowExpires.ms).toBe(60_000);
    expect(valuesOf(answer('rows_expire'), 'row_timestamp')).toEqual(['write_time']);
  });

  test('is otherwise muted, with its message', () => {
    expect(valuesOf(answer('small_samples', 'Why.', 'window_size'), 'muted_notices')).toEqual(['small_samples']);
    expect(valuesOf(answer('many_dropped', 'window_expires: 90d would have'), 'muted_notices')).toEqual([
      'many_dropped',
    ]);
    expect(fileOf({ a: answer('time_held_back') }).text).toMatch(
      /muted_notices: \[time_held_back\].*CHECK THIS.*Why\./,
    );
  });
});
