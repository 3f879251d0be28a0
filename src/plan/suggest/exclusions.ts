import { fitsGlob } from '../../core/text/glob';
import { validName } from '../../formats/fields/field-names';
import type { Line } from './lines';
import type { Column } from './table';

/** Those of a worker without the setting, of which only the last is ever a reading. */
const DEFAULT_EXCLUSIONS = ['time', 'window_size', 'count'];

/** Globs that the field's name suggests, the widest first. */
function globsOf({ path, spelling }: Column): string[] {
  if (path.join('.') !== spelling) return [];
  const parents = path.slice(0, -1).map((_, depth) => `${path.slice(0, depth + 1).join('.')}.*`);
  const prefix = /^(?:private_|__)/.exec(spelling)?.[0];
  const suffix = /.(Timestamp|_timestamp|_ts)$/.exec(spelling)?.[1];
  return [...parents, ...(prefix ? [`${prefix}*`] : []), ...(suffix ? [`*${suffix}`] : [])];
}

/** Lines for `excluded_field_names`, with a glob wherever it fits several of the fields and none that is kept. */
export function exclusionLines(excluded: ReadonlyMap<Column, string>, kept: readonly Column[]): Line[] {
  const usable = new Map<string, boolean>();
  const isUsable = (glob: string): boolean => {
    const flattened = glob.split('*').map(validName).join('*');
    const fits = ({ name }: Column): boolean => fitsGlob(flattened, name);
    if (!usable.has(glob)) usable.set(glob, !kept.some(fits) && [...excluded.keys()].filter(fits).length > 1);
    return usable.get(glob) === true;
  };
  const reasons = new Map<string, string>();
  for (const [column, why] of excluded) {
    const name = globsOf(column).find(isUsable) ?? column.spelling;
    if (!reasons.has(name)) reasons.set(name, why);
  }
  const lines: Line[] = [...reasons].map(([value, why]) => ({ key: 'excluded_field_names', value, why }));
  const hidden = kept.find(({ name }) => DEFAULT_EXCLUSIONS.includes(name));
  if (lines.length > 0 || !hidden) return lines;
  return [
    { key: 'excluded_field_names', value: [], why: `${hidden.name} is a reading here, which the default leaves out` },
  ];
}
