import { fitsGlob } from '../../core/text/glob';
import type { Finding } from '../../core/notices/notice';
import { shortened } from '../../core/notices/wording';
import type { OutputSpec } from '../../core/output-spec';
import { closest } from '../../core/text/suggest';
import { validName } from '../../formats/fields/field-names';
import type { SourceField } from '../../formats/fields/output-fields';
import { overrideOf } from '../effective-settings';

/** The default of `excluded_field_names`, which most lists begin with. Few topics have all three. */
const USUAL_EXCLUSIONS = ['time', 'window_size', 'count'];

/** A field name or glob in a setting. */
export interface SetName {
  readonly setting: string;
  readonly name: string;
}

/** How a name in a setting fits the fields of one topic. */
export interface NameFit extends SetName {
  /** `near`: it misses `meant` only by letter case or a parent. */
  readonly fit: 'exact' | 'near' | 'none';
  readonly meant: string | undefined;
}

export function isSameName(a: SetName, b: SetName): boolean {
  return a.setting === b.setting && a.name === b.name;
}

export function setNamesOf(spec: OutputSpec): SetName[] {
  const excluded = spec.excludedFieldNames;
  const hasUsual = USUAL_EXCLUSIONS.every((name) => excluded.includes(name));
  const lists = {
    timestamp_field: spec.timeField ? [spec.timeField.name] : [],
    explode: spec.explode === undefined ? [] : [spec.explode],
    group_by: spec.groupBy.filter((name) => !name.startsWith('$') || name.includes('.')),
    included_field_names: spec.includedFieldNames,
    excluded_field_names: excluded.filter((name) => !hasUsual || !USUAL_EXCLUSIONS.includes(name)),
    pooled_field_names: spec.pooledFieldNames,
    fields: spec.signals?.fields?.flatMap(({ match }) => match.filter((name) => !name.startsWith('$'))) ?? [],
    where: spec.signals?.where?.map(({ field }) => field) ?? [],
  };
  return Object.entries(lists).flatMap(([setting, names]) => names.map((name) => ({ setting, name })));
}

function globOf(name: string): string {
  return name.split('*').map(validName).join('*');
}

function nearMissOf({ setting, name }: SetName, fields: readonly SourceField[]): string | undefined {
  const glob = globOf(name).toLowerCase();
  const fits = (path: readonly string[]): boolean => fitsGlob(glob, validName(path.join('_')).toLowerCase());
  const withoutParent = globOf(name.slice(name.indexOf('.') + 1)).toLowerCase();
  const field =
    fields.find(({ path }) => fits(path)) ??
    fields.find(({ path }) => path.some((_, depth) => fits(path.slice(depth)))) ??
    fields.find((each) => each.name.toLowerCase() === withoutParent);
  if (field) return field.path.join('.');
  if (!setting.endsWith('_field_names') && setting !== 'fields') return undefined;
  // A record has no statistics of its own: its fields have.
  for (const { path } of fields) {
    const last = path.findIndex((_, depth) => fits(path.slice(0, depth + 1)));
    if (last >= 0) return `${path.slice(0, last + 1).join('.')}.*`;
  }
  return undefined;
}

/** Empty while the topic has shown no fields. */
export function fitNames(outputs: readonly OutputSpec[], fields: readonly SourceField[]): NameFit[] {
  const fits: NameFit[] = [];
  for (const spec of fields.length > 0 ? outputs : []) {
    const names = setNamesOf(spec);
    for (const each of names.filter((name) => !fits.some((known) => isSameName(name, known)))) {
      const glob = globOf(each.name);
      if (fields.some((field) => fitsGlob(glob, field.name))) {
        fits.push({ ...each, fit: 'exact', meant: undefined });
        continue;
      }
      // A list may spell a field once for each kind of topic, as in `host, tags.host`.
      const others = names.filter(({ setting }) => setting === each.setting).map(({ name }) => globOf(name));
      const free = fields.filter((field) => !others.some((other) => fitsGlob(other, field.name)));
      const near = nearMissOf(each, free);
      const spellings = free.map(({ path }) => path.join('.'));
      const meant = near ?? closest(each.name, spellings);
      fits.push({ ...each, fit: near === undefined ? 'none' : 'near', meant: meant && shortened(meant) });
    }
  }
  return fits;
}

export function settingText({ setting }: SetName, ruleName: string | undefined): string {
  return ruleName === undefined ? setting : `${setting} of ${ruleName}`;
}

export function effectText({ setting }: SetName): string {
  if (setting === 'group_by') return 'so rows are not kept apart by it';
  if (setting === 'explode') return 'so nothing is exploded';
  if (setting === 'where') return 'so every record is filtered out';
  return setting === 'timestamp_field' ? 'so the records have no time' : 'so it has no effect';
}

export function nearMisses(spec: OutputSpec, fits: readonly NameFit[]): Finding[] {
  const near = fits.filter((each) => each.fit === 'near' && setNamesOf(spec).some((name) => isSameName(name, each)));
  return near.map((each) => ({
    code: 'unmatched_name',
    subject: `${spec.outputTopic} ${each.setting} ${each.name}`,
    message:
      `"${each.name}" in ${settingText(each, overrideOf(spec, each) ?? spec.ruleName)} fits no field of ${spec.sourceTopic}, ` +
      `${effectText(each)}. The topic has ${each.meant}: write that instead.`,
  }));
}
