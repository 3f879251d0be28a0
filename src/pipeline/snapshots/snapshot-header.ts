import { windowingOf } from '../../core/aggregation/progress';
import type { OutputSpec } from '../../core/output-spec';
import { listOf, objectOf, oneOf, optional, text } from '../../core/shapes';
import { hasTimelines, maxGapMsOf } from '../../core/signals/signal-settings';
import type { SavedField } from '../../core/snapshots/load';
import type { SampleStorage } from '../../core/statistics/sample-block';
import { storageFor } from '../../core/statistics/summariser';
import { savedFields, type SavedFields } from '../../formats/fields/saved-fields';

/** The first part of each segment of a snapshot: the settings that shaped it, and what its columns are. */
export interface SnapshotHeader {
  readonly windowing: string;
  readonly storage: SampleStorage;
  readonly included: readonly string[];
  readonly excluded: readonly string[];
  readonly pooled: readonly string[];
  readonly signals?: string;
  readonly columns: readonly SavedField[];
  readonly fields: SavedFields;
}

const header = objectOf<SnapshotHeader>({
  windowing: text,
  storage: oneOf('samples', 'sketch', 'moments'),
  included: listOf(text),
  excluded: listOf(text),
  pooled: listOf(text),
  signals: optional(text),
  columns: listOf(objectOf<SavedField>({ name: text, shape: oneOf('scalar', 'array', 'pooled') })),
  fields: savedFields,
});

/** Each can give what those after it can. */
const STORAGES: readonly SampleStorage[] = ['samples', 'sketch', 'moments'];

/** The settings that decide which values the windows hold, and what is folded of them. Names and units don't. */
function signalsTextOf(spec: OutputSpec): string | undefined {
  const { fields, where, readsBooleans, emptyWindows } = spec.signals ?? {};
  const entries = fields?.map((entry) => ({ ...entry, rename: undefined, units: undefined, states: undefined }));
  const isPerField = entries !== undefined || hasTimelines(spec);
  const text = JSON.stringify({
    fields: entries,
    where,
    explode: spec.explode,
    booleans: readsBooleans && 'numeric',
    empty_windows: emptyWindows && 'fill',
    operations: isPerField ? spec.operations.toSorted() : undefined,
    max_gap: hasTimelines(spec) ? maxGapMsOf(spec) / 1000 : undefined,
  });
  return text === '{}' ? undefined : text;
}

export function encodeHeader(spec: OutputSpec, columns: readonly SavedField[], fields: SavedFields): string {
  return JSON.stringify({
    windowing: windowingOf(spec),
    storage: storageFor(spec),
    included: spec.includedFieldNames,
    excluded: spec.excludedFieldNames,
    pooled: spec.pooledFieldNames,
    signals: signalsTextOf(spec),
    columns: columns.map(({ name, shape }) => ({ name, shape })),
    fields,
  } satisfies SnapshotHeader);
}

export function decodeHeader(json: string): SnapshotHeader {
  return header(JSON.parse(json));
}

function isWithin(some: readonly string[], all: readonly string[]): boolean {
  return some.every((name) => all.includes(name));
}

/** The former settings that keep it from serving the present ones. Settings that ask for less are served. */
export function misfitOf(saved: SnapshotHeader, spec: OutputSpec): string | undefined {
  const { includedFieldNames: included, excludedFieldNames: excluded, pooledFieldNames: pooled } = spec;
  if (saved.windowing !== windowingOf(spec)) return saved.windowing;
  if (saved.signals !== signalsTextOf(spec)) return saved.signals ?? 'no fields, where or statistics over time';
  if (STORAGES.indexOf(saved.storage) > STORAGES.indexOf(storageFor(spec))) {
    return saved.storage === 'sketch' ? 'quantile_method sketch' : 'operations without quantiles';
  }
  if (saved.included.length > 0 && (included.length === 0 || !isWithin(included, saved.included))) {
    return `included_field_names [${saved.included.join(', ')}]`;
  }
  if (!isWithin(saved.excluded, excluded)) return `excluded_field_names [${saved.excluded.join(', ')}]`;
  const isPooledAlike = isWithin(saved.pooled, pooled) && isWithin(pooled, saved.pooled);
  return isPooledAlike ? undefined : `pooled_field_names [${saved.pooled.join(', ')}]`;
}
