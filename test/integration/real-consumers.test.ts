import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ensureJavaAvro } from '../../scripts/setup/clients';
import { startClickHouse } from '../support/clickhouse';
import { javaCommand } from '../support/kafka-jars';
import { addAbortedRow, forTank, JOINED, recipe, writePumpAndTank } from '../support/recipes';
import { type Rig, until, withRig } from '../support/rig';

const STATES = 'fields: [{ match: mode, kind: state, states: [run] }]\n';

test.concurrent.each(['avro', 'json'])("the manual's ClickHouse recipe joins two outputs in %s", (format) =>
  withRig(async (rig) => {
    await writePumpAndTank(rig, recipe('settings for SQL', rig), { OUTPUT_FORMAT: format });
    const otherSite = (value: Buffer) => Buffer.from(value.toString('latin1').replace(/hill|rje /, 'xxxx'), 'latin1');
    await addAbortedRow(rig, `${rig.prefix}-in-pump-aggregated`, otherSite);
    const avro = recipe('ClickHouse tables', rig);
    const tables = format === 'avro' ? avro : avro.replace(/'AvroConfluent',[^;]*/, "'JSONEachRow'");
    // The same table again, with an array and with a column that can't be null.
    const variant = tables
      .replace(/pump(?!-aggregated)/g, 'variant')
      .replace('mean_flow Nullable(Float64)', 'mean_flow Float64, mean_temps Array(Nullable(Float64))');
    const query = startClickHouse(rig);
    for (const statement of (tables + forTank(tables) + variant).split(';').slice(0, -1)) await query(statement);
    for (const table of ['pump', 'tank', 'variant']) {
      await until(async () => (await query(`SELECT * FROM ${table}`)).length >= 3, `the rows of ${table}`);
    }

    const startOf = (minute: number) => new Date(rig.originMs + 60_000 * minute).toISOString().replace(/T(.*)Z/, ' $1');
    expect((await query(recipe('ClickHouse join', rig))).map(Object.values)).toEqual(
      JOINED.map(({ minute, ...row }) => [startOf(minute), ...Object.values(row)]),
    );
    expect(await query('SELECT avg(mean_flow) AS flow, sum(count) AS count FROM pump')).toEqual([
      { flow: 4.3, count: 4 },
    ]);
    expect(await query("SELECT mean_flow, mean_temps FROM variant WHERE site = 'hill' ORDER BY time")).toEqual([
      { mean_flow: 1.6, mean_temps: [2, null] },
      { mean_flow: 0, mean_temps: [] },
    ]);
  })(),
);

/** The rows of the site `hill`, each read with the subject's latest schema. NaN is text. */
async function readInJava(rig: Rig, output: string) {
  const latest = rig.internalRegistry.latest(`${output}-value`)?.schema;
  const lines = (await rig.kafka.messages(output)).map(({ value }) =>
    [rig.internalRegistry.schemaText(value.readInt32BE(1)), latest, value]
      .map((part) => Buffer.from(part).toString('base64'))
      .join(' '),
  );
  const program = join(__dirname, '..', 'support', 'clients', 'ReadRows.java');
  const run = promisify(execFile)(javaCommand(), ['-XX:TieredStopAtLevel=1', '-cp', ensureJavaAvro(), program]);
  run.child.stdin.end(lines.join('\n'));
  const rows = (await run).stdout.trim().split('\n');
  return rows.map((row) => JSON.parse(row)).filter((row) => row.site === 'hill');
}

test.concurrent.each([true, false])(
  "Java's Avro reads rows with nullable_statistics %s, across a new version",
  (isNullable) =>
    withRig(async (rig) => {
      const settings = `window_size: 1m\noperations: [mean, count]\ngroup_by: [site]\nnullable_statistics: ${isNullable}\n${STATES}`;
      await writePumpAndTank(rig, settings);
      const [source, output] = [`${rig.prefix}-in-pump`, `${rig.prefix}-in-pump-aggregated`];
      rig.producer.send(source, 0, Buffer.from('{"site":"hill","rpm":0.1}'), undefined, rig.originMs + 140_000);
      rig.producer.send(source, 0, Buffer.from('{"site":"hill"}'), undefined, rig.originMs + 190_000);
      await rig.worker({ CONFIG_FILE: rig.file('settings.yaml', settings), WINDOW_BOUNDS: 'true' });
      await until(async () => (await rig.kafka.messages(output)).length === 4, 'the row of the new version');

      const missing = isNullable ? null : 'NaN';
      expect(await readInJava(rig, output)).toMatchObject([
        {
          time: rig.originMs / 1000 + 30,
          window_start: null,
          mean_flow: 1.6,
          mean_temps: [2, missing],
          count_temps: [2, 0],
          share_mode_run: 0.8,
          last_mode: 'run',
          mean_rpm: null,
        },
        { count: 1, mean_flow: missing, count_flow: 0, mean_temps: [], share_mode_run: 1 },
        { window_start: rig.originMs + 120_000, window_end: rig.originMs + 180_000, mean_flow: 0, mean_rpm: 0.1 },
      ]);
    })(),
);
