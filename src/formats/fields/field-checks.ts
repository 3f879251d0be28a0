import { Fault } from '../../core/fault';
import type { SchemaId } from '../registered-schema';
import type { DeclaredField, SchemaFields, Shape } from './declared-field';
import type { FieldCatalog } from './field-catalog';
import { flattenedName, placeOf } from './field-names';
import { Evidence } from './field-slots';

function placeUsing(catalog: FieldCatalog, name: string): string {
  const { selections } = catalog;
  const names = catalog.namesOf(name);
  const user = selections.find((one) => one.groupsBy(names)) ?? selections.find((one) => one.measures(names));
  return placeOf((user ?? selections[0]).spec);
}

export function nameClash(
  catalog: FieldCatalog,
  name: string,
  firstPath: readonly string[],
  secondPath: readonly string[],
): Fault {
  const isMarked = catalog.markOf(name) >= 0;
  const isTime = catalog.selections.some((selection) => selection.takesTimeFrom(catalog.namesOf(name)));
  const setting = catalog.isGroup(name) ? 'group_by' : isTime ? 'timestamp_field' : 'where';
  return new Fault(
    'name_clash',
    `${placeUsing(catalog, name)}: the fields "${firstPath.join('.')}" and "${secondPath.join('.')}" both flatten to ` +
      `${name}. ${isMarked ? `Choose another field for ${setting}` : `Add ${name} to excluded_field_names`}, ` +
      'or rename one at the source and move past these records with the reset command.',
  );
}

/** Throws a `Fault` if the schema's fields can't join those of the catalog. */
export function checkSchema(
  catalog: FieldCatalog,
  schemaId: SchemaId,
  { fields: leaves, exploded }: SchemaFields,
): void {
  const { explode } = catalog.requests;
  const listless =
    exploded || explode === undefined
      ? undefined
      : leaves.find(({ path }) => path.some((_, depth) => flattenedName(path.slice(0, depth + 1)) === explode));
  if (listless) {
    throw new Fault(
      'bad_rule',
      `${placeOf(catalog.selections[0].spec)}: ${explode} is ${listless.name === explode ? listless.typeText : 'a record'} in schema ` +
        `${schemaId}. Only a list or a map can be exploded. Take explode out, or name another field.`,
    );
  }
  const used = new Map<string, DeclaredField>();
  const shapes = new Map<string, Shape>();
  for (const leaf of leaves) {
    const { name } = leaf;
    const shape =
      leaf.shape && catalog.isWanted(name) ? leaf.shape : (catalog.stateShapeOf(leaf) ?? catalog.mixedShapeOf(leaf));
    if (!shape && catalog.markOf(name) < 0) continue;
    const twin = used.get(name) ?? leaf;
    // Branches of a union may each have the field.
    if (twin.path.join('\0') !== leaf.path.join('\0')) throw nameClash(catalog, name, twin.path, leaf.path);
    used.set(name, leaf);
    if (catalog.isGroup(name) && !leaf.groupType) {
      throw new Fault(
        'bad_rule',
        `${placeUsing(catalog, name)}: the field ${name} (${leaf.typeText}) can't label a group. Take it out of group_by.`,
      );
    }
    if (catalog.isTested(name) && !leaf.groupType) {
      throw new Fault(
        'bad_rule',
        `${placeUsing(catalog, name)}: the field ${name} (${leaf.typeText}) is no single value. Take it out of where.`,
      );
    }
    if (!shape) continue;
    const known = catalog.slots.find(name);
    if ((known?.evidence === Evidence.Certain && known.shape !== shape) || (shapes.get(name) ?? shape) !== shape) {
      throw new Fault(
        'schema_unusable',
        `${placeUsing(catalog, name)}: the field ${name} is ${shape === 'array' ? 'an array' : 'a single number'} in ` +
          `schema ${schemaId} but not in other records, and one output field can't hold both. ` +
          `Add ${name} to excluded_field_names, and give the new form another name at the source.`,
      );
    }
    shapes.set(name, shape);
  }
}
