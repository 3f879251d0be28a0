import { until, withRig } from '../support/rig';

const METERS = 300;
const SETTINGS = {
  WINDOW_SIZE: 60,
  IDLE_TIMEOUT: 600,
  GROUP_BY: 'meter',
  TOPIC_PARTITIONS: 1,
  FIELDS: '[{match: kwh, kind: counter}]',
};

test.concurrent(
  'carries that outgrow a checkpoint survive a kill, and backfill and reset read back for them',
  withRig(async (rig) => {
    const topic = `${rig.prefix}-in-meters`;
    await rig.kafka.createTopic(topic, 1);
    const send = (second: number) => {
      for (let meter = 0; meter < METERS; meter++) {
        const json = JSON.stringify({ meter, kwh: meter + second });
        rig.producer.send(topic, 0, Buffer.from(json), undefined, rig.originMs + 1000 * second);
      }
      return rig.producer.flush();
    };
    const increases = async (output: string, count: number) => {
      await until(async () => (await rig.rows(output)).length >= count, `the rows of ${output}`);
      return (await rig.rows(output)).map((row) => row.increase_kwh);
    };
    const each = (...values: number[]) => values.flatMap((value) => Array<number>(METERS).fill(value));
    rig.configure({ ...SETTINGS, TOPIC_REGEX: `^${topic}$` });
    await send(50);
    await send(70);
    const first = await rig.worker();
    expect(await increases(`${topic}-aggregated`, METERS)).toEqual(each(0));
    await first.kill();
    await send(130);
    const second = await rig.worker();
    expect(await increases(`${topic}-aggregated`, 2 * METERS)).toEqual(each(0, 20));
    await second.stop();

    const [from, to] = [60, 120].map((seconds) => String(rig.originMs / 1000 + seconds));
    const again = { TOPIC_RENAME_FORMAT: 'again-{source_topic_name}' };
    expect((await rig.command(['backfill', '--from', from, '--to', to], again)).code).toBe(0);
    expect(await increases(`again-${topic}`, METERS)).toEqual(each(20));

    expect((await rig.command(['reset', topic, '--to', from, '--yes'])).code).toBe(0);
    await rig.worker();
    expect(await increases(`${topic}-aggregated`, 3 * METERS)).toEqual(each(0, 20, 20));
  }),
);

test.concurrent(
  'plan points out an angle, a counter and names that fit nothing',
  withRig(async (rig) => {
    const topic = `${rig.prefix}-in-mast`;
    await rig.kafka.createTopic(topic, 1);
    const fields = [
      { name: 'wind', type: 'double', units: 'deg' },
      { name: 'rain', type: 'double' },
      { name: 'ok', type: 'boolean' },
    ];
    rig.sourceRegistry.register(`${topic}-value`, JSON.stringify({ type: 'record', name: 'Mast', fields }));
    for (let second = 0; second < 60; second++) {
      const json = JSON.stringify({ wind: (355 + (second % 10)) % 360, rain: second, ok: true });
      rig.producer.send(topic, 0, Buffer.from(json), undefined, rig.originMs + 1000 * second);
    }
    await rig.producer.flush();
    const plan = async (settings: Record<string, string>) =>
      (await rig.command(['plan'], { WINDOW_SIZE: 20, ...settings })).stdout;
    const plain = await plan({ FIELDS: '[{match: Rain, kind: counter}]' });
    expect(plain).toContain('{match: wind, kind: angle, range: [0, 360]}');
    expect(plain).toContain('looks_like_counter: rain');
    expect(plain).toContain('"Rain" in fields fits no field');
    expect(await plan({ WHERE: '{ok: false}' })).toContain('None of the 60 sampled messages passes where');
    const cured = await plan({
      FIELDS: '[{match: rain, kind: counter}, {match: wind, kind: angle}]',
      WHERE: '{ok: true}',
    });
    expect(cured).toContain('rain (counter: increase rate)');
    expect(cured).not.toContain('notice');
  }),
);
