import fc from 'fast-check';
import { MAX_BATCH_RECORDS } from '../../../src/adapters/kafka/reader/limits';
import { type AbortedTransaction, skim } from '../../../src/adapters/kafka/reader/records/record-set';
import { RecordWalk } from '../../../src/adapters/kafka/reader/records/record-walk';
import { loadZstd } from '../../../src/adapters/kafka/reader/records/zstd';
import { type BatchSpec, CODEC_NAMES, encodeBatch, marker, seal, simpleBatch } from '../../support/record-batches';
import { type PlainRecord, recordsOf } from '../../support/recording-sink';

const SEED = 20_240_607;
const walk = new RecordWalk();

beforeAll(loadZstd);

function read(records: Buffer, from: number, aborted: AbortedTransaction[] = [], highWatermark = 2 ** 50) {
  // Other partitions' bytes lie on both sides in a real response.
  const bytes = Buffer.concat([Buffer.alloc(7, 2), records, Buffer.alloc(70, 2)]);
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const set = { bytes, view, start: 7, end: 7 + records.length, highWatermark, aborted };
  const result = { records: [] as PlainRecord[], counts: [] as number[], nextOffset: from };
  walk.begin(set, 3, from);
  for (let batch = walk.next(); batch; batch = walk.next()) {
    for (const record of recordsOf(batch)) {
      if (record.offset < result.nextOffset) throw new Error(`Offset ${record.offset} is out of order.`);
      result.nextOffset = record.offset + 1;
      result.records.push(record);
    }
    if (batch.nextOffset < result.nextOffset) throw new Error('The next offset goes back.');
    result.counts.push(batch.count);
    result.nextOffset = batch.nextOffset;
  }
  const skimmed = { offset: from, epoch: -1, epochStart: -1, batchBytes: 0 };
  skim(set, skimmed);
  return { ...result, skimmedTo: skimmed.offset, problem: walk.problem };
}

const bytesText = fc.oneof(
  fc.constant(null),
  fc.uint8Array({ maxLength: 12 }).map((bytes) => Buffer.from(bytes).toString('latin1')),
  fc.nat(9000).map((length) => 'abc'.repeat(length >> (length % 8))),
);
const recordPlan = fc.record({
  gap: fc.constantFrom(0, 0, 0, 1, 70, 10_000),
  timestampMs: fc.oneof(
    fc.constantFrom(-1, 0, 1.7e12, 1.7e12 + 64, 1.7e12 - 8193),
    fc.integer({ min: 0, max: 2 ** 52 }),
  ),
  key: bytesText,
  value: bytesText,
  headers: fc.array(fc.tuple(fc.constantFrom('', 'trace', 'größe'), bytesText), { maxLength: 2 }),
});
const stepPlan = fc.record({
  producerId: fc.constantFrom(undefined, 7, 2 ** 32 + 7),
  outcome: fc.constantFrom(undefined, 'abort' as const, 'commit' as const),
  records: fc.array(recordPlan, { maxLength: 4 }),
  compactedTail: fc.nat(2),
  codec: fc.constantFrom('none' as const, 'none' as const, ...CODEC_NAMES),
  appendTimeMs: fc.constantFrom(undefined, undefined, 1.8e12),
});

/** A log as producers, transactions and compaction leave it. It knows by construction what is visible. */
const logs = fc
  .tuple(fc.constantFrom(0, 2 ** 31 - 3, 2 ** 40), fc.array(stepPlan, { minLength: 1, maxLength: 10 }))
  .map(([firstOffset, steps]) => {
    const batches: BatchSpec[] = [];
    const hidden = new Set<BatchSpec>();
    const open = new Map<number, BatchSpec[]>();
    const aborted: (AbortedTransaction & { markerOffset: number })[] = [];
    let next = firstOffset;
    for (const { producerId, outcome, records: plans, compactedTail, codec, appendTimeMs } of steps) {
      const baseOffset = next;
      const records = plans.map(({ gap, ...rest }): PlainRecord => ({ offset: (next += gap + 1) - 1, ...rest }));
      next = Math.max(next + compactedTail, baseOffset + 1);
      const batch = { baseOffset, lastOffset: next - 1, records, codec, appendTimeMs, producerId };
      batches.push(batch);
      if (producerId === undefined) continue;
      const transaction = [...(open.get(producerId) ?? []), batch];
      open.set(producerId, outcome ? [] : transaction);
      if (!outcome) continue;
      const end = marker(next++, producerId, outcome);
      batches.push(end);
      for (const each of outcome === 'abort' ? [...transaction, end] : [end]) hidden.add(each);
      if (outcome === 'abort')
        aborted.push({ producerId, firstOffset: transaction[0].baseOffset, markerOffset: end.baseOffset });
    }
    aborted.sort((a, b) => a.firstOffset - b.firstOffset);
    const visibleIn = (some: BatchSpec[]) =>
      some
        .filter((batch) => !hidden.has(batch))
        .flatMap(({ records, appendTimeMs }) =>
          records.map((r) => ({ ...r, timestampMs: appendTimeMs ?? r.timestampMs })),
        );
    return { batches, aborted, visibleIn, firstOffset, endOffset: next };
  });

test('gives exactly the committed records from any offset, wherever the response is cut', () => {
  const property = fc.property(logs, fc.nat(), fc.nat(), fc.nat(300), (log, pick, inside, cutBytes) => {
    const served = log.batches.slice(pick % log.batches.length);
    const from = served[0].baseOffset + (inside % (served[0].lastOffset - served[0].baseOffset + 1));
    const encoded = served.map(encodeBatch);
    const bytes = Buffer.concat(encoded);
    const length = Math.max(0, bytes.length - (cutBytes % 2) * cutBytes);
    let end = 0;
    const whole = served.filter((_, index) => (end += encoded[index].length) <= length);
    const aborted = log.aborted.filter(({ markerOffset }) => markerOffset >= from);
    const result = read(bytes.subarray(0, length), from, aborted, log.endOffset);
    expect(result.problem).toBeUndefined();
    expect(result.records).toEqual(log.visibleIn(whole).filter(({ offset }) => offset >= from));
    expect(result.nextOffset).toBe(whole.length > 0 ? whole.at(-1)!.lastOffset + 1 : from);
    expect(result.skimmedTo).toBe(result.nextOffset);
  });
  fc.assert(property, { seed: SEED, numRuns: 400 });
});

test('gives the records before a damaged batch, none from it, and the reason', () => {
  const property = fc.property(logs, fc.nat(), fc.nat(), fc.integer({ min: 1, max: 255 }), (log, pick, at, flip) => {
    const encoded = log.batches.map(encodeBatch);
    const index = pick % encoded.length;
    encoded[index][16 + (at % (encoded[index].length - 16))] ^= flip;
    const result = read(Buffer.concat(encoded), log.firstOffset, log.aborted);
    expect(result.problem).toMatchObject({ message: expect.stringMatching(/CRC check|malformed|before Kafka 0.11/) });
    expect(result.records).toEqual(log.visibleIn(log.batches.slice(0, index)));
    expect(result.nextOffset).toBe(log.batches[index].baseOffset);
  });
  fc.assert(property, { seed: SEED, numRuns: 200 });
});

test('ends in order, and where the skim does, on any bytes with a matching CRC', () => {
  const edits = fc.array(fc.tuple(fc.nat(), fc.constantFrom(0, 1, 2, 0x7f, 0x80, 0xfe, 0xff)), {
    minLength: 1,
    maxLength: 3,
  });
  let problems = 0;
  const property = fc.property(logs, fc.array(edits, { minLength: 12, maxLength: 12 }), (log, rounds) => {
    const originals = log.batches.map(encodeBatch);
    for (const round of rounds) {
      const encoded = originals.map((batch) => Buffer.from(batch));
      for (const [at, byte] of round) {
        const batch = encoded[at % encoded.length];
        batch[(at >> 4) % Math.min(batch.length, 200)] = byte;
        seal(batch);
      }
      const result = read(Buffer.concat(encoded), log.firstOffset, log.aborted, log.endOffset);
      // Any other difference would leave a cursor waiting for ever.
      if (result.problem) problems++;
      else expect(result.skimmedTo).toBe(result.nextOffset);
    }
  });
  fc.assert(property, { seed: SEED, numRuns: 200 });
  expect(problems).toBeGreaterThan(500);
});

test.each(['none', 'lz4'] as const)('merges small batches and splits large ones (%s)', (codec) => {
  const small = Array.from({ length: 500 }, (_, index) => simpleBatch(index * 2, 2));
  const batches = [...small, simpleBatch(1000, 2 * MAX_BATCH_RECORDS)];
  const result = read(Buffer.concat(batches.map((batch) => encodeBatch({ ...batch, codec }))), 0);
  expect(result.counts).toEqual([MAX_BATCH_RECORDS, MAX_BATCH_RECORDS, 1000]);
  expect(result.records).toEqual(batches.flatMap(({ records }) => records));
});

test('hands over what it has unpacked before unpacking more than a megabyte', () => {
  const batches = [0, 1, 2, 3].map((offset) => simpleBatch(offset, 1, offset === 1 ? 5_000_000 : 600_000));
  const result = read(Buffer.concat(batches.map((batch) => encodeBatch({ ...batch, codec: 'snappy' }))), 0);
  expect(result.counts).toEqual([2, 2]);
  expect(result.records.map(({ value }) => value?.trim())).toEqual(['0', '1', '2', '3']);
});

test('passes a marker that compaction has emptied', () => {
  const result = read(encodeBatch({ ...marker(4, 7, 'abort'), records: [] }), 4, [{ producerId: 7, firstOffset: 0 }]);
  expect(result).toMatchObject({ counts: [0], nextOffset: 5, problem: undefined });
});

test.each([0, 1])('names the other reader for the message format %d', (magic) => {
  const message = Buffer.alloc(30);
  message.writeInt32BE(18, 8);
  message[16] = magic;
  expect(read(message, 0).problem?.cure).toContain('READER=librdkafka');
});

test('refuses a base offset past the high watermark, which no CRC protects', () => {
  const result = read(encodeBatch(simpleBatch(2 ** 32, 3)), 0, [], 3);
  expect(result).toMatchObject({ records: [], nextOffset: 0, problem: { message: expect.stringMatching(/offsets/) } });
});

test('takes batches that were appended after the broker noted its watermark', () => {
  const batches = [simpleBatch(0, 3), simpleBatch(3, 2), marker(5, 7, 'commit'), simpleBatch(6, 1)];
  const result = read(Buffer.concat(batches.map(encodeBatch)), 0, [], 3);
  expect(result.records.map(({ offset }) => offset)).toEqual([0, 1, 2, 3, 4, 6]);
  expect(result).toMatchObject({ nextOffset: 7, problem: undefined });
});

test('refuses a batch over the size limit from its header alone', () => {
  const batch = encodeBatch(simpleBatch(0, 1));
  batch.writeInt32BE(2 ** 30, 8);
  expect(read(batch, 0).problem?.message).toContain('64 MiB');
});
