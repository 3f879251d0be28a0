import { SchemaRegistry, SchemaType } from '@kafkajs/confluent-schema-registry';
import { EmbeddedRegistry } from '../../../src/example/embedded-registry';

let registry: EmbeddedRegistry;
beforeEach(async () => (registry = await EmbeddedRegistry.start()));
afterEach(() => registry.stop());

const guid = expect.stringMatching(/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/);
const X = { name: 'x', type: 'double' };
const record = (...fields: object[]) => JSON.stringify({ type: 'record', name: 'R', namespace: 'n', fields });

async function ask(method: string, path: string, body?: object | string) {
  const reply = await fetch(registry.url + path, {
    method,
    body: typeof body === 'object' ? JSON.stringify(body) : body,
  });
  return [reply.status, JSON.parse(await reply.text())];
}

const post = (subject: string, schema: string, extra = {}) =>
  ask('POST', `/subjects/${encodeURIComponent(subject)}/versions`, { schema, ...extra });

test('serves a Confluent client', async () => {
  const { id } = await new SchemaRegistry({ host: registry.url }).register(
    { type: SchemaType.AVRO, schema: record(X) },
    { subject: 'a-value' },
  );
  const other = new SchemaRegistry({ host: registry.url });
  expect(await other.getLatestSchemaId('a-value')).toBe(id);
  expect({ ...(await other.decode(await other.encode(id, { x: 1.5 }))) }).toEqual({ x: 1.5 });
});

test('a subject narrows no look-up by id, and a reference is read with deleted=true', async () => {
  await post('a', record(X));
  expect(await ask('GET', '/schemas/ids/1?subject=other-value')).toMatchObject([200, { schema: record(X) }]);
  expect(await ask('GET', '/subjects/a/versions/1?deleted=true')).toMatchObject([200, { id: 1 }]);
});

test('an equal schema keeps its id and its version', async () => {
  const spaced = JSON.stringify(JSON.parse(record(X)), null, 2);
  expect(await post('a/b c', record(X))).toEqual([200, { id: 1, guid }]);
  expect(await post('a/b c', spaced)).toEqual([200, { id: 1, guid }]);
  expect(await post('__proto__', spaced)).toEqual([200, { id: 1, guid }]);
  expect(await ask('GET', '/subjects/a%2Fb%20c/versions')).toEqual([200, [1]]);
  expect(await ask('GET', '/subjects')).toEqual([200, ['a/b c', '__proto__']]);
  const version = { subject: '__proto__', version: 1, id: 1, schema: record(X) };
  expect(await ask('POST', '/subjects/__proto__', { schema: spaced })).toEqual([200, { ...version, guid }]);
  expect(registry.latest('__proto__')).toEqual(version);
  expect(registry.writeCount).toBe(3);
});

test('white space inside a string makes another schema', () => {
  const ids = ['a b', 'ab'].map((doc) => registry.register(undefined, record({ ...X, doc })));
  expect(ids).toEqual([1, 2]);
  expect(registry.subjects()).toEqual([]);
});

test.each([
  ['a new field with a default', [X, { name: 'y', type: ['null', 'double'], default: null }], 200],
  ['the same with null second', [X, { name: 'y', type: ['double', 'null'], default: null }], 200],
  ['a removed field', [], 200],
  ['a field made optional', [{ name: 'x', type: ['null', 'double'] }], 200],
  ['a new field without a default', [X, { name: 'y', type: 'double' }], 409],
  ['a narrowed type', [{ name: 'x', type: 'float' }], 409],
  ['a scalar turned array', [{ name: 'x', type: { type: 'array', items: 'double' } }], 409],
])('BACKWARD: %s', async (_, fields, status) => {
  await post('s', record(X));
  const schema = record(...fields);
  const [, verdict] = await ask('POST', '/compatibility/subjects/s/versions/latest', { schema });
  expect(verdict).toEqual({ is_compatible: status === 200 });
  expect((await post('s', schema))[0]).toBe(status);
  expect(registry.latest('s')?.version).toBe(status === 200 ? 2 : 1);
});

test("a subject's own level overrides the registry's", async () => {
  await post('s', record(X));
  await ask('PUT', '/config/s', { compatibility: 'FULL' });
  expect((await post('s', record()))[0]).toBe(409);
  await ask('PUT', '/config/s', { compatibility: 'NONE' });
  expect((await post('s', record({ name: 'x', type: 'string' })))[0]).toBe(200);
  await ask('PUT', '/config/s', { compatibility: 'BACKWARD_TRANSITIVE' });
  expect((await post('s', record({ name: 'x', type: 'bytes' })))[0]).toBe(409);
  expect(await ask('GET', '/config')).toEqual([200, { compatibilityLevel: 'BACKWARD' }]);
});

test('resolves references, also one reached by two ways', async () => {
  const named = (name: string, ...types: string[]) =>
    JSON.stringify({ type: 'record', name, fields: types.map((type, index) => ({ name: `f${index}`, type })) });
  const to = (...names: string[]) => ({ references: names.map((name) => ({ name, subject: name, version: 1 })) });
  await post('Leaf', named('Leaf', 'double'));
  await post('Branch', named('Branch', 'Leaf'), to('Leaf'));
  const schema = named('Tree', 'Branch', 'Leaf');
  expect(await post('Tree', schema, to('Branch', 'Leaf'))).toEqual([200, { id: 3, guid }]);
  expect(await ask('GET', '/schemas/ids/3')).toEqual([200, { schema, guid, ...to('Branch', 'Leaf') }]);
  expect(await post('Other', schema, to('Absent'))).toMatchObject([422, { error_code: 42201 }]);
});

test('names the format of a schema that is not Avro', async () => {
  const schema = 'syntax = "proto3"; message M {}';
  await post('p', schema, { schemaType: 'PROTOBUF' });
  expect(await ask('GET', '/schemas/ids/1')).toEqual([200, { schemaType: 'PROTOBUF', schema, guid }]);
  expect((await post('p', record(X)))[0]).toBe(409);
});

test.each([
  ['GET', '/schemas/ids/2', undefined, 404, 40403],
  ['GET', '/subjects/absent/versions/latest', undefined, 404, 40401],
  ['GET', '/subjects/s/versions/2', undefined, 404, 40402],
  ['GET', '/subjects/s/versions/0', undefined, 422, 42202],
  ['GET', '/config/s', undefined, 404, 40408],
  ['PUT', '/config', { compatibility: 'SOME' }, 422, 42203],
  ['POST', '/subjects/s', { schema: record() }, 404, 40403],
  ['POST', '/subjects/t/versions', { schema: '{"type":"nothing"}' }, 422, 42201],
  ['POST', '/subjects/t/versions', 'null', 422, 42201],
  ['POST', '/subjects/t/versions', '{', 400, 400],
  ['GET', '/subjects/%ff/versions', undefined, 400, 400],
  ['PUT', '/subjects', undefined, 405, 405],
  ['GET', '/elsewhere', undefined, 404, 404],
])('%s %s with %j is refused with %i', async (method, path, body, status, code) => {
  registry.register('s', record(X));
  expect(await ask(method, path, body)).toMatchObject([status, { error_code: code }]);
});

test('answers 503 while it is down, and registers nothing', async () => {
  registry.isDown = true;
  expect((await post('s', record(X)))[0]).toBe(503);
  registry.isDown = false;
  expect(await ask('GET', '/subjects')).toEqual([200, []]);
});

test('says so when its port is taken', async () => {
  const port = Number(new URL(registry.url).port);
  await expect(EmbeddedRegistry.start({ port })).rejects.toThrow(new RegExp(`${port}.*holds the port`));
});

test('finds a schema by its GUID', async () => {
  const [, first] = await post('a', record(X));
  const [, second] = await post('p', 'message M {}', { schemaType: 'PROTOBUF' });
  expect(first.guid).toBe(registry.guidOf(first.id));
  expect(await ask('GET', `/schemas/guids/${first.guid}`)).toEqual([200, { schema: record(X), guid: first.guid }]);
  expect(await ask('GET', `/schemas/guids/${second.guid}`)).toMatchObject([200, { schemaType: 'PROTOBUF' }]);
  expect(await ask('GET', `/schemas/guids/0${first.guid}`)).toMatchObject([404, { error_code: 40403 }]);
});
