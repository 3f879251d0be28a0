import { type AvroType, nonNullBranchesOf } from '../../avro/types';
import type { RegisteredSchema } from '../../registered-schema';
import type { SourceSchema } from '../input-format';
import { typedSchema } from '../typed-schema';
import { typeOfJsonSchema } from './json-schema-types';
import { JsonSource } from './json-source';
import { checkJson, plainJsonOf } from './plain-json';

/** For JSON whose type is known. Throws `SchemaError`. */
export function jsonSchemaOf(type: AvroType, isOpen = false): SourceSchema {
  return typedSchema(type, {
    isOpen,
    hasWrappers: false,
    check: checkJson,
    toPlain: (body) => plainJsonOf(body),
    compile: (schema, catalog) => new JsonSource(catalog, schema),
  });
}

export function parseJsonSchema(schema: RegisteredSchema): SourceSchema {
  const branches = nonNullBranchesOf(typeOfJsonSchema(schema));
  // A list of objects is read as those objects, with or without a schema.
  const all = branches.flatMap((one) =>
    one.kind === 'array' && holdsObjects(one.items) ? nonNullBranchesOf(one.items) : one,
  );
  const records = all.filter((one) => one.kind === 'record');
  const kept = records.length > 0 ? records : all;
  const type: AvroType = kept.length === 1 ? kept[0] : { kind: 'union', branches: kept };
  return jsonSchemaOf(type, records.length === 0 && holdsObjects(type));
}

function holdsObjects(type: AvroType): boolean {
  return nonNullBranchesOf(type).some(({ kind }) => kind === 'record' || kind === 'map');
}
