import { type AvroType, type RecordType, isVariableDecimal, nonNullBranchesOf, primitive } from '../../avro/types';
import type { FieldRequests, FieldTree } from '../../fields/declared-field';
import { flattenedName } from '../../fields/field-names';
import { SchemaError } from '../../registered-schema';
import { MAX_DEPTH, MAX_SCHEMA_PARTS } from '../limits';
import { AvroField, type Place, wrappersOf } from './avro-field';

export { describeType } from './avro-field';

/** The aliases of nested records multiply. */
const MAX_FORMER_PATHS = 16;
const NO_REQUESTS: FieldRequests = { explode: undefined, names: [] };

export type Part = FieldTree<AvroField>;

export interface FlatSchema {
  readonly root: Part;
  readonly fields: readonly AvroField[];
  /** The list or map that `explode` names. */
  readonly exploded?: AvroField;
}

/** `hasWrappers`: the schema is Avro's own, so JSON may name the branch of a union. */
export function flatten(type: AvroType, hasWrappers: boolean, requests = NO_REQUESTS): FlatSchema {
  const flattener = new Flattener(requests);
  const root = flattener.partOf(type, { paths: [[]], isOptional: false, hasWrappers });
  return { root, fields: flattener.leaves, exploded: flattener.exploded };
}

function within(place: Place, names: readonly string[]): Place {
  const paths = place.paths.flatMap((path) => names.map((name) => [...path, name]));
  return { ...place, paths: paths.slice(0, 1 + MAX_FORMER_PATHS) };
}

/** The key in `rest`, which is what a name has after that of a map. It may go on to a field of the entry. */
function entryKeyIn(rest: string, items: AvroType): string {
  for (const { name, path, isMap } of flatten(items, false).fields.toSorted((a, b) => b.name.length - a.name.length)) {
    const suffix = path.length === 0 ? '' : `_${name}`;
    const at = isMap ? rest.indexOf(`${suffix}_`, 1) : rest.endsWith(suffix) ? rest.length - suffix.length : -1;
    if (at > 0) return rest.slice(0, at);
  }
  return rest;
}

class Flattener {
  readonly leaves: AvroField[] = [];
  exploded: AvroField | undefined = undefined;
  private readonly enclosing = new Set<RecordType>();
  private partCount = 0;

  constructor(private readonly requests: FieldRequests) {}

  partOf(type: AvroType, place: Place): Part {
    if (++this.partCount > MAX_SCHEMA_PARTS)
      throw new SchemaError(`it flattens to more than ${MAX_SCHEMA_PARTS} fields`);
    if (this.opens(type)) {
      this.enclosing.add(type);
      const fields = type.fields.map(({ name, aliases, units = place.units, doc, type: own }) => ({
        name,
        aliases,
        part: this.partOf(own, { ...within(place, [name, ...aliases]), units, doc }),
      }));
      this.enclosing.delete(type);
      return { kind: 'fields', fields };
    }
    const present = nonNullBranchesOf(type);
    if (type.kind === 'union' && present.length > 0 && present.every(this.opens)) {
      const branches = type.branches.map((branch): Part =>
        branch.kind === 'null' ? { kind: 'fields', fields: [] } : this.partOf(branch, { ...place, isOptional: true }),
      );
      return { kind: 'choice', wrappers: place.hasWrappers ? wrappersOf(type) : [], branches };
    }
    const leaf = new AvroField(type, place);
    const samples = this.samplesOf(leaf, place);
    if (samples) return samples;
    this.leaves.push(leaf);
    return this.entriesOf(leaf, place) ?? leaf;
  }

  private readonly opens = (type: AvroType): type is RecordType =>
    type.kind === 'record' && !isVariableDecimal(type) && !this.enclosing.has(type) && this.enclosing.size < MAX_DEPTH;

  private samplesOf(leaf: AvroField, place: Place): Part | undefined {
    const { explode } = this.requests;
    const isNamed = explode !== undefined && (leaf.name === explode || leaf.aliases.includes(explode));
    // The elements of a list have its name, and are not exploded again.
    const collection = isNamed && !place.isInSample ? leaf.collection : undefined;
    if (!collection) return undefined;
    this.exploded = leaf;
    const inner = { ...place, isOptional: false, isInSample: true };
    if (collection.kind === 'array')
      return { kind: 'samples', leaf, key: undefined, item: this.partOf(collection.items, inner) };
    const key = new AvroField(collection.keys ?? primitive('string'), { ...within(inner, ['key']), units: undefined });
    this.leaves.push(key);
    return { kind: 'samples', leaf, key, item: this.partOf(collection.items, within(inner, ['value'])) };
  }

  private entriesOf(leaf: AvroField, place: Place): Part | undefined {
    const items = this.requests.names.length > 0 && leaf.isMap ? leaf.collection?.items : undefined;
    if (!items) return undefined;
    const prefix = leaf.path.length === 0 ? '' : `${leaf.name}_`;
    const longer = (this.requests.containers ?? []).filter((other) => other.length > leaf.name.length);
    const names = this.requests.names.filter(
      (name) => name.startsWith(prefix) && name !== prefix && !longer.some((other) => name.startsWith(`${other}_`)),
    );
    const keys = new Set(names.map((name) => entryKeyIn(name.slice(prefix.length), items)));
    const entries = [...keys].map((key) => {
      const entryName = flattenedName([...leaf.path, key]);
      return { key, part: this.partOf(items, { ...within(place, [key]), isOptional: true, entryName }) };
    });
    return entries.length > 0 ? { kind: 'entries', leaf, entries } : undefined;
  }
}
