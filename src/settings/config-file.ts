import { type Path, type Raw, Refusal } from './value-formats/format';
import { entriesOf, isYamlList, isYamlMap, jsonTextOf, type YamlMap } from './value-formats/tree';
import { CHART_KEYS, entriesUnder, unreadValuesOf } from './chart-values';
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

const LISTS = ['rules', 'overrides'] as const;

type Entries = readonly (readonly [string, YamlValue])[];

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
    const others = entries.filter(([name]) => !isList(name));
    // One stray key of the chart's among settings is a slip, and no sign of its values.
    const isValues = others.some(([name]) => CHART_KEYS.includes(name)) && !others.some(([name]) => keyNamed(name));
    return isValues ? this.chartValuesOf(root) : this.settingsOf(entries, []);
  }

  private settingsOf(entries: Entries, parent: Path): ConfigFile {
    const others = entries.filter(([name]) => !isList(name));
    return {
      top: this.layerOf(others, parent),
      rules: this.listOf('rules', entries, parent),
      overrides: this.listOf('overrides', entries, parent),
    };
  }

  /** Reads the Helm chart's values as its pods would get them: `env` overrides the file in `config`. */
  private chartValuesOf(root: YamlMap): ConfigFile {
    for (const [name] of entriesOf(root).filter(([each]) => !isList(each) && !CHART_KEYS.includes(each))) {
      const advice = didYouMean(closest(name, [...CHART_KEYS, ...LISTS]));
      this.refuse(shownName(name), [name], `The Helm chart has no such value.${advice}`);
    }
    const unread = unreadValuesOf(root);
    if (unread.length > 0) {
      this.findings.notices.add(
        `${this.fileName} holds values of the Helm chart. Only a pod can get ${unread.join(', ')}: give these as variables or flags.`,
      );
    }
    const [config, env] = [root.get('config') ?? null, root.get('env') ?? null];
    if (!isText(config)) this.refuse('config', ['config'], 'Allowed: the text of a config file, after "config: |".');
    if (env && !isYamlMap(env)) this.refuse('env', ['env'], 'Allowed: settings as key: value.');
    const file =
      config &&
      isText(config) &&
      readConfigFile(`config in ${this.fileName}`, this.placeOf(['config']), this.findings, config);
    const lists = entriesOf(root).filter(([name]) => isList(name));
    const parts = [
      file || NO_CONFIG_FILE,
      this.settingsOf(entriesUnder(root, 'env'), ['env']),
      this.settingsOf(lists, []),
    ];
    const [rules, overrides] = LISTS.map((list) => {
      const [first, second] = parts.filter((part) => part[list].length > 0);
      if (second) this.refuse(list, [list], 'It is given in more than one of config, env and the top level.');
      return first?.[list] ?? [];
    });
    return { top: new Map(parts.flatMap(({ top }) => [...top])), rules, overrides };
  }

  private listOf(list: (typeof LISTS)[number], top: Entries, parent: Path): Layer[] {
    const [[name, value] = [list, null], again] = top.filter(([written]) => squeezed(written) === list);
    if (again) this.refuse(list, [...parent, again[0]], 'It is given twice.');
    if (value === null || value === '') return [];
    if (!isYamlList(value)) {
      this.refuse(list, [...parent, name], 'Allowed: a list, in which each entry begins with "- topic_regex:".');
      return [];
    }
    return value.map((entry, index) => {
      const entries = isYamlMap(entry) ? entriesOf(entry) : [];
      const layer = this.layerOf(entries, [...parent, name, index]);
      if (!layer.has('topic_regex'))
        this.refuse(`${list}[${index}]`, [...parent, name, index], `Each ${list.slice(0, -1)} needs a topic_regex.`);
      return layer;
    });
  }

  private layerOf(entries: Entries, parent: Path): Layer {
    const rule = entryNameOf(parent);
    const isRule = rule !== undefined;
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
        source: rule ?? 'file',
        rule,
        placeOf: (inner) => this.placeOf([...path, ...inner]),
      });
    }
    return layer;
  }

  private keyAt(name: string, path: Path, isRule: boolean): Key | undefined {
    const key = keyNamed(name);
    if (isRule && isList(name)) {
      this.refuse(name, path, 'It belongs at the top level. Take its indentation away.');
    } else if (path.length === 1 && CHART_KEYS.includes(name)) {
      this.refuse(name, path, "It is a value of the Helm chart. Take it out, or move the file's settings under env.");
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
    const rule = entryNameOf(path.slice(0, -1));
    return `${rule === undefined ? '' : `${rule} in `}${this.placeOf(path)}`;
  }

  private placeOf(path: Path): string {
    return `${this.fileName}, line ${this.document.lineOf(path)}`;
  }

  private refuse(name: string, path: Path, problem: string): void {
    this.findings.faults.add(`${name} (${this.originOf(path)}): ${problem}`);
  }
}

function isList(name: string): boolean {
  return LISTS.some((list) => list === squeezed(name));
}

/** Such as `rules[0]`, if the path leads to an entry. */
function entryNameOf(path: Path): string | undefined {
  const [list, index] = path.slice(-2);
  return typeof index === 'number' ? `${squeezed(String(list))}[${index}]` : undefined;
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
