import { createServer, get } from 'node:http';
import { freePort, LOOPBACK } from '../support/processes';
import { type Rig, withRig } from '../support/rig';
import { schemaOfDoubles, type SourceTopic } from '../support/source-topic';

const containing = (text: string) => expect.stringContaining(text);

function rangeOf(source: SourceTopic, fromSeconds: number, toSeconds: number) {
  const [from, to] = [fromSeconds, toSeconds].map((seconds) => new Date(source.timeMsOf(seconds)).toISOString());
  return ['backfill', '--from', from, '--to', to];
}

function forgetSubject(rig: Rig, source: SourceTopic) {
  return fetch(`${rig.sourceRegistry.url}/subjects/${source.name}-value`, { method: 'DELETE' });
}

/** The source registry, but out of order for one schema id. */
async function registryWithout(rig: Rig, schemaId: number) {
  const port = await freePort();
  const server = createServer((request, response) => {
    if (request.url?.startsWith(`/schemas/ids/${schemaId}`)) response.writeHead(503).end();
    else
      get(rig.sourceRegistry.url + request.url, (answer) => answer.pipe(response.writeHead(answer.statusCode ?? 502)));
  });
  server.listen(port, LOOPBACK);
  rig.defer(() => server.close());
  return `http://${LOOPBACK}:${port}`;
}

test.concurrent(
  'backfill gives the live rows of the whole windows in its range, beside a running worker',
  withRig(async (rig) => {
    const source = await rig.topic('a');
    const settings = { TOPIC_REGEX: `${source.name}$`, WINDOW_SIZE: 2 };
    await source.fill(0, 30);
    await rig.worker(settings);
    await rig.expectClosedRows(source, { sizeMs: 2000 });

    const renamed = { ...settings, TOPIC_RENAME_FORMAT: '{source_topic_name}-again' };
    expect(await rig.command(rangeOf(source, 5, 21), renamed)).toMatchObject({ code: 0 });
    const inRange = (await rig.rows(source.output)).slice(3, 10);
    expect(inRange.map((row) => Number(row.time) - rig.originMs / 1000)).toEqual([7, 9, 11, 13, 15, 17, 19]);
    const close = (value: unknown) => expect.closeTo(Number(value), 9);
    expect(await rig.rows(`${source.name}-again`)).toEqual(
      inRange.map((row) => Object.fromEntries(Object.entries(row).map(([name, value]) => [name, close(value)]))),
    );

    // The live worker goes on as if nothing had happened.
    await source.fill(30, 36);
    await rig.expectClosedRows(source, { sizeMs: 2000 });
  }),
);

test.concurrent(
  'a killed backfill resumes, and a finished one adds nothing',
  withRig(async (rig) => {
    const source = await rig.topic('a');
    await source.fill(0, 25);
    const laterId = rig.sourceRegistry.register(undefined, schemaOfDoubles(['x', 'y'], 'Later'));
    source.useSchemaId(laterId);
    await source.fill(25, 60);
    const words = rangeOf(source, 0, 60);

    // It can't get past the change of schema, so it is certain to be killed part of the way.
    const stuck = await rig.launch(words, {
      WINDOW_SIZE: 10,
      SCHEMA_REGISTRY_URL: await registryWithout(rig, laterId),
    });
    await rig.expectAllRows(source, { sizeMs: 10_000, closedThroughMs: source.timeMsOf(20) });
    expect(stuck.isRunning).toBe(true);
    await stuck.kill();

    for (const state of ['is complete', 'was already complete']) {
      expect(await rig.command(words, { WINDOW_SIZE: 10 })).toMatchObject({ code: 0, stdout: containing(state) });
      expect(await rig.rows(source.output)).toHaveLength(6);
    }
    await rig.expectAllRows(source, { sizeMs: 10_000 });
  }),
);

test.concurrent(
  'other settings need --again, which resumes after a kill and leaves other topics alone',
  withRig(async (rig) => {
    const [source, other] = [await rig.topic('a'), await rig.topic('b')];
    await Promise.all([source.fill(0, 25), other.fill(0, 60)]);
    const laterId = rig.sourceRegistry.register(undefined, schemaOfDoubles(['x', 'y'], 'Later'));
    source.useSchemaId(laterId);
    await source.fill(25, 60);
    const words = rangeOf(source, 0, 60);
    rig.configure({ WINDOW_SIZE: 10 });
    expect(await rig.command(words)).toMatchObject({ code: 0 });

    const sums = { OPERATIONS: 'sum', TOPIC_REGEX: `${source.name}$` };
    const refusal = expect.stringMatching(/Nothing was done.*operations was .*mean.*--again/);
    expect(await rig.command(words, sums)).toMatchObject({ code: 1, stderr: refusal });
    const sumCount = async () => (await rig.rows(source.output)).filter((row) => 'sum_x' in row).length;
    const url = await registryWithout(rig, laterId);
    const stuck = await rig.launch([...words, '--again'], { ...sums, SCHEMA_REGISTRY_URL: url });
    await stuck.until(async () => (await sumCount()) === 2, 'the rows before the change of schema');
    await stuck.untilLogged('already written stay');
    await stuck.untilLogged(source.name, `read schema ${laterId}`);
    await stuck.kill();

    expect(await rig.command([...words, '--again'], sums)).toMatchObject({ code: 0 });
    expect([await sumCount(), (await rig.rows(source.output)).length]).toEqual([6, 12]);
    const untouched = await rig.command([...words, '--json'], { TOPIC_REGEX: `${other.name}$` });
    expect(JSON.parse(untouched.stdout)).toMatchObject({ already_complete: true, rows_written: 0 });
  }),
);

test.concurrent(
  'a backfill that gives no row fails, says why, and can be done again with the cure',
  withRig(async (rig) => {
    const [source, texts] = [await rig.topic('a', { partitions: 1 }), await rig.topic('b', { partitions: 1 })];
    for (let second = 0; second < 20; second++) {
      source.sendRaw(second, 0, Buffer.from(JSON.stringify({ t: source.timeMsOf(second), x: 1 })));
      texts.sendRaw(second, 0, Buffer.from(JSON.stringify({ t: source.timeMsOf(second) / 1000 })));
    }
    await forgetSubject(rig, source);
    await forgetSubject(rig, texts);
    const words = rangeOf(source, 0, 20);
    rig.configure({ WINDOW_SIZE: 10, TIMESTAMP_FIELD: 't', TIMESTAMP_UNIT: 's', EXCLUDED_FIELD_NAMES: 't' });
    for (let run = 0; run < 2; run++) {
      const { code, stderr } = await rig.command(words);
      expect(stderr).toMatch(/-a-aggregated: Of 20 records, 20 were dropped as .*timestamp_unit[^]*--again/);
      expect(stderr).toMatch(/-b-aggregated: Of 20 records, 20 had nothing numeric/);
      expect(code).toBe(1);
    }

    const { code, stderr } = await rig.command([...words, '--again'], { TIMESTAMP_UNIT: 'ms' });
    expect(await rig.rows(source.output)).toMatchObject(Array(2).fill({ count: 10, mean_x: 1 }));
    // These times are now in 1970, and so outside the range.
    expect(stderr).toMatch(/-b-aggregated: About 20 records have a Kafka timestamp in the range, but no t/);
    expect(stderr).not.toContain('-a-aggregated: ');
    expect(code).toBe(1);
  }),
);

test.concurrent(
  'under ignore_kafka_timestamp it finds records that are stamped long before the range',
  withRig(async (rig) => {
    const source = await rig.topic('a', { partitions: 1 });
    for (const x of [1, 2, 6]) source.sendRaw(-86_400, 0, Buffer.from(JSON.stringify({ t: source.timeMsOf(x), x })));
    const settings = { WINDOW_SIZE: 10, TIMESTAMP_FIELD: 't', TIMESTAMP_UNIT: 'ms', IGNORE_KAFKA_TIMESTAMP: 'true' };
    await forgetSubject(rig, source);
    expect(await rig.command(rangeOf(source, 0, 10), settings)).toMatchObject({ code: 0 });
    expect(await rig.rows(source.output)).toMatchObject([{ count: 3, mean_x: 3 }]);
  }),
);

test.concurrent(
  'a backfill shows the schema that it waits for, ends when the topic is held, and loses nothing',
  withRig(async (rig) => {
    const source = await rig.topic('a');
    source.useSchemaId(2);
    await source.fill(0, 20);
    const words = rangeOf(source, 0, 20);
    rig.configure({ WINDOW_SIZE: 10, SCHEMA_WAIT: 1 });
    const held = await rig.launch(words);
    await held.untilLogged(source.name, /id 2\b/);
    await held.until(() => !held.isRunning, 'the backfill to end');
    expect(await held.exited).toBe(1);
    expect(held.stderr).toMatch(/stopped with 0 of 1 topics done.*\n.*id 2\b/);

    expect(rig.sourceRegistry.register(undefined, schemaOfDoubles(['x', 'y'], 'Late'))).toBe(2);
    expect(await rig.command(words)).toMatchObject({ code: 0 });
    await rig.expectAllRows(source, { sizeMs: 10_000 });
  }),
);

test.concurrent(
  'a backfill ends by saying that its output will delete the rows',
  withRig(async (rig) => {
    const source = await rig.topic('a');
    await rig.kafka.createTopic(source.output, 1, { 'retention.ms': '7200000' });
    await source.fill(0, 10);
    const stdout = expect.stringMatching(/is complete.*\nNotice rows_expire for .*retention\.ms/);
    expect(await rig.command(rangeOf(source, 0, 10), { WINDOW_SIZE: 10 })).toMatchObject({ code: 0, stdout });
  }),
);
