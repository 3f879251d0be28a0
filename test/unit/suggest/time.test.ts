import { type Make, proposalOf, START_MS, valuesOf } from './messages';

const [HOUR_MS, DAY_MS] = [3_600_000, 86_400_000];
const iso = (timeMs: number) => new Date(timeMs).toISOString();

function timeOf(...given: Parameters<typeof proposalOf>) {
  const { lines } = proposalOf(...given);
  const own = lines.filter(({ key, isOff }) => /timestamp/.test(key) && !isOff);
  return Object.fromEntries(own.map(({ key, value }) => [key.replace('timestamp_', ''), value]));
}

describe('the time field', () => {
  test.each([
    ['s', (ms: number) => ms / 1000],
    ['ms', (ms: number) => ms],
    ['ms', (ms: number) => String(ms)],
    ['us', (ms: number) => ms * 1000],
    ['ns', (ms: number) => BigInt(ms) * 1_000_000n + 1n],
    ['auto', (ms: number) => (ms % 2000 === 0 ? ms : ms / 1000)],
  ])('has the unit %s', (unit, write) => {
    const make: Make = (_, random, ms) => ({ when: write(ms), x: random() });
    expect(timeOf(make)).toEqual({ field: 'when', unit });
    expect(valuesOf(proposalOf(make), 'excluded_field_names')).toEqual(['when']);
  });

  test('is that of the measurement, and the other times get no statistics', () => {
    const make: Make = (_, random, ms) => ({
      received_at: ms,
      installed: START_MS - 400 * DAY_MS,
      expires_at: ms + HOUR_MS,
      measured_at: iso(ms - 700),
      response_time: random(),
    });
    expect(timeOf(make)).toEqual({ field: 'measured_at' });
    expect(valuesOf(proposalOf(make), 'excluded_field_names')).toEqual(['received_at', 'installed', 'expires_at']);
  });

  test('is not one in TAI where another is in UTC', () => {
    const make: Make = (_, random, ms) => ({ timestamp: ms / 1000 + 37, utcStamp: ms / 1000 - 0.01, x: random() });
    expect(timeOf(make)).toEqual({ field: 'utcStamp', unit: 's' });
  });

  test.each<[string, Make]>([
    ['a count as large as a time', (n, random) => ({ bytes: 1.5e9 + 1000 * n + Math.floor(900 * random()) })],
    ['a date of birth', (_, random) => ({ created: iso(START_MS - Math.floor(random() * 999 * DAY_MS)), x: random() })],
    ['a forecast', (_, random, ms) => ({ time: ms + 40 * DAY_MS, x: random() })],
    ['a time that is often absent', (n, random, ms) => ({ ts: n % 5 ? ms : null, x: random() })],
    ['local time', (_, random, ms) => ({ ts: iso(ms + 9 * HOUR_MS).slice(0, 19), x: random() })],
  ])('is not %s', (_, make) => expect(timeOf(make)).toEqual({}));

  test('may be local time once the user has given the zone', () => {
    const make: Make = (_, random, ms) => ({ ts: iso(ms + 9 * HOUR_MS).slice(0, 19), x: random() });
    expect(valuesOf(proposalOf(make), 'timestamp_field', true)).toEqual(['ts']);
    expect(timeOf(make, { zone: 'Asia/Tokyo' })).toEqual({ field: 'ts' });
  });

  test('gets a format, unless day and month could be swapped', () => {
    const slashed = (ms: number) => iso(ms).replace(/(\d+)-(\d+)-(\d+)T(.{8}).*/, '$3/$2/$1 $4');
    expect(timeOf((_, random, ms) => ({ at: slashed(ms), x: random() }))).toEqual({
      field: 'at',
      format: '%d/%m/%Y %H:%M:%S',
    });
    expect(timeOf((_, random, ms) => ({ at: slashed(ms - 47 * DAY_MS), x: random() }))).toEqual({});
  });

  test('is not judged by Kafka timestamps that lag', () => {
    expect(timeOf((_, random, ms) => ({ ts: ms + 3 * DAY_MS, x: random() }))).toMatchObject({
      ignore_kafka_timestamp: true,
    });
  });
});

describe('windows', () => {
  test.each([
    [20, 1000],
    [1000, 60_000],
    [60_000, 900_000],
    [900_000, 6 * HOUR_MS],
  ])('for a sample every %d ms last %d ms', (gapMs, sizeMs) => {
    const record = (n: number) => ({ stampMs: START_MS + n * gapMs });
    expect(proposalOf((_, random) => ({ x: random() }), { record }).windowSize.ms).toBe(sizeMs);
  });

  test("go by one series' rate, and not the topic's", () => {
    expect(proposalOf((n, random) => ({ device: `d${n % 50}`, x: random() })).windowSize.ms).toBe(900_000);
  });

  test('wait for the disorder that was seen, but not for a stray', () => {
    const waitFor = (delayOf: (n: number) => number) =>
      proposalOf((n, random, ms) => ({ ts: ms - delayOf(n), x: random() })).windowExpires.ms;
    expect(waitFor(() => 0)).toBe(1000);
    expect(waitFor((n) => (n % 10 === 9 ? 18_000 : 0))).toBe(30_000);
    expect(waitFor((n) => (n === 300 ? 20 * DAY_MS : 0))).toBe(1000);
    expect(waitFor((n) => (n === 300 ? -DAY_MS : 0))).toBe(1000);
  });

  test('wait for the next upload of a sender that is silent in between', () => {
    const record = (n: number) => ({ stampMs: START_MS + 60_000 * Math.ceil(n / 60) });
    const proposal = proposalOf((n, random) => ({ ts: START_MS + 1000 * n, x: random() }), { record });
    expect(proposal.windowExpires.ms).toBe(120_000);
  });

  test('close by group where a gateway is hours behind, if it keeps to a partition', () => {
    const make: Make = (n, random, ms) => ({ gateway: `g${n % 2}`, ts: ms - (n % 2) * 3 * HOUR_MS, x: random() });
    const together = proposalOf(make);
    expect([valuesOf(together, 'close_by'), together.windowExpires.ms]).toEqual([['group'], 1000]);
    const spread = proposalOf(make, { record: (n) => ({ partition: n % 3 }) });
    expect([valuesOf(spread, 'close_by'), spread.windowExpires.ms]).toEqual([[], 6 * HOUR_MS]);
  });
});
