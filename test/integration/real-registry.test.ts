import { type Schema, Type } from 'avsc';
import { Apicurio } from '../support/apicurio';
import { compareRows, expectedRows, isFlawless, type Row } from '../support/expected-rows';
import { type Rig, until, withRig } from '../support/rig';
import { schemaOfDoubles, SourceTopic } from '../support/source-topic';

// The tests run in turn: Apicurio's in-memory database fails registrations that overlap, and one test foretells an id.
let registry: Apicurio;
beforeAll(async () => void (registry = await Apicurio.start()));
afterAll(() => registry?.stop());

const withRegistry = (body: (rig: Rig) => Promise<void>) =>
  withRig(body, () => ({
    environment: { SCHEMA_REGISTRY_URL: registry.url, INTERNAL_SCHEMA_REGISTRY_URL: registry.url, WINDOW_SIZE: 10 },
  }));

/** A second object for the same topic sends records of another schema. */
function sourceOf(rig: Rig, schemaId: number, fields = ['x', 'y']): SourceTopic {
  const spec = { name: `${rig.prefix}-in-a`, partitionCount: 1, fields, schemaId, originMs: rig.originMs };
  return new SourceTopic({ ...spec, seed: fields.join() }, rig.producer);
}

async function newSource(rig: Rig): Promise<SourceTopic> {
  const source = sourceOf(
    rig,
    await registry.register(`${rig.prefix}-in-a-value`, schemaOfDoubles(['x', 'y'], rig.prefix)),
  );
  await rig.kafka.createTopic(source.name, 1);
  return source;
}

/** Waits for that many rows, and reads them as any consumer would: with the schemas that the registry gives. */
async function rowsOf(rig: Rig, { output }: SourceTopic, count: number): Promise<Row[]> {
  const messages = await until(async () => {
    rig.checkWorkers();
    const found = await rig.kafka.messages(output);
    return found.length >= count && found;
  }, `${count} rows of ${output}`);
  const rows: Row[] = [];
  for (const value of messages.map((message) => message.value as Buffer)) {
    const type = Type.forSchema(JSON.parse(await registry.schemaText(value.readInt32BE(1))));
    rows.push({ ...type.fromBuffer(value.subarray(5)) });
  }
  return rows;
}

function expectRight(rows: Row[], source: SourceTopic, closedThroughSeconds: number): void {
  const expected = expectedRows(source.samples, {
    sizeMs: 10_000,
    closedThroughMs: source.timeMsOf(closedThroughSeconds),
  });
  expect(rows).toHaveLength(expected.length);
  expect(isFlawless(compareRows(rows, expected))).toBe(true);
}

test(
  'a backlog gives right rows, and a new field reaches them under BACKWARD',
  withRegistry(async (rig) => {
    const source = await newSource(rig);
    const subjects = [`${source.name}-value`, `${source.output}-value`];
    for (const subject of subjects) await registry.setCompatibility(subject, 'BACKWARD');
    await source.fill(0, 35);
    await rig.worker();
    expectRight(await rowsOf(rig, source, 3), source, 30);

    const fields = ['x', 'y', 'z'].map((name) => ({ name, type: 'double', default: 0 }));
    const id = await registry.register(subjects[0], JSON.stringify({ type: 'record', name: rig.prefix, fields }));
    const wider = sourceOf(rig, id, ['x', 'y', 'z']);
    await wider.fill(40, 65);
    const rows = await rowsOf(rig, source, 6);
    expect(rows[3]).toMatchObject({ count: 50 });
    expectRight(rows.slice(4), wider, 60);
    expect(await registry.request('GET', `subjects/${subjects[1]}/versions`)).toEqual([1, 2]);
    const tail = await rig.launch(['tail', source.output, '--json']);
    await tail.untilLogged('mean_z');
  }),
);

test(
  'a schema is read with the schemas that it refers to',
  withRegistry(async (rig) => {
    const record = (name: string, fields: Record<string, string>) => ({
      type: 'record',
      name: `${rig.prefix}.${name}`,
      fields: Object.entries(fields).map(([field, type]) => ({ name: field, type })),
    });
    const referenceTo = (name: string) => ({
      name: `${rig.prefix}.${name}`,
      subject: `${rig.prefix}-${name}`,
      version: 1,
    });
    const schemas = [
      record('Speed', { mps: 'double' }),
      record('Wind', { speed: `${rig.prefix}.Speed` }),
      record('Weather', { wind: `${rig.prefix}.Wind` }),
    ];
    const [speed, wind, weather] = schemas.map((schema) => JSON.stringify(schema));
    await registry.register(`${rig.prefix}-Speed`, speed);
    await registry.register(`${rig.prefix}-Wind`, wind, [referenceTo('Speed')]);
    // As under RecordNameStrategy, the topic has no subject of its own.
    const id = await registry.register(`${rig.prefix}-Weather`, weather, [referenceTo('Wind')]);
    const source = sourceOf(rig, id);
    await rig.kafka.createTopic(source.name, 1);
    const types = {};
    const [, , type] = schemas.map((schema) => Type.forSchema(schema as Schema, { registry: types }));
    const header = Buffer.alloc(5);
    header.writeInt32BE(id, 1);
    for (const second of [1, 2, 6, 15]) {
      source.sendRaw(second, 0, Buffer.concat([header, type.toBuffer({ wind: { speed: { mps: second } } })]));
    }
    await rig.worker();
    expect(await rowsOf(rig, source, 1)).toMatchObject([{ count: 3, mean_wind_speed_mps: 3 }]);
  }),
);

test(
  'a refused output schema holds the topic and names the cure, which lifts it',
  withRegistry(async (rig) => {
    const source = await newSource(rig);
    const subject = `${source.output}-value`;
    await registry.register(subject, schemaOfDoubles(['price'], `${rig.prefix}Order`));
    await registry.setCompatibility(subject, 'FULL');
    await source.fill(0, 25);
    const worker = await rig.worker();
    await worker.untilLogged(subject, 'HTTP 409', 'compatibility to BACKWARD or NONE');
    await worker.untilMetric('topic_error', 1);
    expect(await rig.kafka.messages(source.output)).toEqual([]);

    await registry.setCompatibility(subject, 'NONE');
    expectRight(await rowsOf(rig, source, 2), source, 20);
    await worker.untilMetric('topic_error', 0);
  }),
);

test(
  'a wrong registry holds the topic, and the right one then gives every row',
  withRegistry(async (rig) => {
    const source = await newSource(rig);
    await source.fill(0, 25);
    const wrongPath = await rig.worker({ SCHEMA_REGISTRY_URL: new URL('/apis/none', registry.url).href });
    await wrongPath.untilLogged(source.name, 'SCHEMA_REGISTRY_URL');
    await wrongPath.stop();
    const empty = await rig.worker({ SCHEMA_REGISTRY_URL: rig.sourceRegistry.url, SCHEMA_WAIT: 1 });
    await empty.untilLogged(source.name, 'loses nothing');
    await empty.stop();

    await rig.worker();
    expectRight(await rowsOf(rig, source, 2), source, 20);
  }),
);

test(
  'old records wait for a schema that is registered late',
  withRegistry(async (rig) => {
    const nextId = (await registry.register(rig.prefix, schemaOfDoubles(['z'], rig.prefix))) + 1;
    const source = sourceOf(rig, nextId);
    await rig.kafka.createTopic(source.name, 1);
    await source.fill(0, 25);
    const worker = await rig.worker();
    await worker.untilLogged(source.name, `id ${nextId}`);

    expect(await registry.register(`${source.name}-value`, schemaOfDoubles(['x', 'y'], rig.prefix))).toBe(nextId);
    expectRight(await rowsOf(rig, source, 2), source, 20);
  }),
);
