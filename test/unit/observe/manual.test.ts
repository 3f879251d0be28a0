import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { NOTICE_CODES } from '../../../src/core/notices/notice';
import { observe } from './staging';

const read = (path: string) => readFileSync(join(__dirname, '..', '..', '..', path), 'utf8');

function missingFrom(page: string, names: RegExpMatchArray | null, shape: (name: string) => string) {
  expect(names?.length).toBeGreaterThan(4);
  return names?.filter((name) => !read(page).includes(shape(name)));
}

test('the runbook has an entry for every alert, error code and notice', () => {
  const alerts = read('monitoring/alerts.yaml').match(/(?<=alert: )\w+/g);
  const codes = read('src/core/fault.ts').match(/(?<=\| ')\w+/g);
  expect(missingFrom('docs/runbook.md', alerts, (alert) => `### ${alert}\n`)).toEqual([]);
  expect(NOTICE_CODES.filter((code) => !read('docs/runbook.md').includes(`| \`${code}\``))).toEqual([]);
  expect(missingFrom('docs/runbook.md', codes, (code) => `| \`${code}\``)).toEqual([]);
});

test('the manual lists every metric', async () => {
  const metrics = (await (await observe()).text('/metrics')).match(/(?<=TYPE kafkaaggregator_)(?!process|nodejs)\w+/g);
  expect(missingFrom('docs/monitoring.md', metrics, (name) => `\`${name}\``)).toEqual([]);
});
