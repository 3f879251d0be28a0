import { type Rig, until, withRig } from '../support/rig';

async function succeed(rig: Rig, ...words: string[]) {
  expect(await rig.command(words)).toMatchObject({ code: 0, stderr: '' });
}

function useExample(rig: Rig) {
  rig.configure({
    SOURCE_TOPIC_NAME_PREFIX: `${rig.prefix}-in`,
    NTOPICS: 1,
    NFIELDS: 2,
    FREQUENCY: 1000,
    OPERATIONS: 'count',
  });
  return `${rig.prefix}-in-000`;
}

test.concurrent(
  'the example is produced in every format into one topic, and all of it is aggregated',
  withRig(async (rig) => {
    const topic = useExample(rig);
    await succeed(rig, 'init-example');
    for (const format of ['protobuf', 'JSON-Schema', 'json', 'avro']) await succeed(rig, 'produce', '--format', format);
    expect(rig.sourceRegistry.subjects()).toEqual(['value', 'protobuf', 'json-schema'].map((end) => `${topic}-${end}`));

    await rig.worker({ IDLE_TIMEOUT: 1 });
    const sumOf = async (name: string) =>
      (await rig.rows(`${topic}-aggregated`)).reduce((sum, row) => sum + Number(row[name]), 0);
    await until(async () => (await sumOf('count')) === 40, 'the rows of 40 messages');
    expect([await sumOf('count_value0'), await sumOf('count_value1')]).toEqual([40, 40]);
  }),
);

test.concurrent(
  'without a registry the example is plain JSON',
  withRig(async (rig) => {
    const topic = useExample(rig);
    rig.configure({ SCHEMA_REGISTRY_URL: 'None' });
    await succeed(rig, 'init-example');
    await succeed(rig, 'produce');
    const [{ value }] = await rig.kafka.messages(topic);
    expect(Object.keys(JSON.parse(String(value)))).toEqual(['time', 'value0', 'value1']);
    const refusal = { code: 2, stderr: expect.stringContaining('protobuf needs a registry') };
    expect(await rig.command(['produce', '--format', 'protobuf'])).toMatchObject(refusal);
  }),
);
