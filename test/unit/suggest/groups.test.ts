import { entriesOf, type Make, type Options, outcomeOf, proposalOf, START_MS, totals, valuesOf } from './messages';

const pick = (random: () => number, count: number) => Math.floor(random() * count);

describe('group_by', () => {
  test.each<[string, string[], Make, Options?]>([
    ['a device', ['meter_id'], (n, random) => ({ meter_id: `m${n % 3}`, x: random() })],
    ['a numbered device', ['sensorId'], (_, random) => ({ sensorId: 100 + pick(random, 9), x: random() })],
    ['devices that upload in turn', ['device'], (n, random) => ({ device: n < 300 ? 'a' : 'b', x: random() })],
    ['a lone host', ['host'], (_, random) => ({ host: 'a', firmware: 'v1', x: random() })],
    ['the meter without its site', ['meter'], (n, random) => ({ site: `s${n % 2}`, meter: `m${n % 6}`, x: random() })],
    ['names that take turns', ['who'], (n, random) => ({ who: 'abc'[n % 3], x: random() })],
    [
      'names with levels of their own',
      ['who'],
      (_, random) =>
        ((who) => ({ who: 'abc'[who], colour: 'rgb'[pick(random, 3)], x: 50 * who + random() }))(pick(random, 3)),
    ],
    [
      'two names that only together part equal times',
      ['row', 'bay'],
      (n, random) => ({
        row: 'ab'[n % 2],
        bay: 'xyz'[Math.floor(n / 2) % 3],
        ts: START_MS + 6000 * Math.floor(n / 6),
        x: random(),
      }),
    ],
    ['the key', ['$key'], (_, random) => ({ x: random() }), { record: (n) => ({ key: `k${n % 4}` }) }],
    [
      'a field of the key',
      ['$key.meter'],
      (_, random) => ({ x: random() }),
      { record: (n) => ({ key: { meter: `m${n % 4}`, seq: n, region: 'eu' } }) },
    ],
    [
      'the field rather than the key',
      ['meter'],
      (n, random) => ({ meter: `m${n % 4}`, x: random() }),
      { record: (n) => ({ key: `m${n % 4}` }) },
    ],
    [
      'partitions with levels of their own',
      ['$partition'],
      (n, random) => ({ x: 100 * (n % 3) + random() }),
      { record: (n) => ({ partition: n % 3 }) },
    ],
    [
      'no partitions that share a series',
      [],
      (n, random) => ({ x: n + random() }),
      { record: (n) => ({ partition: n % 3 }) },
    ],
    [
      'no unique text or key',
      [],
      (n, random) => ({ id: `u${n}`, name: `n${n}`, x: random() }),
      { record: (n) => ({ key: `k${n}` }) },
    ],
    ['no id of a batch', [], (n, random) => ({ lot_id: `l${Math.floor(n / 50)}`, x: random() })],
    ['no device that is on and off', [], (n, random) => ({ pump: n % 90 < 40 ? 'on' : 'off', x: random() })],
    [
      'a number that parts a counter',
      ['bay'],
      (n, random) => ((bay) => ({ bay, kwh: 900 * bay + n }))(pick(random, 3)),
    ],
    [
      'a lone metric with its tags',
      ['name', 'tags.zone'],
      (_, random) => ({ name: 'cpu', tags: { zone: 'a' }, x: random() }),
    ],
    ['no state', [], (n, random) => ({ status: n % 2 ? 'ok' : 'warn', x: (n % 2) * 9 + random() })],
    ['no reading with few values', [], (n, random) => ({ fan: n % 3, uv_index: pick(random, 5), x: random() })],
    [
      'no text that means nothing to the readings',
      [],
      (_, random) => ({ colour: 'rgb'[pick(random, 3)], x: random() }),
    ],
  ])('takes %s', (...[, names, make, options]) => {
    expect(valuesOf(proposalOf(make, options), 'group_by')).toEqual(names);
  });

  test('comes before the counters, which look interleaved without it', () => {
    const total = totals();
    const proposal = proposalOf((n, random) => ({ who: 'ab'[n % 2], kwh: total(n % 2, random(), 5000 * (n % 2)) }));
    expect(entriesOf(proposal)).toEqual({ kwh: { kind: 'counter' } });
  });

  test('asks for a larger sample where devices hardly repeat', () => {
    const make: Make = (n, random) => ({ device_id: `d${n % 500}`, x: random() });
    expect(outcomeOf(make).wantsMore).toBe(true);
    expect(valuesOf(proposalOf(make), 'group_by', true)).toEqual(['device_id']);
    expect(valuesOf(proposalOf(make, { count: 6000 }), 'group_by')).toEqual(['device_id']);
  });
});

describe('explode', () => {
  const readings = (random: () => number) => ['t', 'p', 'h'].map((name) => ({ name, value: random() }));

  test('takes a list of named values, and not the id of its message for a group', () => {
    const proposal = proposalOf((n, random, ts) => ({ ts, ref_id: `r${n}`, readings: readings(random) }));
    expect([valuesOf(proposal, 'explode'), valuesOf(proposal, 'group_by')]).toEqual([['readings'], ['readings.name']]);
  });

  test('takes a map, declared or with keys that are data', () => {
    const avroFields = [{ name: 'values', type: { type: 'map', values: 'double' } }];
    const declared = proposalOf((_, random) => ({ values: { a: random(), b: random() } }), { avroFields });
    const open = proposalOf((n, random) => ({ values: { [`probe-${n % 40}`]: random() } }));
    for (const proposal of [declared, open]) {
      expect([valuesOf(proposal, 'explode'), valuesOf(proposal, 'group_by')]).toEqual([['values'], ['values.key']]);
    }
    expect(
      valuesOf(
        proposalOf((_, random) => ({ values: { a: random(), b: random() } })),
        'explode',
      ),
    ).toEqual([]);
  });

  test('leaves a list that only some messages have, beside readings of their own', () => {
    const proposal = proposalOf((n, random) => ({ x: random(), alarms: n % 9 ? [] : readings(random) }));
    expect([valuesOf(proposal, 'explode'), valuesOf(proposal, 'explode', true)]).toEqual([[], ['alarms']]);
  });
});
