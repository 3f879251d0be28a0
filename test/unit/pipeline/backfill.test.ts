import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { systemClock as clock } from '../../../src/adapters/system-clock';
import { Fault } from '../../../src/core/fault';
import { emptyLedger } from '../../../src/core/ledger';
import { whyNoRows } from '../../../src/services/backfill/backfill-outcome';
import { changesSince, decodeSettings } from '../../../src/services/backfill/backfill-settings';
import { beginBackfill } from '../../../src/services/backfill/backfill-state';
import { BackfillWaits } from '../../../src/services/backfill/backfill-waits';
import type { CheckpointFeed } from '../../../src/storage/checkpoints/checkpoint-feed';
import { CheckpointTable } from '../../../src/storage/checkpoints/checkpoint-table';
import type { OpenWriter } from '../../../src/ports/writer';
import { planTopics } from '../../../src/plan/topic-plans';
import { loadSettings } from '../../../src/settings/load';

const fixture = (name: string) => readFileSync(join(__dirname, '../../fixtures/checkpoints', name));

function planOf(env: Record<string, string> = {}) {
  const { rules } = loadSettings({ env: { TOPIC_REGEX: 'wind', OPERATIONS: 'mean,max', ...env }, flags: {} });
  return [...planTopics(['wind'], rules, []).values()][0];
}

test('stored settings of version 1 are compared by name, and limits are no change', () => {
  const stored = decodeSettings(fixture('backfill-settings-1.json'));
  const changesWith = (env: Record<string, string>) => stored && changesSince(stored, planOf(env));
  expect(changesWith({ MAX_GROUPS: '7', SCHEMA_WAIT: '5' })).toEqual([]);
  expect(changesWith({ OPERATIONS: 'sum', TIMESTAMP_FIELD: 't' })).toEqual([
    'timestamp_field was not set',
    'operations was ["max","mean"]',
  ]);
  expect(decodeSettings(Buffer.from('{"version":2,"outputs":{}}'))).toBeUndefined();
});

describe('a job that has run before', () => {
  // The fixture's windows are closed up to the twelfth second.
  const [COMPLETE, UNFINISHED] = [12_000, 60_000].map((ms) => ({ fromMs: 18e11, toMs: 18e11 + ms }));
  const SUMS = { OPERATIONS: 'sum' };
  let table: CheckpointTable;
  const run = () => table.put('job:wind/0', fixture('version-1.json'));
  beforeEach(() => void (table = new CheckpointTable({ topic: 'c', shardCount: 16, keyPrefix: 'job:' })));

  function begin(range: typeof COMPLETE, env = {}, isAgain = false) {
    const feed = { table, catchUp: async () => undefined, catchUpFully: async () => undefined };
    const openWriter: OpenWriter = async () => ({
      commit: async (...lists) => {
        for (const { key, value } of lists.flat()) table.put(String(key), value);
        return { kind: 'committed' };
      },
      close: async () => undefined,
    });
    return beginBackfill({ plans: [planOf(env)], range }, isAgain, feed as unknown as CheckpointFeed, {
      clock,
      openWriter,
    });
  }

  test('takes other settings without a word while it has done nothing', async () => {
    await begin(COMPLETE);
    expect(await begin(COMPLETE, SUMS)).toMatchObject({ wasComplete: false, warnings: [] });
    run();
    expect(await begin(COMPLETE, SUMS)).toMatchObject({ wasComplete: true, warnings: [] });
    await expect(begin(COMPLETE)).rejects.toThrow(/wind \(operations was \["sum"\]\).*--again/);
  });

  test('goes on under other settings while it is unfinished, and warns of the mixture', async () => {
    await begin(UNFINISHED);
    run();
    expect((await begin(UNFINISHED, SUMS)).warnings).toEqual([
      expect.stringMatching(/^Begun with other.*wind.*--again/),
    ]);
    expect(table.checkpointOf('wind', 0)).toBeDefined();
  });

  test.each([COMPLETE, UNFINISHED])(
    'under the first release is kept, and never claims to know its settings',
    async (range) => {
      run();
      for (const env of [{}, SUMS]) {
        const warnings = [expect.stringMatching(/not known.*wind.*--again/)];
        expect(await begin(range, env)).toMatchObject({ wasComplete: range === COMPLETE, warnings });
      }
      expect(table.checkpointOf('wind', 0)).toBeDefined();
    },
  );

  test('is forgotten by --again, unless it is an unfinished --again with the same settings', async () => {
    const isKept = async (range: typeof COMPLETE, env = {}) => {
      run();
      await begin(range, env, true);
      return table.checkpointOf('wind', 0) !== undefined;
    };
    expect([await isKept(UNFINISHED), await isKept(UNFINISHED)]).toEqual([false, true]);
    expect([await isKept(UNFINISHED, SUMS), await isKept(COMPLETE, SUMS)]).toEqual([false, false]);
  });
});

test('an empty range is no failure, and windows that were all too small are', () => {
  const [spec] = planOf({ TIMESTAMP_FIELD: 't', MIN_SAMPLE_ACTION: 'skip' }).outputs;
  const outcome = { spec, ledger: emptyLedger(), stampedOffsets: 2, hasNoRows: true };
  const ledger = { ...emptyLedger(), read: 5, aggregated: 5 };
  expect(whyNoRows(outcome)).toBeUndefined();
  expect(whyNoRows({ ...outcome, ledger })).toMatch(/5 were in windows under min_sample_size/);
  expect(whyNoRows({ ...outcome, ledger, hasNoRows: false })).toBeUndefined();
});

test.each<[Fault['code'], number]>([
  ['schema_unknown', 70_000],
  ['registry_unreachable', 600_000],
  ['waiting', 600_000],
  ['fenced', 600_000],
])('%s is final after %i ms without progress', (code, limitMs) => {
  const waits = new BackfillWaits();
  const at = (nowMs: number, offsetsRead: number) =>
    waits.finalFault('a', new Fault(code, 'Why'), offsetsRead, 60_000, nowMs);
  expect([at(0, 0), at(limitMs, 1), at(2 * limitMs - 1, 1)]).toEqual([undefined, undefined, undefined]);
  expect(at(2 * limitMs, 1)).toMatchObject({ code, message: expect.stringContaining('Why') });
});
