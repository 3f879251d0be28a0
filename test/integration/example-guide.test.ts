import { Type } from 'avsc';
import { compareRows, expectedRows, type Row, type Sample } from '../support/expected-rows';
import { freePort } from '../support/processes';
import { until, withRig, type Rig } from '../support/rig';

const rowsIn = (jsonLines: string): Row[] => jsonLines.split('\n').flatMap((line) => (line ? [JSON.parse(line)] : []));

function useExample(rig: Rig) {
  const prefix = `${rig.prefix}-in-example`;
  rig.configure({ SOURCE_TOPIC_NAME_PREFIX: prefix, NTOPICS: 2, NFIELDS: 3 });
  return [`${prefix}-000`, `${prefix}-001`];
}

async function succeed(rig: Rig, ...words: string[]) {
  const { code, stdout } = await rig.command(words);
  expect(code).toBe(0);
  return stdout;
}

async function samplesOf(rig: Rig, topic: string): Promise<Sample[]> {
  const type = Type.forSchema(JSON.parse(rig.sourceRegistry.latest(`${topic}-value`)?.schema ?? ''));
  return (await rig.kafka.messages(topic)).map(({ value, partition, timestamp = 0 }) => {
    const { time, ...values } = value?.[0] === 0 ? type.fromBuffer(value.subarray(5)) : JSON.parse(String(value));
    expect(time).toBe(timestamp / 1000);
    return { timeMs: timestamp, partition, key: undefined, values };
  });
}

test.concurrent(
  "kafka-aggregator's guide works as it stands, in Avro and in JSON",
  withRig(async (rig) => {
    const topics = useExample(rig);
    expect(await succeed(rig, '-l', 'info', 'init-example')).toMatch(new RegExp(`^${topics[1]} +2 +created$`, 'm'));
    expect(await rig.kafka.partitionCount(topics[1])).toBe(2);
    expect(JSON.parse(await succeed(rig, 'init-example', '--json'))).toEqual(
      topics.map((topic, index) => ({ topic, schema_id: index + 1, created: false })),
    );
    expect(await succeed(rig, '-l', 'info', 'generate-agents')).toContain(`${topics[1]}-aggregated`);

    const tail = await rig.launch(['tail', topics[0], '--max-rows', '1', '--fields', 'value1']);
    await tail.untilLogged('does not exist yet');
    await rig.launch(['-l', 'info', 'worker']);
    const produce = ['-l', 'info', 'produce', '--frequency', '10', '--max-messages', '30'];
    expect(await succeed(rig, ...produce)).toContain('Sent 60 messages');
    await succeed(rig, ...produce, '--format', 'JSON');
    // Only later records close windows here.
    const beforeLastRunMs = Date.now();
    await succeed(rig, ...produce.slice(0, -1), '40');

    expect(await tail.exited).toBe(0);
    expect(tail.stdout).toMatch(/^\S+-000-aggregated .* count=\d+\n +field +min .* max\n +value1( +0\.\d+){7}\n\n$/);
    for (const topic of topics) {
      const samples = await samplesOf(rig, topic);
      expect(samples).toHaveLength(100);
      const closedThroughMs = Math.ceil(beforeLastRunMs / 1000) * 1000;
      const expected = expectedRows(samples, { closedThroughMs });
      const isClosed = (row: Row) => Number(row.time) * 1000 < closedThroughMs;
      const all = await rig.launch(['tail', `${topic}-aggregated`, '--json', '--from-beginning']);
      await all.until(() => rowsIn(all.stdout.replace(/.*$/, '')).some((row) => !isClosed(row)), 'the last row');
      await all.stop();
      const comparison = compareRows(rowsIn(all.stdout).filter(isClosed), expected);
      expect(comparison).toEqual({ missing: [], repeated: [], wrong: [] });
    }
  }),
);

test.concurrent(
  'tail shows committed rows only, through a change of schema, and passes what is not a row',
  withRig(async (rig) => {
    const topic = `${rig.prefix}-out`;
    await rig.kafka.createTopic(topic, 1);
    const producer = await rig.newProducer({ 'transactional.id': `${rig.prefix}-writer` });
    const send = (row: Record<string, number>) => {
      const fields = Object.keys(row).map((name) => ({ name, type: 'double' }));
      const schema = { type: 'record' as const, name: 'Row', fields };
      const frame = Buffer.from([0, 0, 0, 0, rig.internalRegistry.register(undefined, JSON.stringify(schema))]);
      producer.send(topic, 0, Buffer.concat([frame, Type.forSchema(schema).toBuffer(row)]), undefined, Date.now());
    };
    await producer.begin();
    send({ time: -1 });
    await producer.end('abort');
    await producer.begin();
    const early = Array.from({ length: 20 }, (_, time) => ({ time }));
    early.forEach(send);
    for (const value of [null, Buffer.from('text')]) producer.send(topic, 0, value, undefined, Date.now());
    send({ time: 20, mean_x: NaN });
    await producer.end('commit');
    await until(async () => (await rig.kafka.messages(topic)).length > 0, "the commit's marker");

    const words = ['tail', topic, '--json', '--exit-at-end'];
    const last = { time: 20, mean_x: 'NaN' };
    const following = await rig.launch(['tail', topic, '--json']);
    await following.untilLogged('mean_x');
    await following.stop();
    expect(rowsIn(following.stdout)).toEqual([...early.slice(-6), last]);
    const whole = await rig.command([...words, '--from-beginning']);
    expect(rowsIn(whole.stdout)).toEqual([...early, last]);
    expect(whole).toMatchObject({ code: 0, stderr: expect.stringContaining('not Avro rows') });
    const misdirected = await rig.command(words, { INTERNAL_SCHEMA_REGISTRY_URL: rig.sourceRegistry.url });
    expect(misdirected).toMatchObject({ code: 1, stderr: expect.stringContaining('INTERNAL_SCHEMA_REGISTRY_URL') });
  }),
);

test.concurrent(
  'each failure says what to do',
  withRig(async (rig) => {
    useExample(rig);
    const nobody = `127.0.0.1:${await freePort()}`;
    const cases: [string[], Record<string, string>, number, string][] = [
      [['init-example'], { KAFKA_BROKER_URL: nobody }, 1, 'KAFKA_BROKER_URL'],
      [['init-example'], { SCHEMA_REGISTRY_URL: `http://${nobody}` }, 1, 'SCHEMA_REGISTRY_URL'],
      [['produce'], { KAFKA_BROKER_URL: nobody }, 1, 'KAFKA_BROKER_URL'],
      [['produce'], {}, 1, 'kafkaaggregator init-example'],
      [['produce', '--format', 'xml'], {}, 2, 'avro, json, protobuf or json-schema'],
      [['tail', `${rig.prefix}-absent`], {}, 1, 'kafkaaggregator plan'],
      [['tail', 'any', '--max-rows', '1,5'], {}, 2, 'whole number'],
    ];
    const results = await Promise.all(cases.map(([words, environment]) => rig.command(words, environment)));
    expect(results).toMatchObject(cases.map(([, , code, cure]) => ({ code, stderr: expect.stringContaining(cure) })));
  }),
);
