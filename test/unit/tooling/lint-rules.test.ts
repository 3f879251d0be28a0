import { Linter } from 'eslint';
import { configs } from 'typescript-eslint';
import projectConfig from '../../../eslint.config';

/** The rules that a file's text breaks. The files don't exist, so the rules that need types are off. */
function brokenRules(file: string, text: string) {
  const config = [...projectConfig, configs.disableTypeChecked] as Linter.Config[];
  return new Linter().verify(text, config, file).map(({ ruleId, message }) => ruleId?.split('/').at(-1) ?? message);
}

test.each([
  ['core/a.ts', "export { a } from '../formats/a';"],
  ['formats/avro/a.ts', "export type { A } from '../../plan/a';"],
  ['pipeline/a.ts', "export type { A } from '../settings/settings';"],
  ['adapters/kafka/a.ts', "export { a } from '../../settings/load';"],
  ['ports/a.ts', "export type { A } from '../storage/status/a';"],
  ['storage/checkpoints/a.ts', "export type { A } from '../../pipeline/status/a';"],
  ['pipeline/task/a.ts', "export { a } from '../../services/a';"],
  ['services/plan/a.ts', "export { a } from '../../adapters/kafka/a';"],
  ['services/a.ts', "export { a } from '../cli/render/a';"],
  ['adapters/kafka/a.ts', "export type { A } from '../../pipeline/context';"],
  ['observe/a.ts', "export { a } from '../adapters/a';"],
  ['example/a.ts', "export { a } from '../cli/a';"],
  ['cli/a.ts', "export { a } from '../../test/support/a';"],
  ['core/a.ts', "export { readFile } from 'node:fs/promises';"],
  ['plan/a.ts', "export { pino } from 'pino';"],
])('src/%s may not say: %s', (file, text) => {
  expect(brokenRules(`src/${file}`, text)).toEqual(['no-restricted-imports']);
});

test.each([
  ['formats/a.ts', "export { a } from '../core/a';"],
  ['formats/a.ts', "export { Type } from 'avsc';"],
  ['adapters/kafka/a.ts', "export type { A } from '../../settings/settings';"],
  ['storage/status/a.ts', "export type { A } from '../../ports/a';"],
  ['services/plan/a.ts', "export { a } from '../../pipeline/a';"],
  ['cli/a.ts', "export { a } from '../adapters/kafka/a';"],
])('src/%s may say: %s', (file, text) => {
  expect(brokenRules(`src/${file}`, text)).toEqual([]);
});

test.each(['setTimeout(() => 1, 1);', 'console.log(1);', 'Date.now();', 'export const f = [1].map(async () => 1);'])(
  'only the outer layers may say: %s',
  (text) => {
    expect(brokenRules('src/core/a.ts', text)).toEqual([expect.stringMatching(/^no-restricted-/)]);
    expect(brokenRules('src/adapters/a.ts', text)).toEqual([]);
  },
);

test('tests need no return types, and nothing may use any', () => {
  const text = 'export function f(a: any) { return a; }';
  expect(brokenRules('scripts/a.ts', text)).toEqual(['explicit-function-return-type', 'no-explicit-any']);
  expect(brokenRules('test/a.ts', text)).toEqual(['no-explicit-any']);
});
