import { writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { checkClientFeatures, clientConfig, problemsWithProperties } from '../../../src/adapters/kafka/client-config';
import { fetchOAuthToken } from '../../../src/adapters/kafka/oauth-token';
import { loadSettings } from '../../../src/settings/load';
import { scratchFolder } from '../../support/settings';

const folder = scratchFolder();
const kafkaOf = (env: Record<string, string>) => loadSettings({ env }).kafka;
const jwt = (claims: object) => `e30.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.`;
const SCRAM = {
  KAFKA_SECURITY_PROTOCOL: 'SASL_SSL',
  KAFKA_SASL_MECHANISM: 'SCRAM-SHA-256',
  KAFKA_SASL_USERNAME: 'me',
  KAFKA_SASL_PASSWORD: 'hunter2',
};

describe('the client configuration', () => {
  test('carries brokers, security and further properties', () => {
    expect(clientConfig(kafkaOf({ ...SCRAM, KAFKA_BROKER_URL: 'a:1;b:2', KAFKA_PROPERTIES: 'client.rack=r' }))).toEqual(
      {
        'bootstrap.servers': 'a:1,b:2',
        'security.protocol': 'sasl_ssl',
        'ssl.endpoint.identification.algorithm': 'https',
        'sasl.mechanisms': 'SCRAM-SHA-256',
        'sasl.username': 'me',
        'sasl.password': 'hunter2',
        'client.rack': 'r',
      },
    );
  });

  test('hands librdkafka the token that the file holds at each refresh, or why there is none', async () => {
    const path = folder.write(`${jwt({ sub: 'first', exp: 4e9 })}\n`);
    const env = { KAFKA_SECURITY_PROTOCOL: 'SASL_PLAINTEXT', KAFKA_SASL_MECHANISM: 'OAUTHBEARER' };
    const config = clientConfig(kafkaOf({ ...env, KAFKA_SASL_OAUTHBEARER_TOKEN_FILE: path }));
    const refresh = () =>
      new Promise((resolve) => config.oauthbearer_token_refresh_cb('', (...outcome: unknown[]) => resolve(outcome)));

    expect(await refresh()).toEqual([
      null,
      { tokenValue: jwt({ sub: 'first', exp: 4e9 }), lifetime: 4e12, principal: 'first' },
    ]);
    writeFileSync(path, jwt({ sub: 'second', exp: 1 }));
    expect(await refresh()).toMatchObject([{ message: expect.stringContaining('has expired') }]);
  });

  test('is refused by a build without SCRAM, and warned about by one without zstd', () => {
    const available = ['gzip', 'snappy', 'lz4', 'ssl'];
    expect(() => checkClientFeatures(kafkaOf(SCRAM), available)).toThrow(/need sasl_scram/);
    expect(checkClientFeatures(kafkaOf({}), available)).toEqual([expect.stringContaining('no zstd')]);
  });

  test('has its further properties checked by librdkafka', () => {
    expect(problemsWithProperties({ 'linger.ms': '5', 'buffer.memory': '1', 'fetch.min.bytes': 'x' })).toEqual([
      expect.stringContaining('buffer.memory'),
      expect.stringContaining('fetch.min.bytes'),
    ]);
  });
});

describe('client credentials', () => {
  async function tokenFrom(answer: (request: IncomingMessage, response: ServerResponse) => unknown) {
    const server = createServer(answer);
    await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
    const tokenUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/token`;
    try {
      return await fetchOAuthToken({
        kind: 'client_credentials',
        tokenUrl,
        clientId: 'id',
        clientSecret: 'hunter2',
        scope: 'a b',
      });
    } finally {
      server.closeAllConnections();
      server.close();
    }
  }

  test('are exchanged for a token', async () => {
    const seen: unknown[] = [];
    const startMs = Date.now();
    const token = await tokenFrom(async (request, response) => {
      seen.push(request.headers.authorization, request.headers['content-type'], await text(request));
      response.end('{"access_token": "opaque", "expires_in": "3600"}');
    });
    expect(seen).toEqual([
      `Basic ${btoa('id:hunter2')}`,
      'application/x-www-form-urlencoded',
      'grant_type=client_credentials&scope=a+b',
    ]);
    expect(token).toMatchObject({ token: 'opaque', principal: 'id' });
    expect(token.expiresAtMs).toBeGreaterThanOrEqual(startMs + 3_600_000);
  });

  test.each([
    [401, '{"error": "invalid_client", "error_description": "hunter2 is wrong"}', /HTTP 401 \(invalid_client\)/],
    [200, '<html>hunter2</html>', /HTTP 200 and gave no OAuth token/],
    [307, '', /HTTP 307/],
    [200, ' '.repeat(2 ** 21), /over 1 MiB/],
  ])('give a fault without the secret for answer %#', async (status, body, message) => {
    const fault = await tokenFrom((_, response) => response.writeHead(status, { location: '/other' }).end(body)).catch(
      (error: unknown) => error,
    );
    expect(fault).toMatchObject({ code: 'not_authorized', message: expect.stringMatching(message) });
    expect(String(fault)).not.toContain('hunter2');
  });
});
