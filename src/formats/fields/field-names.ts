import { fitsAnyGlob } from '../../core/text/glob';
import type { OutputSpec } from '../../core/output-spec';
import { PLAIN_GAUGE, type FieldSettings } from '../../core/signals/signal-settings';
import { groupFieldName } from './output-fields';

export const KEY_GROUP = '$key';
export const PARTITION_GROUP = '$partition';
/** How the names of a key's fields begin, once they are flattened. */
export const KEY_FIELD_PREFIX = `${KEY_GROUP}_`;

/** Letters beyond ASCII are spelt out, or all names of one length in another script would be the same. */
export function validName(name: string): string {
  return name.replace(/\W/g, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x80 ? '_' : `u${code.toString(16).padStart(4, '0')}`;
  });
}

export function flattenedName(path: readonly string[]): string {
  return path.length === 0 ? 'value' : validName(path.join('_'));
}

/** Settings may spell a field as the source does (`wind.speed`) or as the output does (`wind_speed`). */
export function groupNamesOf(spec: OutputSpec): string[] {
  const names = spec.groupBy.map((name) => (name.startsWith('$') ? `$${validName(name.slice(1))}` : validName(name)));
  return [...new Set(names)];
}

export function explodedNameOf({ explode }: OutputSpec): string | undefined {
  return explode === undefined ? undefined : validName(explode);
}

/** How a fault names the place: `rules[1], topic wind`. */
export function placeOf(spec: OutputSpec): string {
  return spec.ruleName === undefined ? `Topic ${spec.sourceTopic}` : `${spec.ruleName}, topic ${spec.sourceTopic}`;
}

function validGlobs(globs: readonly string[]): string[] {
  return globs.map((glob) => glob.split('*').map(validName).join('*'));
}

function fitsAny(globs: readonly string[], names: readonly string[]): boolean {
  return names.some((name) => fitsAnyGlob(globs, name));
}

/** Which fields one output wants statistics of, and how. A field is given by all its names, as settings may use any. */
export class FieldSelection {
  readonly groupNames: readonly string[];
  private readonly included: readonly string[];
  private readonly excluded: readonly string[];
  private readonly pooled: readonly string[];
  private readonly entries: readonly { readonly globs: readonly string[]; readonly settings: FieldSettings }[];

  constructor(readonly spec: OutputSpec) {
    this.groupNames = groupNamesOf(spec);
    this.included = validGlobs(spec.includedFieldNames);
    this.excluded = validGlobs(spec.excludedFieldNames);
    this.pooled = validGlobs(spec.pooledFieldNames);
    this.entries = (spec.signals?.fields ?? []).map((settings) => ({ globs: validGlobs(settings.match), settings }));
  }

  /** The first entry of `fields` that fits. */
  settingsOf(names: readonly string[]): FieldSettings {
    return this.entries.find(({ globs }) => fitsAny(globs, names))?.settings ?? PLAIN_GAUGE;
  }

  /** The output's name for one of `groupNames`. */
  groupColumnOf(name: string): string {
    return this.settingsOf([validName(name)]).rename ?? groupFieldName(name);
  }

  readsBooleans(names: readonly string[]): boolean {
    const isAsked = this.spec.signals?.readsBooleans ?? (this.givesExactly(names) || this.readsText(names));
    return isAsked && this.measures(names);
  }

  readsText(names: readonly string[]): boolean {
    return this.settingsOf(names).kind === 'state' && this.measures(names);
  }

  reasonToSkip(names: readonly string[]): string | undefined {
    if (this.groupsBy(names)) return 'in group_by';
    if (fitsAny(this.excluded, names)) return 'in excluded_field_names';
    if (this.included.length > 0 && !fitsAny(this.included, names)) return 'not in included_field_names';
    return undefined;
  }

  measures(names: readonly string[]): boolean {
    return this.reasonToSkip(names) === undefined;
  }

  pools(names: readonly string[]): boolean {
    return fitsAny(this.pooled, names);
  }

  groupsBy(names: readonly string[]): boolean {
    return names.some((name) => this.groupNames.includes(name));
  }

  takesTimeFrom(names: readonly string[]): boolean {
    return this.spec.timeField !== undefined && names.includes(validName(this.spec.timeField.name));
  }

  /** The names and globs that settings give. */
  get allNames(): string[] {
    return [...this.wantedNames, ...this.excluded];
  }

  /** Those that ask for one field. */
  get exactNames(): string[] {
    return this.wantedNames.filter((name) => !/[$*]/.test(name));
  }

  private get wantedNames(): string[] {
    const { timeField, signals } = this.spec;
    const tested = [...(timeField ? [timeField.name] : []), ...(signals?.where ?? []).map(({ field }) => field)];
    return [
      this.groupNames,
      tested.map(validName),
      this.included,
      this.pooled,
      ...this.entries.map(({ globs }) => globs),
    ].flat();
  }

  /** Whether a setting asks for statistics of the field by its name, and not by a glob. */
  givesExactly(names: readonly string[]): boolean {
    const lists = [this.included, this.pooled, ...this.entries.map(({ globs }) => globs)];
    return names.some((name) => lists.some((list) => list.includes(name)));
  }
}
