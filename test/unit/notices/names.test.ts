import type { Rule } from '../../../src/plan/rule';
import { fitNames } from '../../../src/plan/notices/field-names';
import { planTopics } from '../../../src/plan/topic-plans';
import { ruleWith } from '../../simulation/world';
import { Site } from './site';

let site: Site;
beforeEach(() => void (site = new Site()));

const BY_HOST = { groupBy: ['host'] };

function fitsOf(rule: Partial<Rule>, paths: string[]) {
  const plan = planTopics(['source-0'], [ruleWith({ excludedFieldNames: [], ...rule })], []).get('source-0');
  const fields = paths.map((path) => ({ name: path.replaceAll('.', '_'), path: path.split('.') }));
  return fitNames(plan?.outputs ?? [], fields).map(({ fit, meant }) => [fit, meant ?? []].flat().join(' '));
}

test.each<[Partial<Rule>, string[], string[]]>([
  [BY_HOST, ['tags.host'], ['near tags.host']],
  [BY_HOST, ['Host'], ['near Host']],
  [BY_HOST, ['host', 'tags.host'], ['exact']],
  [BY_HOST, ['last_host'], ['none']],
  [BY_HOST, ['hots'], ['none hots']],
  [{ groupBy: ['tags.host', '$key'] }, ['host'], ['near host']],
  [{ groupBy: ['tags_host'] }, ['tags.host'], ['exact']],
  [{ groupBy: ['host', 'tags.host'] }, ['tags.host'], ['none', 'exact']],
  [{ timeField: { name: 'stamp', unit: 's' } }, ['header.stamp'], ['near header.stamp']],
  [{ excludedFieldNames: ['private_*'] }, ['Private_seq'], ['near Private_seq']],
  [{ excludedFieldNames: ['debug'] }, ['debug.a'], ['near debug.*']],
  [{ includedFieldNames: ['wind.*'] }, ['wind.speed'], ['exact']],
  [{ excludedFieldNames: ['time', 'window_size', 'count'] }, ['header.time', 'Count'], []],
  [{ excludedFieldNames: ['time', 'window_size', 'count', 'seq'] }, ['x'], ['none']],
  [BY_HOST, [], []],
])('%j against %j is %j', (rule, paths, fits) => expect(fitsOf(rule, paths)).toEqual(fits));

test('a near miss is noticed in its topic alone, though another has the name', async () => {
  site.topic('source-0')({ tags: { host: 'a' }, x: 1 });
  site.topic('source-1')({ host: 'a', x: 1 });
  site.start(BY_HOST);
  await site.run(20);
  expect([site.shown('source-0'), site.shown('source-1')]).toEqual([['unmatched_name'], []]);
  expect(site.logged()).toEqual([expect.stringContaining('The topic has tags.host')]);
});

test('a name that no topic has is logged once a worker, and goes when a topic on any worker shows it', async () => {
  const senders = [0, 1, 2, 3, 4, 5].map((n) => site.topic(`source-${n}`));
  senders.forEach((send) => send({ x: 1 }));
  const workers = [site.start(BY_HOST), site.start(BY_HOST)];
  await site.run(25);
  expect(workers.map((worker) => [...worker.ownTasks()].length > 0)).toEqual([true, true]);
  expect(site.logged()).toEqual(Array(2).fill(expect.stringContaining('"host" in group_by fits no field of any of 6')));
  expect(site.shown('source-3')).toEqual(['unmatched_name']);
  senders[0]({ host: 'a', x: 1 });
  await site.run(6);
  expect(senders.flatMap((_, n) => site.shown(`source-${n}`))).toEqual([]);
});

test('a rare field is remembered over a restart', async () => {
  const [rare, busy] = [site.topic('source-0'), site.topic('source-1')];
  rare({ host: 'a', x: 1 });
  const first = site.start(BY_HOST);
  await site.run(15, () => busy({ x: 1 }));
  await site.stop(first);
  site.start(BY_HOST);
  await site.run(20, () => [rare({ x: 1 }), busy({ x: 1 })]);
  expect(site.logged()).toEqual([]);
});

test.each([
  [undefined, []],
  ['host', []],
  ['y', ['unmatched_name']],
])('beside an empty topic whose subject has %s, there is %j', async (name, codes) => {
  site.topic('source-0')({ x: 1 });
  site.topic('source-1');
  const schema = { type: 'record', name: 'R', fields: [{ name, type: 'int' }] };
  if (name) site.world.sourceRegistry.add('source-1-value', JSON.stringify(schema));
  site.start(BY_HOST);
  await site.run(30);
  expect(site.shown()).toEqual(codes);
});

test.each([
  [['group_by'], []],
  [[], ['unmatched_name']],
])('with %j from the top level, a name that only another rule fits gives %j', async (inheritedSettings, codes) => {
  site.topic('source-0')({ x: 1 });
  site.topic('source-1')({ host: 'a', x: 1 });
  site.start(
    [0, 1].map((n) => ({ ...BY_HOST, inheritedSettings, name: `rules[${n}]`, topicRegex: RegExp(`^source-${n}$`) })),
  );
  await site.run(20);
  expect(site.shown()).toEqual(codes);
});
