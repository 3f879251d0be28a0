import fc from 'fast-check';
import { MAX_KAFKA_BATCH_BYTES } from '../../../src/adapters/kafka/reader/limits';
import { Arena } from '../../../src/adapters/kafka/reader/records/arena';
import { BadBatch } from '../../../src/adapters/kafka/reader/records/bad-batch';
import { unpack } from '../../../src/adapters/kafka/reader/records/codecs';
import { crc32c } from '../../../src/adapters/kafka/reader/records/crc32c';
import { unpackUsualBlock } from '../../../src/adapters/kafka/reader/records/lz4-simd';
import { loadZstd } from '../../../src/adapters/kafka/reader/records/zstd';
import { CODEC_NAMES, type CodecName, CODECS, library } from '../../support/record-batches';

jest.mock('../../../src/adapters/kafka/reader/records/lz4-simd', () => {
  const real = jest.requireActual('../../../src/adapters/kafka/reader/records/lz4-simd');
  return { ...real, unpackUsualBlock: jest.fn(real.unpackUsualBlock) };
});

const SEED = 41;
const EARLIER = Buffer.from('an earlier batch');
const arena = new Arena();

beforeAll(loadZstd);

function unpacked(codec: CodecName, packed: Buffer): Buffer {
  const source = Buffer.concat([Buffer.alloc(3, 1), packed, Buffer.alloc(9, 1)]);
  arena.clear();
  arena.beginBatch(source);
  arena.append(EARLIER);
  unpack(CODECS[codec].id, source, 3, 3 + packed.length, arena);
  return arena.bytes.subarray(EARLIER.length, arena.length);
}

/** Noise, short and long runs, and far repeats. */
const contents = fc
  .array(fc.tuple(fc.uint8Array({ minLength: 1, maxLength: 300, size: 'max' }), fc.nat(14)), {
    minLength: 1,
    maxLength: 6,
  })
  .map((parts) =>
    parts.map(([bytes, power]) =>
      Buffer.alloc(bytes.length + 2 ** power, bytes.subarray(0, power % 3 ? undefined : power + 1)),
    ),
  )
  .map((parts) => Buffer.concat([...parts, ...parts]));

describe.each(CODEC_NAMES.filter((name) => name !== 'none'))('%s', (codec) => {
  test('unpacks what another implementation packed', () => {
    const property = fc.property(contents, (bytes) => unpacked(codec, CODECS[codec].pack(bytes)).equals(bytes));
    fc.assert(property, { seed: SEED, numRuns: 60 });
  });

  test('meets damaged input with BadBatch or with bytes, and nothing else', () => {
    let refusals = 0;
    const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255), fc.boolean()), { minLength: 15, maxLength: 15 });
    const property = fc.property(contents, edits, (bytes, rounds) => {
      const packed = CODECS[codec].pack(bytes);
      for (const [at, byte, isCut] of rounds) {
        const damaged = Buffer.from(isCut ? packed.subarray(0, at % packed.length) : packed);
        if (!isCut) damaged[at % (at % 2 ? packed.length : 24)] = byte;
        try {
          unpacked(codec, damaged);
        } catch (error) {
          if (!(error instanceof BadBatch)) throw error;
          refusals++;
        }
      }
      return unpacked(codec, packed).equals(bytes);
    });
    fc.assert(property, { seed: SEED, numRuns: 40 });
    expect(refusals).toBeGreaterThan(200);
  });
});

test('LZ4 in WebAssembly takes and refuses just what the plain code does', () => {
  const outcomeOf = (packed: Buffer) => {
    try {
      return unpacked('lz4', packed).toString('base64');
    } catch (error) {
      return (error as BadBatch).message;
    }
  };
  const quick = jest.mocked(unpackUsualBlock);
  const real = quick.getMockImplementation();
  const edits = fc.array(fc.tuple(fc.nat(), fc.constantFrom(0, 1, 15, 0xf0, 0xff)), { minLength: 10 });
  const property = fc.property(contents, edits, (bytes, rounds) =>
    rounds.every(([at, byte]) => {
      const damaged = CODECS.lz4.pack(bytes);
      damaged[at % damaged.length] = byte;
      const outcome = outcomeOf(damaged);
      quick.mockReturnValue(undefined);
      const isSame = outcomeOf(damaged) === outcome;
      quick.mockImplementation(real);
      return isSame;
    }),
  );
  fc.assert(property, { seed: SEED, numRuns: 80 });
  expect(quick.mock.results.filter(({ value }) => value !== undefined).length).toBeGreaterThan(300);
});

describe('the bound on unpacked size', () => {
  const megabyte = Buffer.alloc(2 ** 20);
  const copies = MAX_KAFKA_BATCH_BYTES / megabyte.length;

  test.each(['gzip', 'xerial', 'lz4', 'zstd'] as const)('holds over a run of %s frames', (codec) => {
    const frames = Array<Buffer>(copies + 1).fill(CODECS[codec].pack(megabyte));
    expect(() => unpacked(codec, Buffer.concat(frames))).toThrow(/64 MiB/);
  });

  test('admits a batch of exactly the limit', () => {
    const frames = Array<Buffer>(copies).fill(CODECS.lz4.pack(megabyte));
    expect(unpacked('lz4', Buffer.concat(frames)).length).toBe(MAX_KAFKA_BATCH_BYTES);
  });

  test('holds for a size that is only declared', () => {
    expect(() => unpacked('snappy', Buffer.from('ffffffff0f00', 'hex'))).toThrow(/64 MiB/);
    expect(() => unpacked('zstd', Buffer.from('28b52ffda0ffffff7f010000', 'hex'))).toThrow(BadBatch);
  });

  test('holds for a zstd frame that declares none', () => {
    // Each block repeats one byte 128 Ki times.
    const frame = (blocks: number) => Buffer.from(`28b52ffd0058${'02001061'.repeat(blocks)}010000`, 'hex');
    expect(unpacked('zstd', frame(8)).equals(Buffer.alloc(2 ** 20, 'a'))).toBe(true);
    expect(() => unpacked('zstd', frame(100_000))).toThrow(/64 MiB/);
  });
});

test('a match cannot reach into an earlier batch', () => {
  expect(() => unpacked('snappy', Buffer.from('040104', 'hex'))).toThrow(/not valid snappy/);
  expect(() => unpacked('lz4', Buffer.from('04224d18604082050000000004001061' + '00000000', 'hex'))).toThrow(
    /not valid lz4/,
  );
});

test('lz4 reads linked and stored blocks, with every optional field', () => {
  const header = '04224d18' + '5c40' + '0900000000000000' + '00';
  const stored = '04000080' + '61626364' + '00000000';
  const linked = '05000000' + '0004001065' + '00000000';
  expect(unpacked('lz4', Buffer.from(header + stored + linked + '00000000' + '00000000', 'hex')).toString()).toBe(
    'abcdabcde',
  );
});

test('CRC32C agrees with the bytewise definition on both sides of the switch to native code', () => {
  const property = fc.property(
    fc.uint8Array({ minLength: 9, maxLength: 1200, size: 'max' }),
    fc.nat(8),
    (array, start) => {
      const bytes = Buffer.from(array);
      const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
      return crc32c(bytes, view, start, bytes.length - 1) >>> 0 === library.jsCRC32C(bytes.subarray(start, -1));
    },
  );
  fc.assert(property, { seed: SEED });
});
