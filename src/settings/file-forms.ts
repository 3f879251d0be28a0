import { Refusal } from './value-formats/format';
import { definitionOf, type Key, type ValueOf } from './schema';
import { isGarbled, readTextFile } from './text-file';
import type { Values } from './values';

/** The settings that have a `_file` form. */
export type FileBackedKey = { [K in Key]: `${K}_file` extends Key ? K : never }[Key];

/** Of a setting and its `_file` form, the one that counts. As with any setting, a flag beats a variable. */
export function formInUse(values: Values, key: FileBackedKey): Key | undefined {
  const fileKey = `${key}_file` as const;
  if (!values.isSet(key) && !values.isSet(fileKey)) return undefined;
  return values.rankOf(fileKey) > values.rankOf(key) ? fileKey : key;
}

/** The setting's value, from its file if that is how it was given. A secret is noted as one. */
export function resolve<K extends FileBackedKey>(values: Values, key: K): ValueOf<K> | undefined {
  const fileKey: `${FileBackedKey}_file` = `${key}_file`;
  if (values.isSet(key) && values.rankOf(key) === values.rankOf(fileKey)) {
    values.refuse(fileKey, `${key} is set too. Give only one of them.`);
  }
  const path = formInUse(values, key) === fileKey ? values.get(fileKey) : undefined;
  const value = path === undefined ? values.get(key) : (readValue(values, key, path) as ValueOf<K> | undefined);
  if (typeof value === 'string' && definitionOf(key).sensitive) values.findings.secrets.add(value);
  return value;
}

function readValue(values: Values, key: FileBackedKey, path: string): unknown {
  const { format } = definitionOf(key);
  try {
    const text = readTextFile(path);
    values.fileTexts.set(`${key}_file`, text);
    if (text.trim() === '' && format.collection === undefined) throw new Refusal('The file is empty.');
    if (isGarbled(text) && !text.includes('-----BEGIN')) throw new Refusal('The file is not text in UTF-8 or UTF-16.');
    return format.parse(text);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    values.refuse(`${key}_file`, `${error.message} Allowed: a file that holds ${format.allowed}.`);
    return undefined;
  }
}
