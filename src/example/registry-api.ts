import {
  guidOf,
  RegistryError,
  type SchemaCatalog,
  type SchemaReference,
  type StoredSchema,
  type SubjectVersion,
} from './schema-catalog';

export interface ApiRequest {
  readonly method: string;
  /** The path's segments, decoded. */
  readonly path: readonly string[];
  readonly query: URLSearchParams;
  readonly body: Readonly<Record<string, unknown>>;
}

/** `parameters` are the segments that stand at the route's stars. */
type Handler = (catalog: SchemaCatalog, parameters: readonly string[], request: ApiRequest) => unknown;

const ROUTES: Readonly<Record<string, Handler>> = {
  'GET ': () => ({}),
  'GET schemas/types': () => ['AVRO', 'JSON', 'PROTOBUF'],
  'GET schemas/ids/*': (catalog, [id]) => withGuid(/^\d+$/.test(id) ? catalog.byId(Number(id)) : undefined),
  'GET schemas/guids/*': (catalog, [guid]) => withGuid(catalog.byGuid(guid)),
  'GET subjects': (catalog) => catalog.subjects(),
  'GET subjects/*/versions': (catalog, [subject]) => versionsOf(catalog, subject).map((each) => each.version),
  'GET subjects/*/versions/*': (catalog, [subject, version]) => withGuid(versionOf(catalog, subject, version)),
  'POST subjects/*/versions': (catalog, [subject], { body }) => {
    const schema = schemaIn(body);
    return { id: catalog.addChecked(subject, schema), guid: guidOf(schema) };
  },
  'POST subjects/*': (catalog, [subject], { body }) => {
    versionsOf(catalog, subject);
    return withGuid(catalog.find(subject, schemaIn(body)));
  },
  'DELETE subjects/*': (catalog, [subject]) => {
    const versions = versionsOf(catalog, subject);
    catalog.deleteSubject(subject);
    return versions.map((each) => each.version);
  },
  'POST compatibility/subjects/*/versions/*': (catalog, [subject, version], { body }) => ({
    is_compatible: catalog.conflictOf(subject, schemaIn(body), [versionOf(catalog, subject, version)]) === undefined,
  }),
  'GET config': getLevel,
  'GET config/*': getLevel,
  'PUT config': putLevel,
  'PUT config/*': putLevel,
};

/** The part of the Confluent Schema Registry API that clients need. Gives the reply, or throws a `RegistryError`. */
export function answer(catalog: SchemaCatalog, request: ApiRequest): unknown {
  let isPathKnown = false;
  for (const [route, handler] of Object.entries(ROUTES)) {
    const [method, pattern] = route.split(' ');
    const parts = pattern.split('/').filter(Boolean);
    if (parts.length !== request.path.length) continue;
    if (!parts.every((part, index) => part === '*' || part === request.path[index])) continue;
    isPathKnown = true;
    const parameters = request.path.filter((_, index) => parts[index] === '*');
    if (method === request.method) return handler(catalog, parameters, request);
  }
  throw isPathKnown
    ? new RegistryError(405, 'HTTP 405 Method Not Allowed')
    : new RegistryError(404, 'HTTP 404 Not Found');
}

function getLevel(catalog: SchemaCatalog, [subject]: readonly string[], { query }: ApiRequest): unknown {
  const fallback = query.get('defaultToGlobal') === 'true' ? catalog.levelOf(undefined) : undefined;
  const compatibilityLevel = catalog.levelOf(subject) ?? fallback;
  if (compatibilityLevel !== undefined) return { compatibilityLevel };
  throw new RegistryError(40408, `Subject '${subject}' does not have subject-level compatibility configured`);
}

function putLevel(catalog: SchemaCatalog, [subject]: readonly string[], { body }: ApiRequest): unknown {
  catalog.setLevel(subject, body.compatibility);
  return { compatibility: catalog.levelOf(subject) };
}

function withGuid(schema: StoredSchema | undefined): unknown {
  if (!schema) throw new RegistryError(40403, 'Schema not found');
  return { ...schema, guid: guidOf(schema) };
}

function versionsOf(catalog: SchemaCatalog, subject: string): readonly SubjectVersion[] {
  const versions = catalog.versionsOf(subject);
  if (versions.length === 0) throw new RegistryError(40401, `Subject '${subject}' not found.`);
  return versions;
}

function versionOf(catalog: SchemaCatalog, subject: string, version: string): SubjectVersion {
  const isLatest = version === 'latest' || version === '-1';
  if (!isLatest && !/^[1-9]\d*$/.test(version)) {
    throw new RegistryError(42202, `The specified version '${version}' is not a valid version id.`);
  }
  const found = versionsOf(catalog, subject).at(isLatest ? -1 : Number(version) - 1);
  if (!found) throw new RegistryError(40402, `Version ${version} not found.`);
  return found;
}

function schemaIn(body: ApiRequest['body']): StoredSchema {
  const { schema } = body;
  const schemaType = body.schemaType ?? 'AVRO';
  const references = body.references ?? [];
  if (typeof schema !== 'string' || schema === '') throw new RegistryError(42201, 'Empty schema');
  if (schemaType !== 'AVRO' && schemaType !== 'JSON' && schemaType !== 'PROTOBUF') {
    throw new RegistryError(42201, 'Invalid schema type');
  }
  if (!Array.isArray(references) || !references.every(isReference)) {
    throw new RegistryError(42201, 'Invalid schema: each reference needs a name, a subject and a version');
  }
  return { schema, schemaType, references };
}

function isReference(value: Partial<SchemaReference> | null): value is SchemaReference {
  const version = value?.version ?? 0;
  const isVersion = Number.isInteger(version) && (version > 0 || version === -1);
  return typeof value?.name === 'string' && typeof value.subject === 'string' && isVersion;
}
