import { Type } from 'avsc';
import { parse } from 'yaml';
import { framed } from '../support/batches';
import { type Rig, until, withRig } from '../support/rig';
import { SHAPES } from '../unit/suggest/shapes';
import { randomOf } from '../unit/suggest/messages';

const SECONDS = 300;
const PASSWORD = 'hunter2-of-the-registry';

const MAST = {
  type: 'record',
  name: 'mast',
  fields: [
    { name: 'taken', type: { type: 'long', logicalType: 'timestamp-millis' } },
    {
      name: 'levels',
      type: {
        type: 'array',
        items: {
          type: 'record',
          name: 'level',
          fields: [
            { name: 'sensor_id', type: 'int' },
            { name: 'vane', type: 'double', units: 'deg' },
          ],
        },
      },
    },
  ],
};
const MAST_KEY = { type: 'record', name: 'key', fields: [{ name: 'mast', type: 'string' }] };

async function fill(
  rig: Rig,
  name: string,
  valuesAt: (second: number, timeMs: number) => (string | Buffer)[],
  keyOf?: (index: number) => Buffer,
) {
  const topic = `${rig.prefix}-in-${name}`;
  await rig.kafka.createTopic(topic, 1);
  for (let second = 0; second < SECONDS; second++) {
    const timeMs = rig.originMs + 1000 * second;
    valuesAt(second, timeMs).forEach((value, index) =>
      rig.producer.send(topic, 0, Buffer.from(value), keyOf?.(index) as string | undefined, timeMs + 200),
    );
  }
  return topic;
}

test(
  'suggest writes a file that plan --strict accepts, and with which a worker gives the right rows',
  withRig(async (rig) => {
    const random = randomOf(7);
    const meter = (sentinelEvery: number) => (second: number, ts: number) =>
      [1, 2].map((rate) => {
        const volts = second % sentinelEvery === 1 ? -9999 : 229 + ((second * 7) % 6) * 0.4;
        return JSON.stringify({ meter: `m${rate}`, ts, seq: second, kwh: 5000 / rate + rate * second, volts });
      });
    const [schemaId, keyId] = [MAST, MAST_KEY].map((schema) =>
      rig.sourceRegistry.register(undefined, JSON.stringify(schema)),
    );
    const [mastType, keyType] = [MAST, MAST_KEY].map((schema) => Type.forSchema(schema as never));
    const [east, west, mast, odd] = await Promise.all([
      fill(rig, 'meters.east', meter(30)),
      fill(rig, 'meters.west', meter(1)),
      fill(
        rig,
        'mast',
        (second, taken) => {
          const levels = [1, 2].map((id) => ({ sensor_id: id, vane: second % 2 ? 350 : 20 }));
          return [0, 1].map(() => framed(schemaId, mastType.toBuffer({ taken, levels })));
        },
        (index) => framed(keyId, keyType.toBuffer({ mast: `mast-${index}` })),
      ),
      fill(rig, 'odd', (second) => [
        JSON.stringify({
          'a*b': '1.5',
          'x\nrules: []': random(),
          'it\'s, "an" #id': second,
          state: second % 9 ? "it's: #1" : '{b}',
          notes: [[1]],
        }),
      ]),
      fill(rig, 'archive', (second, timeMs) => [
        second % 20 ? JSON.stringify({ time: timeMs - 400 * 86_400_000, x: random() }) : 'cut sho',
      ]),
      fill(rig, 'words', (second) => [JSON.stringify({ message: `line ${second}` })]),
      fill(rig, 'binary', () => ['\u0007']),
      fill(rig, 'empty', () => []),
      ...Object.entries(SHAPES).map(([name, { valuesAt }]) =>
        fill(rig, name, (second, timeMs) => valuesAt(second, timeMs, random).map((value) => JSON.stringify(value))),
      ),
    ]);

    const registryWithPassword = rig.sourceRegistry.url.replace('//', `//reader:${PASSWORD}@`);
    const suggested = await rig.command(['suggest'], { SCHEMA_REGISTRY_URL: registryWithPassword, IDLE_TIMEOUT: 1 });
    expect(suggested).toMatchObject({ code: 0, stderr: expect.stringContaining('10 rules for 11 topics') });
    expect(suggested.stdout + suggested.stderr).not.toContain(PASSWORD);
    expect(suggested.stdout).toMatch(/nothing numeric.*\n#.*-in-words/);
    expect(suggested.stdout).toMatch(/empty.*\n#.*-in-empty/);
    expect(suggested.stdout).toMatch(/unreadable[^]*-in-binary/);
    expect(rig.sourceRegistry.writeCount + rig.internalRegistry.writeCount).toBe(0);
    expect(await rig.kafka.partitionCount(`${rig.groupId}-checkpoints`)).toBe(0);

    const rules: { topic_regex: string }[] = parse(suggested.stdout).rules;
    const rulesOf = (topic: string) => rules.filter((rule) => new RegExp(rule.topic_regex).test(topic));
    expect(rulesOf(west)).toEqual(rulesOf(east));
    expect(rulesOf(mast)).toMatchObject([{ explode: 'levels', group_by: ['levels.sensor_id', '$key.mast'] }]);
    for (const [name, { rule }] of Object.entries(SHAPES))
      expect(rulesOf(`${rig.prefix}-in-${name}`)).toMatchObject([rule]);
    expect(rules.filter((rule) => 'muted_notices' in rule)).toEqual(rulesOf(`${rig.prefix}-in-archive`));
    expect(rulesOf(`${rig.prefix}-in-archive`)).toMatchObject([
      { row_timestamp: 'write_time', muted_notices: ['many_dropped'] },
    ]);
    expect(suggested.stderr).toContain('CHECK THIS');

    // The file alone has to lead to the broker and the registries.
    const alone = {
      ...Object.fromEntries(Object.keys(rig.environment()).map((variable) => [variable, ''])),
      CONFIG_FILE: rig.file('suggested.yaml', suggested.stdout),
    };
    expect(parse(suggested.stdout)).toMatchObject({
      broker: rig.kafka.bootstrap,
      registry_url: rig.sourceRegistry.url,
    });
    expect(await rig.command(['plan', '--strict'], alone)).toMatchObject({ code: 0 });
    await rig.worker(alone);
    const secondMinuteOf = async (topic: string, count: number) => {
      const rowsOf = async () =>
        (await rig.rows(`${topic}-aggregated`)).filter(({ time }) => time === rig.originMs / 1000 + 90);
      await until(async () => (await rowsOf()).length === count, `${count} rows of ${topic}`);
      return rowsOf();
    };
    expect(await secondMinuteOf(east, 2)).toEqual(
      expect.arrayContaining(
        [1, 2].map((rate) =>
          expect.objectContaining({ meter: `m${rate}`, count: 60, increase_kwh: 60 * rate, min_volts: 229 }),
        ),
      ),
    );
    expect((await secondMinuteOf(mast, 4))[0].mean_levels_vane).toBeCloseTo(5, 9);
    expect((await secondMinuteOf(odd, 1))[0]).toMatchObject({ mean_a_b: 1.5, last_state: "it's: #1" });
    for (const [name, { seriesCount, row }] of Object.entries(SHAPES)) {
      expect(await secondMinuteOf(`${rig.prefix}-in-${name}`, seriesCount)).toContainEqual(
        expect.objectContaining(row),
      );
    }

    const again = await rig.command(['suggest', `^${rig.prefix}-in-meters\\.`]);
    expect(again.stderr).toContain('read as a regex');
    expect(again.stdout).toMatch(/No rule for 2 topics: outputs.*\n#.*east-aggregated/);
    expect(await rig.command(['suggest', `${rig.prefix}-in-meters`])).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining('Did you mean'),
    });
    rig.sourceRegistry.isDown = true;
    expect(await rig.command(['suggest', east])).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('SCHEMA_REGISTRY_URL=none'),
    });
    rig.sourceRegistry.isDown = false;
  }),
);
