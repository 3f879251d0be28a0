import { execFileSync } from 'node:child_process';
import { renameSync, rmSync } from 'node:fs';
import { Reloader } from '../../../src/cli/reload/reloader';
import { watchConfig } from '../../../src/cli/reload/watch-config';
import type { ReloadState } from '../../../src/pipeline/status/views';
import type { RuleOptions } from '../../../src/pipeline/worker/worker';
import { changesBetween } from '../../../src/plan/plan-changes';
import type { Clock } from '../../../src/ports/clock';
import { plannerFor } from '../../../src/services/source-topics';
import { loadSettings } from '../../../src/settings/load';
import { scratchFolder } from '../../support/settings';

const folder = scratchFolder();
const TOPICS = ['a', 'b', 'c'];
const RULES = 'rules: [{topic_regex: a}, {topic_regex: b}]\n';

function started(content: string, env = {}) {
  const path = folder.write(content);
  const settings = loadSettings({ env, configFile: path });
  const logged: string[] = [];
  const worker = {
    plan: plannerFor(settings),
    lastReload: undefined as ReloadState | undefined,
    changesUnder: (plan: RuleOptions['plan']) => changesBetween(worker.plan(TOPICS), plan(TOPICS)),
    useRules: ({ plan }: RuleOptions) => void (worker.plan = plan),
  };
  const clock = { nowMs: () => 0 } as Clock;
  const reloader = new Reloader(path, settings, worker, clock, ({ level, message }) =>
    logged.push(`${level} ${message}`),
  );
  const reload = (next?: string) => {
    if (next !== undefined) folder.write(next, path.slice(folder.path.length + 1));
    reloader.reload('file');
    return worker.lastReload as ReloadState;
  };
  return { path, worker, logged, reload };
}

describe('a reload', () => {
  test('names the topics that start, restart and stop', () => {
    const { reload, logged } = started(RULES);
    expect(reload('rules: [{topic_regex: b, window_size: 2}, {topic_regex: c}]').topics).toEqual({
      added: 1,
      changed: 1,
      removed: 1,
    });
    expect(logged).toEqual([expect.stringMatching(/^info .* Starting c\. Restarting b\. Stopping a\.$/)]);
  });

  test.each([
    ['another order and spelling', '\n\nrules: [{topic_regex: b, window_size: 1000ms}, {topic_regex: ^a$}]'],
    ['a value that a variable overrides', `${RULES}max_groups: 5`],
    ['an override that repeats the rule', `${RULES}overrides: [{topic_regex: a, window_size: 1}]`],
  ])('restarts nothing for %s', (_, content) => {
    expect(started(RULES, { MAX_GROUPS: '9' }).reload(content)).toMatchObject({
      errors: [],
      topics: { added: 0, changed: 0, removed: 0 },
    });
  });

  test.each([
    ['a wrong value', `${RULES}operations: [avg]`, 'Did you mean mean?'],
    ['half a file', RULES.slice(0, 20), 'not valid YAML'],
    ['an empty file', '', 'holds no settings'],
    ['a file cut after its first comments', '# Site\nrules:\n', 'holds no settings'],
    [
      'a clash that only the topics show',
      'rules: [{topic_regex: a}, {topic_regex: "[ab]"}]',
      'would write to "a-aggregated"',
    ],
  ])('keeps the old rules after %s, until the file is right', (_, content, error) => {
    const { reload, worker, logged } = started(RULES);
    const { plan } = worker;
    expect(reload(content).errors).toEqual([expect.stringContaining(error)]);
    expect([worker.plan, logged]).toEqual([plan, [expect.stringMatching(/^error /)]]);
    expect(reload(RULES).errors).toEqual([]);
  });

  test('refuses Avro for a worker that started without a registry', () => {
    const json = `${RULES}registry_url: none\noutput_format: json\n`;
    const { reload } = started(json);
    expect(reload(RULES).errors).toHaveLength(1);
    expect(reload(`${json}overrides: [{topic_regex: a, output_format: avro}]`).errors).toHaveLength(1);
  });

  test('neither waits for a pipe nor fails on a missing file', () => {
    const { reload, path } = started(RULES);
    rmSync(path);
    expect(reload().errors).toEqual([expect.stringContaining('no such file')]);
    execFileSync('mkfifo', [path]);
    expect(reload().errors).toEqual([expect.stringContaining('no regular file')]);
  });

  test('names what needs a restart for as long as it differs from the start, and shows no secret', () => {
    const login = `schema_registry_username: me\nschema_registry_password_file: ${folder.write('first-secret', 'password')}\n`;
    const { reload, logged } = started(RULES + login);
    folder.write('second-secret', 'password');
    const changed = `${RULES}${login}group_id: other\nshards: 16\nntopics: 3`;
    reload(changed);
    expect(reload(changed).restartNeeded).toEqual(['group_id', 'schema_registry_password_file']);
    folder.write('first-secret', 'password');
    expect(reload(RULES + login).restartNeeded).toEqual([]);
    expect(logged.join()).not.toContain('-secret');
  });
});

test('the watch tells of a change once the file has come to rest', async () => {
  const path = folder.write(RULES, 'watched');
  const { version } = loadSettings({ env: {}, configFile: path }).loading;
  let [poll, onPolled] = [() => {}, () => {}];
  const after = (_: number, action: () => void) => {
    poll = action;
    onPolled();
    return () => undefined;
  };
  let changes = 0;
  const look = async (times: number) => {
    for (let count = 0; count < times; count++) await new Promise<void>((resolve) => ((onPolled = resolve), poll()));
    return changes;
  };
  watchConfig(path, version, { after } as unknown as Clock, () => changes++);
  expect(await look(5)).toBe(0);

  for (const step of [() => rmSync(path), () => folder.write('', 'watched'), () => folder.write('rules', 'watched')]) {
    step();
    expect(await look(2)).toBe(0);
  }
  expect(await look(5)).toBe(1);

  renameSync(folder.write('rulez', 'copy'), path);
  expect(await look(5)).toBe(2);
});
