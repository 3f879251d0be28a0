import { type Path, type Raw, Refusal } from './value-formats/format';
import { entriesOf, isYamlList, isYamlMap, jsonTextOf } from './value-formats/tree';
import { counts, type Given, isEmpty, type Layer, shownName } from './given';
import { definitionOf, type Key, keyLike, keyNamed, RULE_KEYS, squeezed } from './schema';
import type { Findings } from './settings-error';
import { closest, didYouMean } from '../core/text/suggest';
import { isGarbled, readTextFile } from './text-file';
import { parseYaml, type YamlDocument, type YamlValue } from './yaml-document';

export interface ConfigFile {
  readonly top: Layer;
  readonly rules: readonly Layer[];
  readonly overrides: readonly Layer[];
}

export const NO_CONFIG_FILE: ConfigFile = { top: new Map(), rules: [], overrides: [] };

const LISTS = ['rules', 'overrides'];

/** `origin` says what named the file, and `text` stands in for it. Absent when it can't be read, which is then a fault. */
export function readConfigFile(
  path: string,
  origin: string,
  findings: Findings,
  text?: string,
): ConfigFile | undefined {
  try {
    return new ConfigReader(path, parseYaml(text ?? readTextFile(path)), findings).read();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    findings.faults.add(`config file "${path}" (${origin}): ${error.message}`);
    return undefined;
  }
}

class ConfigReader {
  constructor(
    private readonly fileName: string,
    private readonly document: YamlDocument,
    private readonly findings: Findings,
  ) {}

  read(): ConfigFile {
    const { root } = this.document;
    if (root === null) {
      this.findings.notices.add(`The config file ${this.fileName} holds no settings.`);
      return NO_CONFIG_FILE;
    }
    if (!isYamlMap(root)) throw new Refusal('It must hold settings as key: value, with a space after the colon.');
    const entries = entriesOf(root);
    const others = entries.filter(([name]) => !LISTS.includes(squeezed(name)));
    return {
      top: this.layerOf(others, []),
      rules: this.listOf('rules', entries),
      overrides: this.listOf('overrides', entries),
    };
  }

  private listOf(list: 'rules' | 'overrides', top: readonly (readonly [string, YamlValue])[]): Layer[] {
    const [[name, value] = [list, null], again] = top.filter(([written]) => squeezed(written) === list);
    if (again) this.refuse(list, [again[0]], 'It is given twice.');
    if (value === null || value === '') return [];
    if (!isYamlList(value)) {
      this.refuse(list, [name], 'Allowed: a list, in which each entry begins with "- topic_regex:".');
      return [];
    }
    return value.map((entry, index) => {
      const entries = isYamlMap(entry) ? entriesOf(entry) : [];
      const layer = this.layerOf(entries, [name, index]);
      if (!layer.has('topic_regex'))
        this.refuse(`${list}[${index}]`, [name, index], `Each ${list.slice(0, -1)} needs a topic_regex.`);
      return layer;
    });
  }

  private layerOf(entries: readonly (readonly [string, YamlValue])[], parent: Path): Layer {
    const isRule = parent.length > 0;
    const layer = new Map<Key, Given>();
    const seen = new Set<Key>();
    for (const [name, value] of entries) {
      const path = [...parent, name];
      const key = this.keyAt(name, path, isRule);
      if (key === undefined) continue;
      if (seen.has(key)) this.refuse(key, path, 'It is given twice.');
      seen.add(key);
      const raw = this.rawOf(key, value, path);
      if (raw === undefined) continue;
      const undoesTopLevel = isRule && value !== null && definitionOf(key).emptyIsNone === 'in_rules';
      if (!counts(key, raw) && !undoesTopLevel) continue;
      layer.set(key, {
        raw: isEmpty(raw) ? '' : raw,
        origin: this.originOf(path),
        source: isRule ? entryNameOf(parent) : 'file',
        rule: isRule ? entryNameOf(parent) : undefined,
        placeOf: (inner) => this.placeOf([...path, ...inner]),
      });
    }
    return layer;
  }

  private keyAt(name: string, path: Path, isRule: boolean): Key | undefined {
    const key = keyNamed(name);
    if (isRule && LISTS.includes(squeezed(name))) {
      this.refuse(name, path, 'It belongs at the top level. Take its indentation away.');
    } else if (key === undefined) {
      // Its value is left out: under a misspelt key it may still be a secret.
      const shown = shownName(name);
      const advice = didYouMean(keyLike(shown) ?? closest(shown, isRule ? [] : LISTS));
      this.refuse(shown, path, `There is no such setting.${advice || ' "kafkaaggregator help settings" lists them.'}`);
    } else if (isRule && !(RULE_KEYS as readonly Key[]).includes(key)) {
      this.refuse(key, path, 'It applies to the whole worker, so it belongs at the top level.');
    } else {
      return key;
    }
    return undefined;
  }

  private rawOf(key: Key, value: YamlValue, path: Path): Raw | undefined {
    const { format } = definitionOf(key);
    const raw = format.collection === 'tree' ? asTree(value) : flattened(value, format.collection === 'map');
    if (raw === undefined) {
      const advice = isYamlMap(value) ? " Put a value that begins with { in 'single quotes'." : '';
      this.refuse(key, path, `It can't hold nested values.${advice} Allowed: ${format.allowed}.`);
    } else if ([raw].flat().some(isGarbled)) {
      this.refuse(key, path, 'Its value is in another encoding. Save the file as UTF-8.');
    } else {
      return raw;
    }
    return undefined;
  }

  private originOf(path: Path): string {
    const rule = path.length > 2 ? `${entryNameOf(path)} in ` : '';
    return rule + this.placeOf(path);
  }

  private placeOf(path: Path): string {
    return `${this.fileName}, line ${this.document.lineOf(path)}`;
  }

  private refuse(name: string, path: Path, problem: string): void {
    this.findings.faults.add(`${name} (${this.originOf(path)}): ${problem}`);
  }
}

function entryNameOf([list, index]: Path): string {
  return `${squeezed(String(list))}[${index}]`;
}

function asTree(value: YamlValue): Raw {
  if (isText(value)) return value ?? '';
  return [...value].length === 0 ? '' : jsonTextOf(value);
}

/** Absent when it is nested deeper than a setting can be. A map becomes a list of `name=value`. */
function flattened(value: YamlValue, takesMap: boolean): Raw | undefined {
  if (isText(value)) return value ?? '';
  if (isYamlList(value)) return value.every(isText) ? value.map((item) => item ?? '') : undefined;
  if (value.size === 0) return '';
  const entries = entriesOf(value);
  if (!takesMap || !entries.every(([, item]) => isText(item))) return undefined;
  return entries.map(([name, item]) => `${name}=${typeof item === 'string' ? item : ''}`);
}

function isText(value: YamlValue): value is string | null {
  return value === null || typeof value === 'string';
}
