import { entriesOf, type Make, outcomeOf, proposalOf, totals, valuesOf } from './messages';

function entryOf(name: string, value: (n: number, random: () => number) => number | string | boolean, type?: object) {
  const avroFields = type && [{ name, type: 'double', ...type }];
  const proposal = proposalOf((n, random) => ({ [name]: value(n, random), other: random() }), { avroFields });
  return entriesOf(proposal)[name];
}

function rising(step: (random: () => number) => number, change = (total: number, _n: number) => total) {
  const total = totals();
  return (n: number, random: () => number) => change(total('', step(random), 1000), n);
}

const uneven = (random: () => number) => Math.floor(20 * random());

describe('counters', () => {
  test('are found by their name, or by uneven steps', () => {
    expect(entryOf('requests_total', (n) => n)).toEqual({ kind: 'counter' });
    expect(entryOf('wakes', rising(uneven))).toEqual({ kind: 'counter' });
    expect(entryOf('e', (n) => n / 10, { units: 'kWh' })).toEqual({ kind: 'counter' });
  });

  test('may start again, wrap, or drop out', () => {
    expect(entryOf('packets', (n) => 7 * (n % 250))).toEqual({ kind: 'counter' });
    expect(entryOf('pulses', (n) => (60_000 + 30 * n) % 65_536)).toEqual({ kind: 'counter', wraps_at: 65_536 });
    expect(
      entryOf(
        'kwh',
        rising(uneven, (total, n) => (n % 100 === 50 ? 0 : total)),
      ),
    ).toEqual({ kind: 'counter', missing_values: [0] });
    expect(
      entryOf(
        'kwh',
        rising(uneven, (total, n) => (n % 9 ? total : -9999)),
      ),
    ).toEqual({ kind: 'counter', missing_values: [-9999] });
  });

  test('are not gauges that rise, which are said to be gauges so that plan agrees', () => {
    expect(
      entryOf(
        'temperature',
        rising((random) => random() / 100),
      ),
    ).toEqual({ kind: 'gauge' });
    expect(entryOf('disk_used_bytes', rising(uneven))).toEqual({ kind: 'gauge' });
    expect(entryOf('x', (n) => 20 + Math.sqrt(n))).toEqual({ kind: 'gauge' });
    expect(entryOf('x', (n) => Math.floor(n / 3) / 10)).toEqual({ kind: 'gauge' });
    expect(
      entriesOf(
        proposalOf((n) => ({ x: 20 + n / 100 })),
        true,
      ),
    ).toEqual({ x: { kind: 'counter' } });
  });

  test('are not noise on a steep drift', () => {
    expect(entryOf('x', (n, random) => n + 0.9 * random())).toEqual({ kind: 'gauge' });
  });

  test('are not amounts per message', () => expect(entryOf('bytes', (_, random) => uneven(random))).toBeUndefined());
});

describe('angles', () => {
  const north = (_: number, random: () => number) => (350 + 20 * random()) % 360;

  test('are found by name or units, with their range', () => {
    expect(entryOf('windDir', north)).toEqual({ kind: 'angle' });
    expect(entryOf('wind_direction', (_, random) => 200 + 20 * random())).toEqual({ kind: 'angle' });
    expect(entryOf('a', north, { units: 'deg' })).toEqual({ kind: 'angle' });
    expect(entryOf('yaw', (n, random) => north(n, random) - 180)).toEqual({ kind: 'angle', range: [-180, 180] });
    expect(entryOf('a', (n, random) => (north(n, random) * Math.PI) / 180, { units: 'rad' })).toEqual({
      kind: 'angle',
      range: [0, 2 * Math.PI],
    });
  });

  test('are not other numbers in that range, nor axes with end stops', () => {
    expect(entryOf('power', north)).toBeUndefined();
    expect(entryOf('bearing_temp', north)).toBeUndefined();
    expect(entryOf('bearing', north, { units: 'um' })).toBeUndefined();
    expect(entryOf('direction', (n) => (n % 3) - 1)).toBeUndefined();
    expect(entryOf('azimuth', (_, random) => 540 * random() - 270, { units: 'deg' })).toBeUndefined();
  });
});

describe('states', () => {
  test('are text, codes, enums and booleans', () => {
    expect(entryOf('mode', (n) => (n % 7 ? 'run' : 'idle'))).toEqual({ kind: 'state', states: ['idle', 'run'] });
    expect(entryOf('flap', (n) => (n % 60 < 30 ? 'up' : 'down'))).toEqual({ kind: 'state', states: ['down', 'up'] });
    expect(entryOf('status_code', (n) => (n % 7 ? 200 : 500))).toEqual({ kind: 'state', states: ['200', '500'] });
    expect(entryOf('open', (n) => n % 9 === 0)).toEqual({ kind: 'state' });
    const type = { type: 'enum', name: 'e', symbols: ['A', 'B'] };
    expect(entryOf('step', (n) => (n < 300 ? 'A' : 'B'), { type })).toEqual({ kind: 'state' });
  });

  test('get no shares if two would have one name', () => {
    expect(entryOf('state', (n) => (n % 7 ? 'A+' : 'A-'))).toEqual({ kind: 'state', operations: ['changes', 'last'] });
  });

  test('are neither free text nor tokens', () => {
    expect(entryOf('status', (n) => `took ${n} ms`)).toBeUndefined();
    expect(entryOf('auth_token', (n) => (n % 60 < 30 ? 's3cret' : 'other'))).toBeUndefined();
  });
});

describe('sentinels', () => {
  test.each([-9999, -999.9, 65_535, -127, 3.4028234663852886e38])('include %d', (code) => {
    expect(entryOf('t', (n, random) => (n % 50 ? 20 + random() : code))).toEqual({ missing_values: [code] });
  });

  test('are compared as floats in a float field', () => {
    const value = (n: number, random: () => number) => Math.fround(n % 50 ? random() : -999.9);
    expect(entryOf('t', value, { type: 'float' })).toEqual({ missing_values: [-999.9] });
  });

  test('are not ordinary values, nor mere outliers', () => {
    expect(entryOf('t', (n) => ((n * 7) % 21) - 10)).toBeUndefined();
    expect(entryOf('t', (n) => (n % 2) * 255)).toBeUndefined();
    expect(entryOf('t', (n, random) => (n % 50 ? random() : 812.5))).toBeUndefined();
  });
});

describe('exclusions', () => {
  const excludedOf = (make: Make) => valuesOf(proposalOf(make), 'excluded_field_names');

  test('are ids, sequence numbers and codes', () => {
    const make: Make = (n, random) => ({
      id: 7 * n,
      seqNo: n,
      n,
      crc: uneven(random),
      serial: `00${n}`,
      heat_index: uneven(random),
    });
    expect(excludedOf(make)).toEqual(['id', 'seqNo', 'n', 'crc', 'serial']);
  });

  test('become globs only where those spare every reading', () => {
    const make: Make = (n, random, ms) => ({
      aTimestamp: ms,
      bTimestamp: ms,
      head: { seq: n, pid: 1 },
      body: { seq: n, pid: 1, x: random() },
    });
    expect(excludedOf(make)).toEqual(['*Timestamp', 'head.*', 'body.seq', 'body.pid']);
  });

  test('spare a reading called count, and quoted readings are named', () => {
    expect(excludedOf((_, random) => ({ count: uneven(random) }))).toEqual([[]]);
    expect(entryOf('volts', (_, random) => random().toFixed(3))).toEqual({ kind: 'gauge' });
  });

  test('take names that clash, and spell a name with * so that it is no glob', () => {
    expect(excludedOf((n, random) => ({ 'A+': random(), 'A-': random(), '* id': n, x: random() }))).toEqual([
      'A_',
      '__id',
    ]);
  });
});

test.each<[string, Make]>([
  ['nothing numeric', (n, _, ts) => ({ ts, seq: n, level: n % 9 ? 'info' : 'warn', alive: true })],
  ['rows of an aggregation', (n, random) => ({ time: n, window_size: 1, count: 3, mean_x: random() })],
])('there is no rule for %s', (reason, make) => {
  expect(outcomeOf(make)).toEqual({ reason: expect.stringContaining(reason) });
});
