import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Arena } from '../../src/adapters/kafka/reader/records/arena';
import { BadBatch } from '../../src/adapters/kafka/reader/records/bad-batch';
import { unpack } from '../../src/adapters/kafka/reader/records/codecs';
import { RecordWalk } from '../../src/adapters/kafka/reader/records/record-walk';
import { Aggregation } from '../../src/core/aggregation/aggregation';
import { freshProgress } from '../../src/core/aggregation/progress';
import { ByteCounter } from '../../src/core/byte-counter';
import { Fault } from '../../src/core/fault';
import { PartKind, type StoredPart } from '../../src/core/snapshots/part';
import { Frame } from '../../src/formats/input/frame';
import { labelOfSavedText } from '../../src/formats/input/groups/group-value';
import { decodeHeader } from '../../src/pipeline/snapshots/snapshot-header';
import { decodeCheckpoint } from '../../src/storage/checkpoints/checkpoint-codec';
import { decodeChunk, PartReader } from '../../src/storage/snapshots/chunk-codec';
import { CODEC_NAMES, CODECS, encodeBatch, marker, seal, simpleBatch } from '../support/record-batches';
import { specOf } from '../unit/formats/harness';
import type { Dice } from '../unit/formats/random-avro';
import { BINARY } from './message-targets';

const BUDGET_BYTES = 32 * 1024 * 1024;
const HEADER_BYTES = 61;
const fixture = (path: string) => readFileSync(join(__dirname, '../fixtures', path));
const CHUNKS = (
  JSON.parse(String(fixture('snapshots/version-1.json'))) as { topic: string; key: string; value: string }[]
)
  .filter(({ topic, key }) => topic.endsWith('snapshots') && key.endsWith('/0'))
  .map(({ key, value }) => decodeChunk(key, Buffer.from(value, 'base64')));
const CHECKPOINTS = ['1', '1.1', '1.2', '1.3', '2', '3'].map((version) =>
  fixture(`checkpoints/version-${version}.json`),
);

const [walk, arena, frame] = [new RecordWalk(), new Arena(), new Frame()];

function batches(dice: Dice): void {
  const plain = simpleBatch(0, 1 + dice.below(20), dice.below(60));
  const records = plain.records.map((one) => ({
    ...one,
    headers: dice.several(2, (): [string, string] => ['__value_schema_id', '\0\0\0\0\x01']),
  }));
  const spec = dice.below(6) === 0 ? marker(0, 1, 'abort') : { ...plain, records, codec: dice.pick(CODEC_NAMES) };
  const damaged = dice.damage(encodeBatch(spec), BINARY);
  // Its length and CRC are put right, or the walk would seldom get to the damage.
  if (damaged.length >= HEADER_BYTES && dice.below(10) > 0) seal(damaged).writeInt32BE(damaged.length - 12, 8);
  const bytes = Buffer.concat([damaged, encodeBatch(simpleBatch(30, 2))]);
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  walk.begin(
    { bytes, view, start: 0, end: bytes.length, highWatermark: 40, aborted: [{ producerId: 1, firstOffset: 0 }] },
    0,
    0,
  );
  for (let batch = walk.next(); batch; batch = walk.next()) {
    for (let index = 0; index < batch.count; index++) {
      assert(batch.valueStarts[index] + batch.valueLengths[index] <= batch.bytes.length);
      assert(batch.offsets[index] < batch.nextOffset);
      batch.headersAt(index);
      frame.enterValue(batch, index);
    }
  }
}

function codecs(dice: Dice): void {
  const { id, pack } = CODECS[dice.pick(CODEC_NAMES)];
  const packed = dice.damage(pack(Buffer.alloc(1 + dice.below(5000), dice.bytes(1 + dice.below(40)))), BINARY);
  arena.clear();
  try {
    unpack(id, packed, 0, packed.length, arena);
  } catch (error) {
    if (!(error instanceof BadBatch)) throw error;
  }
}

/** The damage is behind the checksum. A worker takes any error for a snapshot that can't be used, so only bounds count. */
function snapshots(dice: Dice): void {
  const chunk = dice.pick(CHUNKS);
  const counter: ByteCounter = new ByteCounter(undefined, (bytes) => assert(counter.bytes + bytes <= BUDGET_BYTES));
  const address = { id: 'a', partition: 0, fromOffset: 0, chunkCount: 1, generation: 1, takenAtMs: 0 };
  const progress = { ...freshProgress(9, 0), snapshot: { address, offset: 9, endMs: Infinity } };
  const nothing = () => undefined;
  const aggregation = new Aggregation({
    spec: specOf({
      windowSizeMs: 60_000,
      windowStepMs: 60_000,
      operations: dice.pick([['mean'], ['median']]),
      quantileMethod: dice.pick(['sketch', 'exclusive']),
    }),
    ...{
      outputIndex: 0,
      timeFields: [],
      progress: new Map([0, 1].map((partition) => [partition, progress])),
      range: undefined,
      counter,
    },
    ...{ onRow: nothing, onDrop: nothing, isFull: () => false, largeWindowBytes: Infinity },
  });
  let take: ((part: StoredPart) => void) | undefined;
  try {
    new PartReader().read(dice.below(2) === 0 ? dice.damage(chunk, BINARY) : chunk, (part) => {
      if (part.numbers.length > 0 && dice.below(6) === 0) {
        part.numbers[dice.below(Math.min(7, part.numbers.length))] = dice.pick([
          NaN,
          -1,
          0.5,
          3,
          1e6,
          2 ** 31,
          1e15,
          Infinity,
        ]);
      }
      if (part.kind !== PartKind.Header) return take?.(part);
      const { columns } = decodeHeader(part.text);
      aggregation.setFields(columns.map((column, slot) => ({ ...column, slot, units: undefined })));
      take = aggregation.state.loader('a', columns, labelOfSavedText);
    });
  } catch (error) {
    assert(!String(error).includes('allocation failed'), String(error));
  }
  aggregation.release();
  assert.equal(counter.bytes, 0);
}

function checkpoints(dice: Dice): void {
  try {
    decodeCheckpoint(dice.damage(dice.pick(CHECKPOINTS), Buffer.from('[]{},-19e')), 'here');
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
  }
}

export const STORAGE_TARGETS = { batches, codecs, snapshots, checkpoints };
