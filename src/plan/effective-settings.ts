import type { OutputSpec } from '../core/output-spec';

/** One setting of an output, as it was written. It holds no secret. */
export interface EffectiveSetting {
  readonly key: string;
  readonly value: string;
  /** `default`, `flag`, `variable`, `file` for the file's top level, or an entry such as `rules[0]` or `overrides[1]`. */
  readonly source: string;
  /** Such as `variable WINDOW_SIZE` or `rules[0] in site.yaml, line 7`. */
  readonly origin: string;
}

/** Where the settings come from. All outputs with the same rule and overrides share these objects. */
export interface SettingOrigins {
  /** In the order of the reference. `fields` is there once for each place that gives entries, the first to apply first. */
  readonly effectiveSettings?: readonly EffectiveSetting[];
  /** By a name in a `match` of `fields`, the override that gave it. */
  readonly overrideOfField?: ReadonlyMap<string, string>;
}

export interface PlannedOutput extends OutputSpec, SettingOrigins {}

/** The override, such as `overrides[1]`, that put a field's name in a setting. */
export function overrideOf(
  spec: PlannedOutput,
  { setting, name }: { readonly setting: string; readonly name: string },
): string | undefined {
  if (setting === 'fields') return spec.overrideOfField?.get(name);
  const source = spec.effectiveSettings?.find(({ key }) => key === setting)?.source;
  return source?.startsWith('overrides') ? source : undefined;
}
