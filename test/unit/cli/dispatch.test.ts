import type { Command, Invocation } from '../../../src/cli/command';
import { UsageError } from '../../../src/services/usage-error';
import { COMMANDS } from '../../../src/cli/commands';
import { Dispatch } from '../../../src/cli/dispatch';
import { flagOf, KEYS } from '../../../src/settings/schema';

const STAND_IN: Omit<Command, 'run'> = {
  summary: 'Stands in.',
  operands: ['[TOPIC]'],
  options: { json: { type: 'boolean', help: 'As JSON.' }, to: { type: 'string', placeholder: 'TIME', help: 'Until.' } },
};

afterEach(() => jest.restoreAllMocks());

/** Runs the command line with a stand-in for every command. */
async function run(line: string, env = {}, change: Partial<Command> = {}) {
  const calls: (Invocation & { name: string })[] = [];
  for (const entry of COMMANDS) {
    const record = async (invocation: Invocation) => void calls.push({ ...invocation, name: entry.name });
    jest.spyOn(entry, 'load').mockReturnValue({ ...STAND_IN, run: record, ...change });
  }
  const [out, errors]: string[][] = [[], []];
  const signal = new AbortController().signal;
  const terminal = {
    env,
    signal,
    print: (text: string) => out.push(text),
    printError: (text: string) => errors.push(text),
  };
  const code = await new Dispatch(terminal).run(line.split(' ').filter(Boolean));
  return { code, out: out.join('\n'), errors: errors.join('\n'), call: calls.at(0) };
}

test('options, operands and settings reach the command, from before it or after', async () => {
  const { code, call } = await run('--group-id worker --json report --to=-1 --max-messages -1 --log-empty-stats wind', {
    LOG_EMPTY_STATS: 'no',
  });
  expect(code).toBe(0);
  expect(call).toMatchObject({
    name: 'report',
    options: { json: true, to: '-1' },
    operands: ['wind'],
    settings: { groupId: 'worker', logEmptyStats: true, example: { maxMessages: -1 } },
  });
});

test.each([
  ['-l info generate-agents', { name: 'plan' }],
  ['agents', { name: 'plan' }],
  ['-l WARNING worker -p 6066', { name: 'worker', settings: { logLevel: 'warn', httpPort: 6066 } }],
  ['worker -lcrit --web-port=1 -b 0.0.0.0', { settings: { logLevel: 'fatal', httpPort: 1, httpHost: '0.0.0.0' } }],
  ['worker --without-web', { settings: { httpPort: 0 } }],
  ['-A app worker --debug', { operands: [], settings: { notices: ['Accepted and ignored: -A, --debug.'] } }],
  ['produce --frequency 10 --max-messages 600', { settings: { example: { frequencyHz: 10, maxMessages: 600 } } }],
])("kafka-aggregator's %s still works", async (line, expected) => {
  expect((await run(line)).call).toMatchObject(expected);
});

test.each([
  ['', /Commands:[^]*Name a command/],
  ['wroker', /no command wroker\. Did you mean worker\?/],
  ['nonsense worker', /no command nonsense/],
  ['report --jsno', /Did you mean --json\?/],
  ['report -x', /no flag -x/],
  ['report --to', /--to needs a value/],
  ['report --json=no', /takes no value/],
  ['report a b', /takes only \[TOPIC\]/],
  ['--windw-size 5 worker --shards x', /Did you mean --window-size\?\n.*shards = "x" \(flag --shards\)/],
])('%j is wrong usage', async (line, message) => {
  expect(await run(line)).toEqual({ code: 2, out: '', errors: expect.stringMatching(message), call: undefined });
});

test('a missing operand is named', async () => {
  expect(await run('tail', {}, { operands: ['TOPIC'] })).toMatchObject({
    code: 2,
    errors: expect.stringContaining('needs TOPIC'),
  });
});

test("a command's failure gives 1 and its usage error 2, without secrets", async () => {
  const env = { SCHEMA_REGISTRY_TOKEN: 'hunter2' };
  const failing = (error: Error) => run('status', env, { run: () => Promise.reject(error) });
  expect(await failing(new Error('Refused hunter2'))).toMatchObject({
    code: 1,
    errors: 'kafkaaggregator: Refused ***',
  });
  expect(await failing(new UsageError('No.'))).toMatchObject({
    code: 2,
    errors: expect.stringContaining('status --help'),
  });
});

test('notices go to standard error, except from a worker, which logs them', async () => {
  expect(await run('plan', { STORE: 'memory://' })).toMatchObject({
    out: '',
    errors: expect.stringContaining('store'),
  });
  expect((await run('worker', { STORE: 'memory://' })).errors).toBe('');
});

test('help works although the settings are wrong', async () => {
  const env = { WINDOW_SIZE: 'x' };
  expect(await run('reset --to --help', env)).toMatchObject({
    code: 0,
    out: expect.stringMatching(/Stands in\.[^]*reset \[TOPIC\][^]*--to TIME +Until\./),
  });
  const [overview, settings] = [await run('-h', env), await run('help settings', env)];
  expect(COMMANDS.filter(({ name }) => !overview.out.includes(`  ${name} `))).toEqual([]);
  expect(KEYS.filter((key) => !settings.out.includes(`${flagOf(key)},`))).toEqual([]);
});
