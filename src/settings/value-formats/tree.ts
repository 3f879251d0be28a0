import { parseYaml, type YamlValue } from '../yaml-document';
import { type Format, NestedRefusal, type Path, Refusal, singleValueOf } from './format';

export type YamlMap = ReadonlyMap<YamlValue, YamlValue>;

export function isYamlList(value: YamlValue): value is readonly YamlValue[] {
  return Array.isArray(value);
}

export function isYamlMap(value: YamlValue): value is YamlMap {
  return value instanceof Map;
}

export function entriesOf(map: YamlMap): [string, YamlValue][] {
  return [...map].map(([name, value]) => [typeof name === 'string' ? name : '?', value]);
}

/** A nested value of a file, in the form in which a variable would give it. */
export function jsonTextOf(value: YamlValue): string {
  return JSON.stringify(value, (_, part: YamlValue) => (isYamlMap(part) ? Object.fromEntries(entriesOf(part)) : part));
}

/** Collects what is wrong in a nested value, so that one start-up names it all. */
export class TreeReader {
  readonly problems: { path: Path; message: string }[] = [];

  refuse(path: Path, message: string): undefined {
    this.problems.push({ path, message });
    return undefined;
  }

  /** Absent where it is wrong. */
  read<T>(format: Format<T>, value: YamlValue, path: Path): T | undefined {
    const isFlat = typeof value === 'string' || (isYamlList(value) && value.every((item) => typeof item === 'string'));
    try {
      if (!isFlat) throw new Refusal(value === null ? 'It has no value.' : "It can't hold nested or empty values.");
      return format.parse(value);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return this.refuse(path, `${error.message} Allowed: ${format.allowed}.`.trim());
    }
  }
}

/** For a value that is YAML or JSON of its own. An empty one is none. */
export function treeFormat<T>(allowed: string, read: (root: YamlValue, reader: TreeReader) => T[]): Format<T[]> {
  return {
    allowed,
    collection: 'tree',
    parse(raw): T[] {
      const { root } = parseYaml(singleValueOf(raw));
      const reader = new TreeReader();
      const values = root === null ? [] : read(root, reader);
      if (reader.problems.length > 0) throw new NestedRefusal(reader.problems);
      return values;
    },
  };
}
