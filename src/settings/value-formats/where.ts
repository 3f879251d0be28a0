import type { FieldTest, ValueTest } from '../../core/signals/signal-settings';
import { closest, didYouMean } from '../../core/text/suggest';
import type { YamlValue } from '../yaml-document';
import { type Path, Refusal } from './format';
import { anyNumber } from './numbers';
import { entriesOf, isYamlList, isYamlMap, treeFormat, type TreeReader } from './tree';

const TESTS = 'a value, a list of values, {min, max} or {not: test}';
const KEYS = ['min', 'max', 'not'];

function testOf(value: YamlValue, path: Path, reader: TreeReader): ValueTest | undefined {
  if (!isYamlMap(value)) {
    const values = isYamlList(value) ? value : [value];
    if (values.length > 0 && values.every((item) => typeof item === 'string')) return { values };
    return reader.refuse(path, `No record could pass it: a null or absent field fails any test. Allowed: ${TESTS}.`);
  }
  const entries = entriesOf(value);
  const unknown = entries.find(([key]) => !KEYS.includes(key.toLowerCase()))?.[0];
  if (unknown !== undefined) {
    const advice = didYouMean(closest(unknown, KEYS)) || ' A nested field is written as parent.child.';
    return reader.refuse([...path, unknown], `There is no such test.${advice} Allowed: ${TESTS}.`);
  }
  const [min, max, not] = KEYS.map((name) => entries.find(([key]) => key.toLowerCase() === name));
  if (entries.length === 0 || (not && entries.length > 1)) return reader.refuse(path, `Allowed: one of ${TESTS}.`);
  if (not) {
    const inner = testOf(not[1], [...path, not[0]], reader);
    return inner && { not: inner };
  }
  const [low, high] = [min, max].map((entry) => entry && reader.read(anyNumber, entry[1], [...path, entry[0]]));
  if ((low ?? -Infinity) > (high ?? Infinity)) return reader.refuse(path, 'Its min is above its max.');
  return { min: low, max: high };
}

export const recordTests = treeFormat(`field names, each with ${TESTS}`, (root, reader): FieldTest[] => {
  if (!isYamlMap(root)) throw new Refusal('Write it as in {quality: GOOD}, with a space after the colon.');
  const tests = entriesOf(root).flatMap(([field, value]) => {
    const test = /^\$|[*,]|^$/.test(field)
      ? reader.refuse([field], 'Allowed: the whole name of one field of the payload.')
      : testOf(value, [field], reader);
    return test ? { field, test } : [];
  });
  return tests.sort((a, b) => (a.field < b.field ? -1 : 1));
});
