import { countText, type Line } from './lines';
import { type Column, isUnder, spellingOf, type Table } from './table';

/** Keys that are data, such as ids, come and go. Those of a record are in most messages. */
const LEAST_OPEN_KEYS = 12;
const LEAST_KEYS_OF_ANY_SPELLING = 1000;
const MAX_TRIED = 4;

export interface Collection {
  readonly path: readonly string[];
  readonly spelling: string;
  readonly kind: 'list' | 'map';
  /** It is a JSON object, whose every key would become a field. */
  readonly isOpen: boolean;
}

export interface Explosion {
  readonly table: Table;
  readonly exploded: Collection | undefined;
  readonly others: readonly Collection[];
  readonly lines: readonly Line[];
}

function openObjectsOf({ columns, messages }: Table): Collection[] {
  const parents = new Map<string, { path: readonly string[]; comings: Map<string, number> }>();
  for (const column of columns.filter(({ declared, isNumeric }) => !declared && isNumeric)) {
    for (let depth = 1; depth < column.path.length; depth++) {
      const spelling = spellingOf(column.path.slice(0, depth));
      const parent = parents.get(spelling) ?? { path: column.path.slice(0, depth), comings: new Map<string, number>() };
      parents.set(spelling, parent);
      parent.comings.set(column.path[depth], column.rows.length);
    }
  }
  return [...parents].flatMap(([spelling, { path, comings }]): Collection[] => {
    const rare = [...comings].filter(([, count]) => count < messages.length / 3).map(([key]) => key);
    const isData = rare.filter((key) => /\d/.test(key)).length > 0.9 * comings.size;
    const isOpen = rare.length >= (isData ? LEAST_OPEN_KEYS : LEAST_KEYS_OF_ANY_SPELLING);
    return isOpen ? [{ path, spelling, kind: 'map', isOpen }] : [];
  });
}

function collectionsOf(table: Table): Collection[] {
  const nested = table.columns
    .filter(({ nestedElementCount, path }) => nestedElementCount > 0 && path.length > 0)
    .sort((a, b) => b.nestedElementCount - a.nestedElementCount)
    .map(({ path, spelling, declared }): Collection => {
      return { path, spelling, kind: declared?.typeText.startsWith('map') ? 'map' : 'list', isOpen: false };
    });
  const open = openObjectsOf(table);
  return [...open, ...nested.filter(({ path }) => !open.some((object) => isUnder(path, object.path)))];
}

/**
 * Explodes the list or map with the most readings, unless the message has more of its own: those would be counted once
 * for each element, and not at all where there is none.
 */
export function chooseExplode(
  plain: Table,
  explodedAt: (path: readonly string[]) => Table,
  readingsOf: (table: Table) => Column[],
): Explosion {
  const collections = collectionsOf(plain);
  const valueCountOf = (columns: readonly Column[]): number =>
    columns.reduce((sum, { rows, arrays }) => sum + Math.max(rows.length, arrays.length), 0);
  const tried = collections.slice(0, MAX_TRIED).flatMap((collection) => {
    const table = explodedAt(collection.path);
    const inner = readingsOf(table).filter(
      ({ path }) => path.length > collection.path.length && isUnder(path, collection.path),
    );
    const messageCount = new Set(table.messages).size;
    return inner.length > 0
      ? [{ collection, table, messageCount, perMessage: valueCountOf(inner) / messageCount }]
      : [];
  });
  tried.sort((a, b) => b.perMessage - a.perMessage);
  const own =
    tried.length > 0
      ? readingsOf(plain).filter(({ path }) => !collections.some((each) => isUnder(path, each.path)))
      : [];
  const plainCount = new Set(plain.messages).size;
  const best = tried.find(({ collection, perMessage, messageCount }) => {
    const isAside = /meta/i.test(collection.path.at(-1) ?? '') || messageCount < 0.9 * plainCount;
    return own.length === 0 || (!isAside && perMessage >= valueCountOf(own) / plainCount);
  });
  const lines = tried.slice(0, best ? undefined : 1).flatMap(({ collection, table, messageCount }): Line[] => {
    const size = countText(Math.round(table.messages.length / messageCount), 'element');
    const what = `a ${collection.kind} with readings, about ${size} a message`;
    const line = { key: 'explode', value: collection.spelling };
    if (collection === best?.collection) return [{ ...line, why: `${what}: each becomes a sample` }];
    return [{ ...line, isOff: true, why: `${what}. For those, add a second rule with its own topic_rename_format` }];
  });
  const others = collections.filter((collection) => collection !== best?.collection);
  return { table: best?.table ?? plain, exploded: best?.collection, others, lines };
}
