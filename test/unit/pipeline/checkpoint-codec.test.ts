import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { Fault } from '../../../src/core/fault';
import type { Checkpoint } from '../../../src/storage/checkpoints/checkpoint';
import {
  decodeCheckpoint,
  encodeCheckpoint,
  isPlainlyUnsplit,
} from '../../../src/storage/checkpoints/checkpoint-codec';
import { shardOf } from '../../../src/storage/names';

const fixture = (version: string) =>
  readFileSync(join(__dirname, `../../fixtures/checkpoints/version-${version}.json`));
const [VERSION_1, VERSION_1_1] = [fixture('1'), fixture('1.1')];

const outputs = [{ topic: 'wind-aggregated', timeField: { name: 'stamp', unit: 's' }, runRows: [12, 0] }] as const;
const nothing = {
  read: 0,
  aggregated: 0,
  skipped: 0,
  filtered: 0,
  pending: 0,
  dropped: { late: 0, future: 0, undecodable: 0, tombstone: 0, no_timestamp: 0, lost: 0 },
};
const nothingMore = { offsetsLost: 0, offsetsTruncated: 0, undecodable: [], lastRead: undefined, parked: [] };
const CHECKPOINT: Checkpoint = {
  ...{ topic: 'wind', topicId: '0123456789abcdef0123456789abcdef', taskIndex: 0, shardCount: 16, sealed: false },
  ...{ worker: 'pod-a-1', runStartedAtMs: 1_800_000_000_000, writtenAtMs: 1_800_000_014_200 },
  layout: { generation: 2, taskCount: 2, partitionCount: 2 },
  outputs,
  partitions: [
    {
      ...{ partition: 0, position: 160, runStartOffset: 20, runMessages: 138, unknownIds: [[9, 151]] },
      ...{ ...nothingMore, fatesFromOffset: 160 },
      outputs: [
        {
          ...{ position: 160, replayOffset: 140, openFromMs: 1_800_000_012_000, timeMs: 1_800_000_013_900 },
          ledger: {
            read: 158,
            aggregated: 120,
            skipped: 0,
            filtered: 0,
            pending: 17,
            dropped: { late: 1, future: 2, undecodable: 3, tombstone: 4, no_timestamp: 5, lost: 6 },
          },
          futureSpans: [{ firstOffset: 143, lastOffset: 147, fromMs: 1_900_000_000_000 }],
          eras: [{ beforeOffset: 145, timeField: undefined }],
        },
      ],
    },
  ],
  handoff: {
    topicId: '0123456789abcdef0123456789abcdef',
    outputs,
    partitions: [
      {
        ...{ partition: 1, position: 7, runStartOffset: 7, runMessages: 0, unknownIds: [] },
        ...{ ...nothingMore, fatesFromOffset: 7 },
        outputs: [
          {
            position: 7,
            replayOffset: 7,
            openFromMs: undefined,
            timeMs: undefined,
            ledger: nothing,
            futureSpans: [],
            eras: [],
          },
        ],
      },
    ],
  },
};

const [partition] = CHECKPOINT.partitions;
const [progress] = partition.outputs;
const CHECKPOINT_1_1: Checkpoint = {
  ...CHECKPOINT,
  partitions: [
    {
      ...partition,
      ...{ offsetsLost: 117, offsetsTruncated: 50, fatesFromOffset: 30, lastRead: { leaderEpoch: 4, endOffset: 159 } },
      undecodable: [
        [141, 141],
        [149, 150],
      ],
      outputs: [
        {
          ...{ ...progress, position: 155, newestMs: 1_800_000_020_000, addedAtOffset: 152 },
          ledger: { ...progress.ledger, aggregated: 100, skipped: 22 },
          gap: { fromMs: -Infinity, toMs: 1_800_000_012_500, openAfter: 'loss' },
        },
      ],
      parked: [
        {
          topic: 'wind-60',
          timeField: undefined,
          parkedAtMs: 1_800_000_000_000,
          hasSuccessor: true,
          progress: { ...progress, position: 150 },
        },
      ],
    },
  ],
};

test('a checkpoint of version 1.1 opens whole, with a ledger that is out of balance', () => {
  expect(decodeCheckpoint(VERSION_1_1, 'here')).toEqual(CHECKPOINT_1_1);
});

const address = {
  id: '00112233aabbccdd',
  partition: 4,
  fromOffset: 900,
  chunkCount: 3,
  generation: 2,
  takenAtMs: 1_800_000_013_000,
};
const withProgress = (more: object): Checkpoint => ({
  ...CHECKPOINT,
  partitions: [{ ...partition, outputs: [{ ...progress, ...more }] }],
});
const SAVED = { snapshot: { address, offset: 150, endMs: 1_800_000_060_000 }, silentMs: 7000, ranOnMs: 2000 };
const partlyClosed = {
  startMs: 1_800_000_012_000,
  beforeGroup: '"k4',
  windowing: 'window_size 1000ms, window_step 1000ms, group_by [$key]',
};

const LOCAL_TIME = { name: 't', unit: 's', picksUnit: true, pattern: '%d.%m.%Y %T', zone: 'Asia/Tokyo' } as const;

test.each([
  ['1.2', withProgress(SAVED)],
  ['1.3', { ...CHECKPOINT, outputs: CHECKPOINT.outputs.map((output) => ({ ...output, timeField: LOCAL_TIME })) }],
  ['2', withProgress({ ...SAVED, partlyClosed })],
  ['3', withProgress({ position: 170, replayOffset: 170 })],
])('a checkpoint of version %s opens whole, and is written as that', (version, checkpoint) => {
  expect(decodeCheckpoint(fixture(version), 'here')).toEqual(checkpoint);
  expect(JSON.parse(String(encodeCheckpoint(checkpoint))).version).toBe(parseInt(version));
});

test('a reader of version 1.0 finds in a later one the lists that it knows, and a balanced ledger', () => {
  const [old, later] = [VERSION_1, encodeCheckpoint(CHECKPOINT_1_1)].map((bytes) => JSON.parse(bytes.toString()));
  old.partitions[0][5][0][3].splice(0, 2, 160, 122);
  expect(later).toMatchObject(old);
});

test('a checkpoint of version 1 opens whole', () => {
  expect(decodeCheckpoint(VERSION_1, 'here')).toEqual(CHECKPOINT);
});

test('what is written is read back', () => {
  for (const each of [CHECKPOINT, CHECKPOINT_1_1])
    expect(decodeCheckpoint(encodeCheckpoint(each), 'here')).toEqual(each);
  expect(isPlainlyUnsplit(encodeCheckpoint(CHECKPOINT))).toBe(false);
  expect(isPlainlyUnsplit(encodeCheckpoint({ ...CHECKPOINT, layout: { ...CHECKPOINT.layout, taskCount: 1 } }))).toBe(
    true,
  );
});

test('stored checkpoints stay in their shards', () => {
  expect(['example-000', 'example-001', 'lsst.sal.ESS.temperature'].map((topic) => shardOf(topic, 0, 16))).toEqual([
    4, 7, 1,
  ]);
});

test('a later version is refused with the cure', () => {
  expect(() => decodeCheckpoint(Buffer.from('{"version":4}'), 'here')).toThrow(
    /version 4.*Run the release that wrote it/,
  );
});

test.each([
  ['a ledger that does not add up', '[160,122,17,', '[160,122,18,'],
  ['more skipped than done', '"skipped":22', '"skipped":123'],
  ['a replay offset beyond the position', '[[140,', '[[156,'],
  ['a range without an end', '[141,0,8,1]', '[141,0,8]'],
  ['a partition that the topic lacks', '"partitions":[[0,', '"partitions":[[2,'],
  ['a group that the layout lacks', '"group":0', '"group":2'],
  ['a fraction of an offset', '[[0,160,', '[[0,160.5,'],
  ['a missing end', /.$/, ''],
])('%s is refused as damage', (_, sound, damaged) => {
  const text = VERSION_1_1.toString().trim().replace(sound, damaged);
  expect(() => decodeCheckpoint(Buffer.from(text), 'here')).toThrow(/damaged.*left as it is/);
});

test('damaged bytes give a fault, or a checkpoint that is stored again as it was read', () => {
  const edit = fc.tuple(
    fc.nat(VERSION_1_1.length - 1),
    fc.nat(3),
    fc.constantFrom('', '-', '9', '0.5', '1e999', '"', '[', ']', ',', '{}', 'null', '\xff'),
  );
  const outcomes = { refused: 0, read: 0 };
  fc.assert(
    fc.property(fc.array(edit, { minLength: 1, maxLength: 3 }), (edits) => {
      const text = edits.reduce(
        (each, [at, cut, put]) => each.slice(0, at) + put + each.slice(at + cut),
        VERSION_1_1.toString(),
      );
      let checkpoint: Checkpoint;
      try {
        checkpoint = decodeCheckpoint(Buffer.from(text, 'latin1'), 'here');
      } catch (error) {
        outcomes.refused++;
        return expect(error).toBeInstanceOf(Fault);
      }
      outcomes.read++;
      expect(decodeCheckpoint(encodeCheckpoint(checkpoint), 'here')).toEqual(checkpoint);
    }),
    { seed: 1, numRuns: 1000 },
  );
  expect(Math.min(outcomes.refused, outcomes.read)).toBeGreaterThan(50);
});
