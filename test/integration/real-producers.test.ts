import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ensurePythonClients } from '../../scripts/setup/clients';
import { Apicurio } from '../support/apicurio';
import { type Rig, until, withRig } from '../support/rig';

const record = (name: string, fields: object) => ({
  type: 'record',
  name,
  fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
});
const object = (title: string, properties: object) => ({
  $schema: 'http://json-schema.org/draft-07/schema#',
  title,
  type: 'object',
  properties,
});

/** The value's message is nested and not the file's first, so its indexes are not the short form. */
function protobuf(syntax: string, label: string) {
  const head = `syntax = "${syntax}"; package ${syntax};`;
  const references = {
    [`wind_${syntax}.proto`]: `${head} message Wind { ${label} float speed = 1; }`,
    [`reading_${syntax}.proto`]: `${head}
      import "wind_${syntax}.proto";
      import "google/protobuf/timestamp.proto";
      message Key { ${label} string meter = 1; }
      message Site {
        message Reading {
          ${label} google.protobuf.Timestamp at = 1;
          ${label} sint64 pulses = 2;
          optional double temp = 3;
          repeated int32 levels = 4;
          ${label} Wind wind = 5;
        }
      }`,
  };
  return { type: 'PROTOBUF', references, key: `${syntax}.Key`, value: `${syntax}.Site.Reading` };
}

/** One reading in each format, with a reference to another schema and a record as its key. */
const FORMATS = {
  Avro: {
    type: 'AVRO',
    references: { 'lab.Wind': record('lab.Wind', { speed: 'float' }) },
    key: record('lab.Key', { meter: 'string' }),
    value: record('lab.Reading', {
      at: 'string',
      pulses: 'long',
      temp: ['null', 'double'],
      levels: { type: 'array', items: 'int' },
      wind: 'lab.Wind',
    }),
  },
  proto3: protobuf('proto3', ''),
  proto2: protobuf('proto2', 'required'),
  'JSON Schema': {
    type: 'JSON',
    references: { 'wind.json': object('Wind', { speed: { type: 'number' } }) },
    key: object('Key', { meter: { type: 'string' } }),
    value: object('Reading', {
      at: { type: 'string', format: 'date-time' },
      pulses: { type: 'integer' },
      temp: { type: ['number', 'null'] },
      levels: { type: 'array', items: { type: 'integer' } },
      wind: { $ref: 'wind.json' },
    }),
  },
};

let apicurio: Apicurio;
beforeAll(async () => void (apicurio = await Apicurio.start()));
afterAll(() => apicurio?.stop());

/** Gives the rows that are expected. The zeros are left out on the wire in proto3. */
async function produce(rig: Rig, format: string, framing: string, registry: string) {
  const topic = `${rig.prefix}-in-${format.replace(' ', '')}`;
  await rig.kafka.createTopic(topic, 1);
  const messages = (
    [
      [1, 'a', -4, 20.5, [1, -2], 1.5],
      [2, 'a', 0, null, [3], 0],
      [3, 'b', 2 ** 40, 0, [], 4],
      [25, 'a', 1, 1, [], 1],
    ] as const
  ).map(([seconds, meter, pulses, temp, levels, speed]) => ({
    key: { meter },
    value: { at: new Date(rig.originMs + 1000 * seconds).toISOString(), pulses, temp, levels, wind: { speed } },
  }));
  const run = promisify(execFile)(ensurePythonClients(), [join(__dirname, '..', 'support', 'clients', 'produce.py')]);
  run.child.stdin.end(
    JSON.stringify({ ...FORMATS[format], bootstrap: rig.kafka.bootstrap, registry, topic, framing, messages }),
  );
  await run;
  return `${topic}-aggregated`;
}

async function expectRows(rig: Rig, registry: string, framing: string) {
  const outputs = [];
  // In turn, since Apicurio's in-memory database fails registrations that overlap.
  for (const format of Object.keys(FORMATS)) outputs.push(await produce(rig, format, framing, registry));
  const settings = {
    WINDOW_SIZE: 10,
    OPERATIONS: 'mean',
    TIMESTAMP_FIELD: 'at',
    GROUP_BY: '$key.meter',
    TOPIC_PARTITIONS: 1,
  };
  const worker = await rig.worker({ ...settings, SCHEMA_REGISTRY_URL: registry });
  const window = { time: rig.originMs / 1000 + 5, window_size: 10 };
  for (const output of outputs) {
    const hasRows = async () => {
      expect(worker.logRecords().filter(({ level, topic }) => level === 'error' && topic)).toEqual([]);
      return (await rig.rows(output)).length >= 2;
    };
    await until(hasRows, `the rows of ${output}`);
    expect({ output, rows: await rig.rows(output) }).toEqual({
      output,
      rows: [
        {
          ...window,
          count: 2,
          key_meter: 'a',
          mean_pulses: -2,
          mean_temp: 20.5,
          mean_levels: [2, -2],
          mean_wind_speed: 0.75,
        },
        {
          ...window,
          count: 1,
          key_meter: 'b',
          mean_pulses: 2 ** 40,
          mean_temp: 0,
          mean_levels: [],
          mean_wind_speed: 4,
        },
      ],
    });
  }
}

test.each(['prefix', 'header id'])("Confluent's serializers are read through Apicurio, with a %s", (framing) =>
  withRig((rig) => expectRows(rig, apicurio.url, framing))(),
);

// This release of Apicurio has no GUIDs.
test(
  "Confluent's serializers are read through the embedded registry, with a header GUID",
  withRig((rig) => expectRows(rig, rig.sourceRegistry.url, 'header GUID')),
);
