import type { AvroType } from '../avro/types';
import type { FieldRequests } from '../fields/declared-field';
import type { FieldCatalog } from '../fields/field-catalog';
import { type AvroField } from './avro/avro-field';
import { flatten, type Part } from './avro/flatten';
import type { RecordReader, SourceSchema } from './input-format';

const MAX_CACHED_SHAPES = 16;

/** What a format adds to the type of its messages. */
export interface Encoding extends Pick<SourceSchema, 'check' | 'toPlain' | 'isOpen'> {
  readonly hasWrappers: boolean;
  compile(schema: SourceSchema & { readonly root: Part }, catalog: FieldCatalog): RecordReader;
}

/** Those of the requests that can change the fields. A field of its own comes before an entry of the same name. */
function relevant({ explode, names }: FieldRequests, fields: readonly AvroField[]): FieldRequests {
  const containers = fields.filter((field) => !field.shape && field.collection);
  const isInside = (name: string): boolean =>
    containers.some((field) => field.path.length === 0 || name.startsWith(`${field.name}_`));
  const isOwn = (name: string): boolean => fields.some((field) => field.name === name || field.aliases.includes(name));
  return {
    explode: explode !== undefined && (isOwn(explode) || isInside(explode)) ? explode : undefined,
    names: names.filter((name) => isInside(name) && !isOwn(name)),
    containers: containers.map(({ name }) => name),
  };
}

/** Makes a source schema of a type, in whichever format. Throws `SchemaError`. */
export function typedSchema(type: AvroType, encoding: Encoding): SourceSchema {
  const { check, toPlain, isOpen, hasWrappers } = encoding;
  const schemaFor = (requests?: FieldRequests): SourceSchema & { fields: readonly AvroField[] } => {
    const schema = {
      ...flatten(type, hasWrappers, requests),
      ...{ check, toPlain, isOpen },
      compile: (catalog: FieldCatalog): RecordReader => encoding.compile(schema, catalog),
    };
    return schema;
  };
  const plain = schemaFor();
  const shapes = new Map<string, SourceSchema>();
  return {
    ...plain,
    shapedFor(wanted): SourceSchema {
      const requests = relevant(wanted, plain.fields);
      if (requests.explode === undefined && requests.names.length === 0) return plain;
      const key = JSON.stringify(requests);
      if (shapes.size >= MAX_CACHED_SHAPES && !shapes.has(key)) shapes.clear();
      const shaped = shapes.get(key) ?? schemaFor(requests);
      shapes.set(key, shaped);
      return shaped;
    },
  };
}
