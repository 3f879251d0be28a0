import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { version } from '../../package.json';
import { COMMANDS } from '../../src/cli/commands';
import { keyNamed } from '../../src/settings/schema';
import { scratchFolder } from '../support/settings';
import { until } from '../support/until';

const CLI = join(__dirname, '../../dist/cli');
const folder = scratchFolder();

const WITHOUT_ADDON = `require.extensions['.node'] = () => { throw new Error('No addon.'); };`;

/** Puts this function in the place of the worker, to try the process around a command. */
const asWorker = (run: string) =>
  `require(${JSON.stringify(join(CLI, 'commands.js'))}).COMMANDS[0].load = () => ({ summary: '', run: ${run} });`;

function start(words: string[], preload = '', env = {}) {
  const child = spawn(process.execPath, ['-r', folder.write(preload), join(CLI, 'main.js'), ...words], {
    env,
    timeout: 60_000,
    killSignal: 'SIGKILL',
  });
  const printed = { stdout: '', stderr: '' };
  child.stdout.on('data', (chunk) => (printed.stdout += chunk));
  child.stderr.on('data', (chunk) => (printed.stderr += chunk));
  const ended = once(child, 'close').then(([code, signal]) => ({ code: code ?? signal, ...printed }));
  return { child, printed, ended };
}

test('help, the version and wrong settings need no native addon', async () => {
  const run = (words: string[], env = {}) => start(words, WITHOUT_ADDON, env).ended;
  expect(await run(['--help'])).toMatchObject({ code: 0, stdout: expect.stringContaining('backfill'), stderr: '' });
  expect(await run(['worker', '--help'])).toMatchObject({ code: 0, stdout: expect.stringContaining('--window-size') });
  expect(await run(['--version'])).toEqual({ code: 0, stdout: `${version}\n`, stderr: '' });
  expect(await run(['worker'], { WINDOW_SIZE: '1,5' })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('1,5'),
  });
  expect(await run(['worker'])).toMatchObject({ code: 1, stderr: expect.stringContaining('npm run setup') });
});

test('every command loads, and only tail has an option that hides a setting', () => {
  const options = COMMANDS.flatMap((entry) => Object.keys(entry.load().options ?? {}));
  expect(options).toContain('json');
  // `tail --fields` is older than the setting, which `tail` has no use for.
  expect(options.filter(keyNamed)).toEqual(['fields']);
});

test('a property that librdkafka does not know is a wrong setting', async () => {
  const { ended } = start(['worker'], asWorker('async () => {}'), { KAFKA_PROPERTIES: 'buffer.memory=5' });
  expect(await ended).toMatchObject({ code: 2, stderr: expect.stringContaining('buffer.memory') });
});

test('all output arrives through a pipe, and the process exits although a timer runs', async () => {
  const run = `async ({ print }) => {
    setInterval(() => {}, 1000);
    print(process.env.UV_THREADPOOL_SIZE);
    for (let line = 0; line < 20000; line++) print('x'.repeat(99));
  }`;
  const { code, stdout } = await start(['worker'], asWorker(run)).ended;
  expect([code, stdout.slice(0, 3), stdout.length]).toEqual([0, '48\n', 2_000_003]);
});

test('a reader that goes away ends the command quietly', async () => {
  const run = `async ({ print, signal }) => {
    while (!signal.aborted) await new Promise((next) => setTimeout(next, 5, print('row')));
  }`;
  const { child, ended } = start(['worker'], asWorker(run));
  await once(child.stdout, 'data');
  child.stdout.destroy();
  expect(await ended).toMatchObject({ code: 0, stderr: '' });
});

test('the first signal asks the command to stop, and a later one ends it', async () => {
  const run = `({ print, signal }) => new Promise(() => {
    setInterval(() => {}, 1000);
    signal.onabort = () => print('stopping');
    print('running');
  })`;
  const { child, printed, ended } = start(['worker'], asWorker(run));
  await until(() => printed.stdout.includes('running'), 'the command to run');
  child.kill('SIGTERM');
  await until(() => printed.stdout.includes('stopping'), 'the command to be asked to stop');
  await until(() => child.signalCode !== null || !child.kill('SIGINT'), 'another signal to end it');
  expect((await ended).code).toBe('SIGINT');
});

test('a crash gives 1, and no secret', async () => {
  const run = `() => new Promise(() => void Promise.reject(new Error('with hunter2')))`;
  const { ended } = start(['worker'], asWorker(run), { SCHEMA_REGISTRY_TOKEN: 'hunter2' });
  expect(await ended).toMatchObject({ code: 1, stderr: expect.stringContaining('Error: with ***') });
});
