import { createRequire } from 'node:module';
import type { Browser, Page, Route } from 'playwright-core';
import { Fault } from '../../src/core/fault';
import { createLogger } from '../../src/observe/logs/logger';
import type { Monitoring } from '../../src/observe/monitoring';
import type { ReloadState } from '../../src/pipeline/status/views';
import { Traffic } from '../../src/core/traffic';
import { launchBrowser, openPage } from '../support/browser';
import { scratchFolder } from '../support/settings';
import { stagedRows, StagedWorker } from '../support/staged-worker';
import { until } from '../support/until';

// The built one, since the page's scripts exist only in dist.
const built = createRequire(__filename)('../../dist/observe/monitoring') as { Monitoring: typeof Monitoring };

let browser: Browser;
let monitoring: Monitoring;
let ticking: NodeJS.Timeout;

beforeAll(async () => (browser = await launchBrowser()));
afterEach(async () => {
  clearInterval(ticking);
  await Promise.all(browser.contexts().map((context) => context.close()));
  await monitoring.stop();
});
afterAll(() => browser.close());

function serve(worker: StagedWorker) {
  monitoring = new built.Monitoring(worker.settings, createLogger(worker.settings, worker.logTo), worker.clock);
  // The page takes an answer with the time of the last one for an old answer.
  ticking = setInterval(() => worker.clock.advance(1), 50);
  return worker.serve(monitoring);
}

const answers = (page: Page) => page.locator('.answer').allTextContents();
const untilAnswers = (page: Page, ...expected: string[]) =>
  until(async () => (await answers(page)).join('|') === expected.join('|'), `the answers ${expected.join('|')}`);
const all = (answer: string) => Array<string>(4).fill(answer);
const topics = (page: Page) => page.locator('[aria-label=Subscriptions] tbody a').allTextContents();
const focusedId = (page: Page) => page.locator(':focus').getAttribute('id');

test('it goes from empty to healthy to failing to cut off, without a reload', async () => {
  const worker = new StagedWorker();
  const { page, complaints } = await openPage(browser, await serve(worker));
  await untilAnswers(page, ...all('Starting'));
  worker.clock.advance(30_000);
  await page.getByText('No source topic has been found').waitFor();

  worker.members = [];
  worker.clock.advance(3000);
  worker.stage('calm');
  await page.getByRole('link', { name: 'calm' }).focus();
  await untilAnswers(page, 'Yes', 'No', 'Yes', 'None');
  await page.getByText('1 topic on 1 worker').waitFor();

  worker.stage('slow', { lag: 9000, processingRate: 1, dropped: { late: 3 } });
  worker.stage('wedged', { fault: new Fault('schema_refused', 'Delete the subject.') });
  await page.getByText('Delete the subject.').waitFor();
  await untilAnswers(page, 'Not on 2 of 3 topics', '1 topic stuck', 'Yes, with 12 dropped', 'None');
  expect(await topics(page)).toEqual(['wedged', 'slow', 'calm']);
  expect(await focusedId(page)).toBe('topic-calm');
  expect(complaints).toEqual([]);

  await monitoring.stop();
  await page.getByText("The worker doesn't answer.").waitFor();
  expect(await answers(page)).toEqual(all('Unknown'));
  expect(await page.locator('tbody .badge').allTextContents()).toEqual(['Unknown', 'Unknown', 'Unknown']);
});

test('a worker that hangs or whose loop stands is Unknown, and no old answer makes it Live', async () => {
  const worker = new StagedWorker();
  for (let topic = 10; topic < 70; topic++) worker.stage(`t${topic}`);
  const url = await serve(worker);
  const { page } = await openPage(browser, url);
  const expectUnknown = async () => {
    await untilAnswers(page, ...all('Unknown'));
    expect(await page.locator('.badge.good').count()).toBe(0);
  };
  await untilAnswers(page, 'Yes', 'No', 'Yes', 'None');

  const held: Route[] = [];
  await page.route('**/api/subscriptions', (route) => void held.push(route));
  await until(() => held.length === 1, 'a request that hangs');
  const late = await (await fetch(`${url}/api/subscriptions`)).text();
  await page.clock.setSystemTime(Date.now() + 60_000);
  await expectUnknown();
  await page.evaluate('scrollTo(0, 2000)');
  expect((await page.getByText("The worker doesn't answer.").boundingBox())!.y).toBeGreaterThanOrEqual(0);

  // First the answer comes late, and then promptly a second time, as from a cache.
  for (const asked of [2, 3]) {
    await held.at(-1)!.fulfill({ body: late });
    await until(() => held.length >= asked, 'the next request');
    await expectUnknown();
  }
  for (const button of ['Pause', 'Resume']) {
    await page.getByRole('button', { name: button }).click();
    await expectUnknown();
  }
  await page.unrouteAll({ behavior: 'ignoreErrors' });
  await untilAnswers(page, 'Yes', 'No', 'Yes', 'None');

  worker.frozenAtMs = worker.clock.nowMs() - 11_000;
  await page.getByText("The worker's loop has stopped.").waitFor();
  await expectUnknown();
});

test('notices, losses and an unbalanced ledger are on the list and on the page of their topic', async () => {
  const worker = new StagedWorker();
  worker.stage('merged', { notices: [{ code: 'unmatched_name', message: 'Did you mean tags.host?' }] });
  const [first] = worker.stage('robbed', { offsetsLost: 117, partitions: [0] }).checkpoint!.partitions;
  const { page, complaints } = await openPage(browser, await serve(worker));
  await untilAnswers(page, 'Yes', 'No', '117 offsets lost', 'On 1 topic');
  await page.getByText('Did you mean tags.host?').waitFor();

  first.outputs[0].ledger.skipped = 3;
  await untilAnswers(page, 'Yes', 'No', 'Not on 1 topic', 'On 1 topic');
  await page.locator('#topic-robbed').click();
  await page.getByText('3skipped').waitFor();
  await page.getByText('117 offsets lost.').waitFor();
  expect(await page.locator('.badge.bad').allTextContents()).toEqual(['Unbalanced', 'Unbalanced']);
  expect(complaints).toEqual([]);
});

test('3,000 topics are searched, sorted and opened by keyboard', async () => {
  const worker = new StagedWorker();
  for (let topic = 1000; topic < 4000; topic++) worker.stage(`t${topic}`, { lag: topic === 2345 ? 5 : 0 });
  const { page, complaints } = await openPage(browser, await serve(worker));
  await page.getByText('1–100 of 3,000 topics').waitFor();
  await page.getByRole('button', { name: 'Next' }).first().press('Enter');
  expect((await topics(page))[0]).toBe('t1100');
  await page.getByRole('button', { name: 'Lag' }).press('Enter');
  expect((await topics(page))[0]).toBe('t2345');

  await page.keyboard.press('/');
  await page.keyboard.type('T3999');
  expect(await topics(page)).toEqual(['t3999']);
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: 't3999' }).waitFor();
  await page.keyboard.press('Escape');
  await page.locator('#topic-t3999:focus').waitFor();
  expect(await page.getByRole('searchbox').inputValue()).toBe('T3999');
  expect(complaints).toEqual([]);
});

test('markup in an error, a log line, a name or a group value stays text', async () => {
  const markup = '<img src=x onerror=alert(1)><b>bold</b>';
  const worker = new StagedWorker({ GROUP_BY: 'sensor' });
  worker.problems = [markup];
  worker.members.push({ memberId: 'b', worker: markup, host: markup, shards: [] });
  worker.stage('a', {
    fault: new Fault('schema_unusable', markup),
    notices: [{ code: 'unmatched_name', message: markup }],
  }).notice = markup;
  const url = await serve(worker);
  monitoring.log({ level: 'warn', source: 'schema', topic: 'a', message: markup });
  const [schemaText, records] = stagedRows('a-aggregated', [{ sensor: markup, mean_x: 1 }]);
  monitoring.onRows('a', schemaText.replace('"name":"mean_x"', `$&,"units":"${markup}"`), records);

  const { page, complaints } = await openPage(browser, url);
  for (const [address, count] of [['#/', 6] as const, ['#/topic/a', 7] as const]) {
    await page.goto(`${url}/${address}`);
    const shown = async () => (await page.locator('main').textContent())!.split(markup).length - 1;
    await until(async () => (await shown()) >= count, `the markup as text in ${count} places`);
    expect(await page.locator('main img, main b').count()).toBe(0);
  }
  expect(complaints).toEqual([]);
});

test('the plot has a band, a gap for NaN, and a choice of field and element', async () => {
  const worker = new StagedWorker({ OPERATIONS: 'min,mean,max' });
  worker.stage('a');
  const url = await serve(worker);
  const rows = [1, 2, NaN, 4, 5].map((x) => ({
    ...{ min_x: x - 1, mean_x: x, max_x: x + 1 },
    ...{ min_y: [0, 70], mean_y: [1, 77], max_y: [2, 80] },
  }));
  monitoring.onRows('a', ...stagedRows('a-aggregated', rows));
  const { page, complaints } = await openPage(browser, `${url}/#/topic/a`);
  expect((await page.locator('path.band').getAttribute('d'))!.match(/M[\d. L]+Z/g)).toHaveLength(2);
  await page.getByLabel('Field').selectOption('y');
  await page.getByLabel('Element').fill('1');
  await page.getByRole('img', { name: /y\[1\].*mean 77/ }).waitFor();
  expect(complaints).toEqual([]);
});

test("another worker's topic shows its checkpoint and names the owner, also on a phone and in the dark", async () => {
  const worker = new StagedWorker();
  const { shard } = worker.stage('a', { owner: 'worker-b', position: 4321 });
  worker.members.push({ memberId: 'b', worker: 'worker-b', host: '10.0.0.2', shards: [shard] });
  const phone = { viewport: { width: 380, height: 800 }, colorScheme: 'dark' } as const;
  const { page } = await openPage(browser, `${await serve(worker)}/#/topic/a`, phone);
  await page.getByText('Owned by worker-b.').waitFor();
  expect(await page.getByRole('table', { name: 'Checkpoint report' }).textContent()).toContain('4,321');
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(380);

  const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
  const dark = await background();
  await page.getByRole('button', { name: 'Light' }).click();
  await page.reload();
  expect(await background()).not.toBe(dark);
});

const PHONE = { viewport: { width: 380, height: 800 } };
const CURE = `${'The registry refused the schema of this output. '.repeat(6)}Delete the subject.`;
const folder = scratchFolder();

function stageSite(env: Record<string, string> = {}) {
  const worker = new StagedWorker(env);
  for (let topic = 100; topic < 397; topic++)
    worker.stage(`t.${topic}`, { owner: topic === 200 ? 'pod-134' : undefined });
  worker.members.push({
    memberId: 'b',
    worker: 'pod-134',
    host: 'h',
    shards: [worker.stored.tasksOf('t.200')[0].shard],
  });
  worker.stage('t.wind');
  worker.stage('t.wind_gust', { notices: [{ code: 'small_samples', message: 'Raise window_size above 134 s.' }] });
  const held = worker.stage('t.held', { fault: new Fault('schema_refused', CURE), position: 12_345_678_901 });
  return { worker, held };
}

test('search finds names, not workers; knows stuck; and Enter opens the exact name', async () => {
  const { page, complaints } = await openPage(browser, await serve(stageSite().worker));
  const search = async (text: string) => {
    await page.getByRole('searchbox').fill(text);
    return topics(page);
  };
  expect(await search('134')).toEqual(['t.134']);
  expect(await search('worker:pod-134')).toEqual(['t.200']);
  expect(await search('stuck')).toEqual(['t.held']);
  expect(await search('small_samples')).toEqual(['t.wind_gust']);
  expect(await search('delete subject')).toEqual(['t.held']);
  expect(await search('t.*gust')).toEqual(['t.wind_gust']);
  expect(await search('wind')).toEqual(['t.wind_gust', 't.wind']);
  expect(await search('t.wind')).toEqual(['t.wind', 't.wind_gust']);
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: 't.wind', exact: true }).waitFor();
  expect(complaints).toEqual([]);
});

test('every choice survives a reload and is in the address, and Escape leaves the field menu', async () => {
  const url = await serve(stageSite({ OPERATIONS: 'mean,max' }).worker);
  monitoring.onRows('t.250', ...stagedRows('t.250-aggregated', [{ mean_x: 1, max_x: 2, mean_y: 77, max_y: 78 }]));
  const { page } = await openPage(browser, url);
  await page.getByRole('searchbox').fill('t.');
  for (const name of ['Topic', 'Topic', 'Next']) await page.getByRole('button', { name }).first().click();
  const secondPage = await topics(page);
  expect(secondPage[0]).toBe('t.299');
  await page.reload();
  await page.locator('#topic-t\\.250').waitFor();
  expect(await topics(page)).toEqual(secondPage);

  await page.getByRole('link', { name: 't.250' }).click();
  await page.getByRole('button', { name: '24 h' }).click();
  await page.getByLabel('Field').selectOption('y');
  await page.locator('#statistic').selectOption('max');
  const { page: linked, complaints } = await openPage(browser, page.url());
  await linked.getByRole('img', { name: /^y.*mean 77/ }).waitFor();
  expect(await linked.locator('.card:has(#field) .key').allTextContents()).toEqual(['max']);
  expect(await linked.getByRole('button', { name: '24 h' }).getAttribute('aria-pressed')).toBe('true');
  expect(await linked.locator('.card:has(#field) .x-axis').textContent()).toBe('12:00:00.500');

  await linked.getByLabel('Field').press('Escape');
  await linked.locator('#topic-t\\.250:focus').waitFor();
  expect(await topics(linked)).toEqual(secondPage);
  expect(await linked.getByRole('searchbox').inputValue()).toBe('t.');
  expect(complaints).toEqual([]);

  await linked.goto(`${url}/#/topic/t.250?span=x&element=-1&output=gone&field=gone&statistic=constructor`);
  await linked.getByRole('img', { name: /^x.*mean 1/ }).waitFor();
});

test('a failed request for rows, a short average and a held run each say so', async () => {
  const worker = new StagedWorker();
  const view = worker.stage('a', { fault: new Fault('schema_refused', CURE), partitions: [0] });
  Object.assign(view.checkpoint!.partitions[0], { runStartOffset: 1000, runMessages: 0 });
  view.traffic = new Traffic();
  view.traffic.record(worker.clock.nowMs() - 12_000, worker.clock.nowMs(), 120, 0, 0);
  const { page } = await openPage(browser, await serve(worker));
  await page.getByText('Rates are averages over only 12 s so far.').waitFor();

  await page.route('**/rows*', (route) => route.fulfill({ status: 500, json: { error: 'Unexpected error.' } }));
  await page.locator('#topic-a').click();
  await page.getByText("The rows can't be loaded. Unexpected error.").waitFor();
  const text = await page.locator('main').textContent();
  expect(text).not.toContain('No row to show yet');
  for (const part of [
    '5 min (only 12 s so far)',
    'each retry is a new run',
    'LOCKED: a worker has it',
    'written to a-aggregated',
  ]) {
    expect(text).toContain(part);
  }
  expect(await page.locator('[aria-label="Production report"] tfoot').textContent()).toBe('Total600');
  await page.unrouteAll();
  await page.getByText('No row to show yet').waitFor();
});

test('on a phone an error keeps its cure, the list has a pager below, and totals are on the screen', async () => {
  const { page, complaints } = await openPage(browser, await serve(stageSite().worker), PHONE);
  const isClipped = (element: HTMLElement) => element.scrollHeight > element.clientHeight;
  expect(await page.locator('.remark.bad', { hasText: CURE }).evaluate(isClipped)).toBe(false);
  await page.getByRole('button', { name: 'Next' }).last().click();
  await page.getByText('101–200 of 300 topics').waitFor();
  expect((await page.locator('tbody a').first().boundingBox())!.y).toBeGreaterThanOrEqual(0);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(380);

  await page.evaluate("location.hash = '#/topic/t.held'");
  await page.getByText('Total').first().waitFor();
  const totals = await page.locator('tfoot td:last-child').all();
  expect(totals).toHaveLength(3);
  for (const total of totals) {
    const { x, width } = (await total.boundingBox())!;
    expect(x + width).toBeLessThanOrEqual(380);
  }
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(380);
  expect(complaints).toEqual([]);
});

test("a topic's settings say where they came from, and a refused reload is on the first screen", async () => {
  const markup = '<b>bold</b>';
  const file = folder.write(
    `window_size: [10, 60]
topic_rename_format: '{source_topic_name}-{window_size}s'
overrides:
  - {topic_regex: a, where: {note: '${markup}'}}
`,
    'site.yaml',
  );
  const worker = new StagedWorker({ CONFIG_FILE: file, OPERATIONS: 'mean' });
  worker.stage('a');
  const atMs = worker.clock.nowMs();
  const reload: ReloadState = {
    ...{ file, trigger: 'signal', atMs, loadedAtMs: atMs, errors: [], restartNeeded: [] },
    topics: { added: 1, changed: 2, removed: 0 },
  };
  Object.assign(worker, { lastReload: reload });
  const { page, complaints } = await openPage(browser, `${await serve(worker)}/#/topic/a`);
  const cellsOf = (key: string) =>
    page.locator('[aria-label=Settings] tr', { hasText: new RegExp(`^${key}`) }).allTextContents();
  await page.getByText('on SIGHUP: 2 topics changed, 1 added, 0 removed').waitFor();
  expect(await cellsOf('window_size')).toEqual(
    ['10', '60'].map((size) => `window_size${size}${file}, line 1a-${size}s`),
  );
  expect(await cellsOf('operations')).toEqual([expect.stringMatching(/mean.*OPERATIONS.*all outputs/)]);
  expect(await cellsOf('where')).toEqual([expect.stringMatching(/<b>bold<.*overrides\[0\] in .*line 4/)]);
  expect(await cellsOf('min_sample_size')).toEqual([]);
  await page.getByRole('button', { name: 'With defaults' }).click();
  expect(await cellsOf('min_sample_size')).toEqual([expect.stringContaining('2the default')]);

  Object.assign(worker, { lastReload: { ...reload, errors: [`window_size = ${markup}`], restartNeeded: ['broker'] } });
  await page.keyboard.press('Escape');
  await page.getByRole('searchbox').waitFor();
  await page.locator('.alerts .bad', { hasText: /was refused.*window_size = <b>/ }).waitFor();
  await page.locator('.alerts .warn', { hasText: /Restart needed.*broker/ }).waitFor();
  expect(await page.locator('main b').count()).toBe(0);
  expect(complaints).toEqual([]);
});
