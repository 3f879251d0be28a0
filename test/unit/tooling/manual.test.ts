import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { NOTICE_CODES } from '../../../src/core/notices/notice';
import { loadSettings } from '../../../src/settings/load';
import { PAGES, ROOT, yamlBlocksOf } from '../../support/manual';
import { scratchFolder } from '../../support/settings';
import { observe } from '../observe/staging';

const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');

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

describe.each(PAGES)('in $path', ({ path, text }) => {
  const folder = scratchFolder();

  test('every example of settings loads, and every link leads somewhere', () => {
    // Those of the chart are values for Helm.
    const blocks = yamlBlocksOf(text).filter((block) => !/^(env|strimzi):/m.test(block));
    for (const block of blocks) loadSettings({ env: { CONFIG_FILE: folder.write(block) } });

    const broken = (text.match(/(?<=\]\()(?!https?:)[^)]+/g) ?? []).filter((link) => {
      const [file, anchor] = link.split('#');
      const target = file ? join(dirname(path), file) : path;
      if (!existsSync(join(ROOT, target))) return true;
      const headings = anchor ? (read(target).match(/(?<=^#+ ).+/gm) ?? []) : [];
      return (
        anchor &&
        !headings.some(
          (one) =>
            one
              .toLowerCase()
              .replace(/[^\w -]/g, '')
              .replaceAll(' ', '-') === anchor,
        )
      );
    });
    expect(broken).toEqual([]);
  });
});
