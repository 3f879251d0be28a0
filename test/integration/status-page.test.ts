import { createRequire } from 'node:module';
import type { Browser, Page, Route } from 'playwright-core';
import { Fault } from '../../src/core/fault';
import { createLogger } from '../../src/observe/logs/logger';
import type { Monitoring } from '../../src/observe/monitoring';
import { launchBrowser, openPage } from '../support/browser';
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
  await page.getByRole('button', { name: 'Next' }).press('Enter');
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
