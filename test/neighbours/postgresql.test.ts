import { execFile, execFileSync, spawn } from 'node:child_process';
import { chownSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { toolPath } from '../../scripts/tools';
import { ROOT } from '../support/manual';
import { endProcess, freePort, LOOPBACK, tieToThisProcess } from '../support/processes';
import { addAbortedRow, forTank, JOINED, recipe, writePumpAndTank } from '../support/recipes';
import { type Rig, until, withRig } from '../support/rig';
import { startTelegraf } from '../support/telegraf';

const run = promisify(execFile);
const NOBODY = 65_534;

/** A new server on loopback, until the rig stops. */
async function startPostgres(rig: Rig) {
  const folder = mkdtempSync(join(tmpdir(), 'kafkaaggregator-postgres-'));
  // It refuses to run as root.
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) chownSync(folder, NOBODY, NOBODY);
  const options = { ...user, cwd: folder };
  execFileSync(
    toolPath('initdb'),
    ['-D', folder, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--locale=C', '-N'],
    options,
  );
  const port = String(await freePort());
  const server = spawn(toolPath('postgres'), ['-D', folder, '-h', LOOPBACK, '-p', port, '-k', ''], {
    ...options,
    stdio: 'ignore',
  });
  tieToThisProcess(server, folder);
  rig.defer(() => endProcess(server, 'SIGINT').then(() => rmSync(folder, { recursive: true })));
  const env = { PGHOST: LOOPBACK, PGPORT: port, PGUSER: 'postgres', PGTZ: 'UTC', PGCLIENTENCODING: 'UTF8' };
  const query = async (sql: string) =>
    JSON.parse(
      (await run(toolPath('psql'), ['-Atc', `SELECT coalesce(json_agg(q), '[]') FROM (${sql}) q`], { env })).stdout,
    );
  await until(() => query('SELECT 1').catch(() => false), 'PostgreSQL to start');
  return { env, query };
}

const midpointS = (rig: Rig, minute: number) => rig.originMs / 1000 + 60 * minute + 30;

test(
  "the manual's recipe has Telegraf fill two tables, and joins them",
  withRig(async (rig) => {
    const { env, query } = await startPostgres(rig);
    await writePumpAndTank(rig, recipe('settings for SQL', rig));
    await addAbortedRow(rig, `${rig.prefix}-in-pump-aggregated`);
    const input = recipe('Telegraf input for PostgreSQL', rig);
    const output = recipe('Telegraf output for PostgreSQL', rig).replace(
      'host=postgres',
      `host=${env.PGHOST} port=${env.PGPORT}`,
    );
    const telegraf = startTelegraf(rig, input + forTank(input) + output);
    const rowsOf = () => query('SELECT time FROM pump UNION ALL SELECT time FROM tank').catch(() => []);
    await until(async () => (telegraf.log(), (await rowsOf()).length === 7), 'six rows and an aborted one');

    expect(await query(recipe('PostgreSQL join', rig))).toEqual(
      JOINED.map(({ minute, ...row }) => ({
        time: new Date(1000 * midpointS(rig, minute)).toISOString().replace('.000Z', '+00:00'),
        ...row,
      })),
    );
  }),
);

test.each(['avro', 'json'])("the manual's recipe loads rows in %s with psql, each once", (format) =>
  withRig(async (rig) => {
    const { env, query } = await startPostgres(rig);
    await writePumpAndTank(rig, recipe('settings for SQL', rig), { OUTPUT_FORMAT: format });
    const load = recipe('PostgreSQL load', rig);
    const command = `kafkaaggregator() { "${process.execPath}" "${join(ROOT, 'dist/cli/main.js')}" "$@"; }`;
    const PATH = [dirname(toolPath('psql')), process.env.PATH].join(delimiter);
    const script = ['set -eo pipefail', command, load, forTank(load), load].join('\n');
    await run('bash', ['-c', script], { env: { ...rig.environment(), ...env, PATH } });

    expect(await query('SELECT count(*), avg(mean_flow) FROM pump')).toEqual([{ count: 3, avg: 4.3 }]);
    expect(await query(recipe('PostgreSQL join', rig))).toEqual(
      JOINED.map(({ minute, ...row }) => ({ time: midpointS(rig, minute), ...row })),
    );
  })(),
);
