import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { RegistryClient } from '../../../src/adapters/registry/registry-client';
import type { RegistrySettings } from '../../../src/settings/settings';
import { makeCredentials } from '../../support/kafka-security';
import { until } from '../../support/until';

type Answer = (request: http.IncomingMessage, response: http.ServerResponse) => [number, unknown] | void;

const NO_TLS = { ca: undefined, certificate: undefined, key: undefined, keyPassword: undefined, verifyHostname: true };
const SCHEMA: [number, unknown] = [200, { schema: '"int"', id: 1 }];
const cleanUps: (() => void)[] = [];
afterEach(() => cleanUps.splice(0).forEach((cleanUp) => cleanUp()));

async function serve(answer: Answer, tls?: https.ServerOptions) {
  const seen: string[] = [];
  const listener: http.RequestListener = (request, response) => {
    let body = '';
    request.on('data', (chunk) => (body += chunk));
    request.on('end', () => {
      seen.push(`${request.method} ${request.url} ${body}`.trim());
      const reply = answer(request, response);
      if (reply) response.writeHead(reply[0]).end(typeof reply[1] === 'string' ? reply[1] : JSON.stringify(reply[1]));
    });
  };
  const server = tls ? https.createServer(tls, listener) : http.createServer(listener);
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  cleanUps.push(() => (server.close(), server.closeAllConnections()));
  return { server, seen, url: `${tls ? 'https' : 'http'}://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

function clientOf(url: string, changes: Partial<RegistrySettings> = {}, timeoutMs?: number) {
  const outcomes: string[] = [];
  const settings = { url, urlVariable: 'SCHEMA_REGISTRY_URL', auth: undefined, tls: NO_TLS, ...changes };
  const client = new RegistryClient(settings, (outcome) => outcomes.push(outcome), timeoutMs);
  cleanUps.push(() => client.close());
  return Object.assign(client, { outcomes });
}

const fault = (code: string, words: RegExp) => ({ code, message: expect.stringMatching(words) });

test('it uses three routes under the path of its URL, and never /config', async () => {
  const { url, seen } = await serve(() => [200, { schema: ' "int" ', id: 4 }]);
  const client = clientOf(`${url}/apis/ccompat`);
  expect(await client.schemaById(4, 's')).toEqual({ id: 4, format: 'AVRO', text: ' "int" ', references: [] });
  expect(await client.latest('a/b {c}-value')).toBe(await client.schemaById(4, 's'));
  expect(await client.register('é-value', '"int"')).toBe(4);
  expect(seen).toEqual([
    'GET /apis/ccompat/schemas/ids/4?subject=s',
    'GET /apis/ccompat/subjects/a%2Fb%20%7Bc%7D-value/versions/latest',
    'POST /apis/ccompat/subjects/%C3%A9-value/versions {"schema":"\\"int\\""}',
  ]);
  expect(client.outcomes).toEqual(['ok', 'ok', 'ok']);
});

test.each([40401, 40402, 40403])('error %i means no such thing, which is not remembered', async (code) => {
  const { url, seen } = await serve(() => (seen.length < 3 ? [404, { error_code: code, message: 'No' }] : SCHEMA));
  const client = clientOf(url);
  expect([await client.schemaById(1, 's'), await client.latest('s')]).toEqual([undefined, undefined]);
  expect(await client.schemaById(1, 's')).toMatchObject({ id: 1 });
});

test.each<[number, unknown, string, RegExp]>([
  [404, '<html>Not found</html>', 'registry_unreachable', /HTTP 404.*SCHEMA_REGISTRY_URL.*proxy/],
  [404, { error_code: 404, message: 'HTTP 404 Not Found' }, 'registry_unreachable', /its path/],
  [200, '<html>Please sign in</html>', 'registry_unreachable', /not how a schema registry answers/],
  [200, {}, 'registry_unreachable', /not how a schema registry answers/],
  [302, '', 'registry_unreachable', /HTTP 302/],
  [429, '', 'registry_unreachable', /asked again/],
  [500, { error_code: 50001, message: 'Store error' }, 'registry_unreachable', /Store error/],
  [401, '', 'not_authorized', /Set a user name/],
  [403, { error_code: 40301, message: 'Denied' }, 'not_authorized', /Denied/],
])('%i %j is a fault', async (status, body, code, words) => {
  const client = clientOf((await serve(() => [status, body])).url);
  for (const call of [() => client.schemaById(1, 's'), () => client.latest('s'), () => client.register('s', '"int"')]) {
    await expect(call()).rejects.toMatchObject(fault(code, words));
  }
  expect(client.outcomes).toEqual(['error', 'error', 'error']);
});

test.each<[number, number, string, RegExp]>([
  [409, 409, 'schema_refused', /out-value.*BACKWARD/],
  [422, 42205, 'schema_refused', /INTERNAL_SCHEMA_REGISTRY_URL/],
  [422, 42209, 'schema_refused', /fewer operations/],
  [404, 40401, 'not_authorized', /HTTP 404.*Set a user name/],
  [404, 404, 'registry_unreachable', /HTTP 404/],
])('registering answered with %i (%i) is %s', async (status, error_code, code, words) => {
  const client = clientOf((await serve(() => [status, { error_code }])).url);
  await expect(client.register('out-value', '"int"')).rejects.toMatchObject(fault(code, words));
});

test('credentials are sent, and kept out of messages that repeat them', async () => {
  const headers: unknown[] = [];
  const { url } = await serve(({ headers: { authorization } }) => {
    headers.push(authorization);
    return [401, { error_code: 401, message: `Bad ${authorization}` }];
  });
  const basic = clientOf(url, { auth: { kind: 'basic', username: 'me', password: 'p:ä' } });
  await expect(basic.latest('s')).rejects.toThrow(/Bad Basic \*\*\*\).*user name and password/);
  const bearer = clientOf(url, { auth: { kind: 'bearer', token: 'token-1' } });
  await expect(bearer.latest('s')).rejects.toThrow(/Bad Bearer \*\*\*\).*token/);
  expect(headers).toEqual([`Basic ${Buffer.from('me:p:ä').toString('base64')}`, 'Bearer token-1']);
});

test('references come once each and after what they need; missing and endless ones are faults', async () => {
  const graph: Record<string, string[]> = { 1: ['a', 'b'], a: ['c'], b: ['c', 'a'], c: [], 2: ['gone'], 4: ['c'] };
  const { url } = await serve((request) => {
    const name =
      /ids\/(\d+)|subjects\/(\w+)/
        .exec(request.url ?? '')
        ?.slice(1)
        .join('') ?? '';
    if (name === 'gone') return [404, { error_code: 40401 }];
    const references = (graph[name] ?? [`${name}x`]).map((subject) => ({ name: subject, subject, version: 1 }));
    return [200, { schema: name, references, schemaType: name === '4' ? 'PROTOBUF' : undefined }];
  });
  const client = clientOf(url);
  expect(await client.schemaById(1, 's')).toMatchObject({ text: '1', references: ['c', 'a', 'b'] });
  await expect(client.schemaById(2, 's')).rejects.toThrow(/version 1 of gone, which is not there/);
  await expect(client.schemaById(3, 's')).rejects.toThrow(/more than 200/);
  expect(await client.schemaById(4, 's')).toMatchObject({ format: 'PROTOBUF', referenceNames: ['c'] });
});

test('an id is kept per subject, and subjects with the same schema share one copy', async () => {
  const { url, seen } = await serve((request) => [
    200,
    { schema: request.url?.endsWith('=wind') ? 'Weather' : 'Order' },
  ]);
  const client = clientOf(url);
  const ask = () => Promise.all(['a b', 'wind', 'c'].map((subject) => client.schemaById(1, subject)));
  const [first, again] = [await ask(), await ask()];
  expect(again.map((schema) => schema?.text)).toEqual(['Order', 'Weather', 'Order']);
  expect(again[2]).toBe(first[0]);
  expect(seen.map((line) => new URL(line.slice(4), url).searchParams.get('subject')).sort()).toEqual([
    'a b',
    'c',
    'wind',
  ]);
});

test.each(['in its answer', 'when asked'])(
  'references are read in the context that the registry names %s',
  async (how) => {
    const refer = (...subjects: string[]) => subjects.map((subject) => ({ subject, version: 1 }));
    const { url } = await serve((request) => {
      const { pathname, searchParams } = new URL(request.url ?? '', url);
      const subject = searchParams.get('subject') === 'wind' ? ':.lab:wind' : 'order';
      if (pathname === '/schemas/ids/1') {
        return [
          200,
          { schema: 'same', references: refer('unit', ':.all:site'), ...(how === 'when asked' ? {} : { subject }) },
        ];
      }
      if (pathname === '/schemas/ids/1/versions') return [200, how === 'when asked' ? refer(subject) : []];
      if (searchParams.get('deleted') !== 'true') return [404, { error_code: 40402 }];
      const name = decodeURIComponent(pathname.split('/')[2]);
      return [200, { schema: name, references: name === ':.all:site' ? refer('place') : [] }];
    });
    const client = clientOf(url);
    expect((await client.schemaById(1, 'order'))?.references).toEqual(['unit', ':.all:place', ':.all:site']);
    expect((await client.schemaById(1, 'wind'))?.references).toEqual([':.lab:unit', ':.all:place', ':.all:site']);
  },
);

test('a context is not guessed while the registry is failing', async () => {
  const { url } = await serve((request) =>
    request.url?.includes('1/versions')
      ? [500, '']
      : [200, { schema: 'a', references: [{ subject: 'b', version: 1 }] }],
  );
  await expect(clientOf(url).schemaById(1, 's')).rejects.toThrow(/failed to find the context of schema 1/);
});

test('a short Retry-After is waited out, and the request is made again', async () => {
  const timesMs: number[] = [];
  const { url } = await serve((_, response) => {
    if (timesMs.push(performance.now()) > 1) return SCHEMA;
    return void response.writeHead(429, { 'retry-after': '1' }).end();
  });
  expect(await clientOf(url).schemaById(1, 's')).toMatchObject({ id: 1 });
  expect(timesMs[1] - timesMs[0]).toBeGreaterThanOrEqual(1000);
});

test.each(['86400', 'Fri, 01 Jan 2100 00:00:00 GMT'])(
  'Retry-After: %s stops all requests, for five minutes',
  async (pause) => {
    const { url, seen } = await serve((_, response) =>
      seen.length > 1 ? SCHEMA : void response.writeHead(503, { 'retry-after': pause }).end(),
    );
    const client = clientOf(url);
    for (const call of [
      () => client.schemaById(1, 's'),
      () => client.latest('t'),
      () => client.register('u', '"int"'),
    ]) {
      await expect(call()).rejects.toMatchObject(fault('registry_unreachable', /too busy.*Retry-After/));
    }
    expect(seen).toHaveLength(1);
    const clock = jest.spyOn(performance, 'now').mockReturnValue(performance.now() + 300_000);
    cleanUps.push(() => clock.mockRestore());
    expect(await client.latest('t')).toMatchObject({ id: 1 });
  },
);

test('a fault keeps the error that caused it', async () => {
  const { url } = await serve((request) => void request.socket.destroy());
  await expect(clientOf(url).latest('s')).rejects.toMatchObject({ cause: { code: 'ECONNRESET' } });
});

test('it makes 24 requests at once on kept connections, shares equal ones, and bounds its cache', async () => {
  let held: http.ServerResponse[] | undefined = [];
  const { url, seen, server } = await serve((_, response) => (held ? void held.push(response) : SCHEMA));
  let connections = 0;
  server.on('connection', () => connections++);
  const client = clientOf(url);
  const calls = Promise.all(Array.from({ length: 1200 }, (_, n) => client.schemaById(n % 600, 's')));
  await until(() => seen.length >= 8, 'eight requests');
  for (const response of held) response.end(JSON.stringify(SCHEMA[1]));
  held = undefined;
  await calls;
  expect([seen.length, connections]).toEqual([600, 24]);
  await client.schemaById(599, 's');
  expect(seen).toHaveLength(600);
  await client.schemaById(0, 's');
  expect(seen).toHaveLength(601);
});

test('a silent registry fails the waiting requests too', async () => {
  const { url, seen } = await serve(() => undefined);
  const client = clientOf(url, {}, 200);
  const errors = await Promise.all(
    Array.from({ length: 100 }, (_, id) => client.schemaById(id, 's').catch((error) => error)),
  );
  expect(errors).toMatchObject(Array(100).fill(fault('registry_unreachable', /no answer within 0.2 s/)));
  expect(seen.length).toBeLessThanOrEqual(24);
});

test.each<[string, Answer, number | undefined, RegExp]>([
  ['never ends', (_, response) => void response.write('{'), 200, /no answer within/],
  ['is cut short', (_, response) => void response.write('{', () => response.destroy()), undefined, /cut short/],
  ['is too large', () => [200, ' '.repeat(17 * 2 ** 20)], undefined, /16 MiB/],
])('an answer that %s is a fault', async (_, answer, timeoutMs, words) => {
  const client = clientOf((await serve(answer)).url, {}, timeoutMs);
  await expect(client.schemaById(1, 's')).rejects.toMatchObject(fault('registry_unreachable', words));
});

test('a kept connection that was dropped is replaced unnoticed, and closing ends what is under way', async () => {
  const { url, seen } = await serve((request) => {
    if (seen.length === 2) request.socket.destroy();
    return seen.length === 1 || seen.length === 3 ? SCHEMA : undefined;
  });
  const client = clientOf(url);
  await client.schemaById(1, 's');
  expect(await client.schemaById(2, 's')).toMatchObject({ id: 2 });
  const pending = client.schemaById(3, 's');
  await until(() => seen.length === 4, 'the request');
  client.close();
  await expect(pending).rejects.toMatchObject({ code: 'registry_unreachable' });
});

test('TLS checks the CA, and presents a client certificate with an encrypted key', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'kafkaaggregator-registry-'));
  cleanUps.push(() => rmSync(folder, { recursive: true }));
  const files = makeCredentials(folder);
  const read = (path: string) => readFileSync(path, 'utf8');
  const [ca, certificate] = [read(files.caFile), read(files.clientCertificateFile)];
  const { url } = await serve(() => SCHEMA, {
    ca,
    cert: certificate,
    key: read(files.clientKeyFile),
    requestCert: true,
  });
  const tls = { ...NO_TLS, ca, certificate, key: read(files.encryptedClientKeyFile), keyPassword: files.keyPassword };
  expect(await clientOf(url, { tls }).schemaById(1, 's')).toMatchObject({ id: 1 });
  for (const wrong of [{ ca: undefined }, { certificate: undefined, key: undefined }, { keyPassword: 'wrong' }]) {
    const call = clientOf(url, { tls: { ...tls, ...wrong } }).schemaById(1, 's');
    await expect(call).rejects.toMatchObject(fault('registry_unreachable', /client certificate/));
  }

  // The CA's own certificate is trusted, but names no host.
  const misnamed = await serve(() => SCHEMA, { cert: ca, key: read(join(folder, 'ca.key')) });
  await expect(clientOf(misnamed.url, { tls }).schemaById(1, 's')).rejects.toThrow(/does not match/);
  expect(await clientOf(misnamed.url, { tls: { ...tls, verifyHostname: false } }).schemaById(1, 's')).toMatchObject({
    id: 1,
  });
});
