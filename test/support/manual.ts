import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const ROOT = join(__dirname, '..', '..');

export const PAGES = ['README.md', ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`)]
  .filter((path) => path.endsWith('.md'))
  .map((path) => ({ path, text: readFileSync(join(ROOT, path), 'utf8') }));

export function yamlBlocksOf(text: string): string[] {
  return text.match(/(?<=^```yaml\n)[^]*?(?=^```)/gm) ?? [];
}

/** The cells of the table that the text begins with, its heading first. */
function tableAt(text: string): string[][] {
  const [heading, , ...rows] = text.split('\n\n')[0].trim().split('\n');
  return [heading, ...rows].map((line) => line.split(/\s*\|\s*/).slice(1, -1));
}

/** Each is its settings, a table of messages, and for each output a table of rows. */
export const EXAMPLES = PAGES.flatMap(({ path, text }) =>
  text
    .split(/^<!-- example: /m)
    .slice(1)
    .map((example) => ({
      path,
      topic: example.split(' ')[0],
      settings: yamlBlocksOf(example)[0],
      messages: tableAt(example.slice(example.indexOf('| Timestamp')))
        .slice(1)
        .map(([time, json]) => ({ timeMs: Date.parse(`2026-01-01T${time}Z`), json: json.slice(1, -1) })),
      outputs: [...example.matchAll(/^`(\S+)` gets:\n\n/gm)].map((match) => {
        const [names, ...rows] = tableAt(example.slice(match.index + match[0].length));
        return { topic: match[1], names, rows: rows.map((cells) => cells.map((cell): unknown => JSON.parse(cell))) };
      }),
    })),
);
