import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadSettings } from '../../../src/settings/load';
import { redact } from '../../../src/settings/redact';
import { faultsOf, scratchFolder } from '../../support/settings';

const folder = scratchFolder();
const SECRET = 'hunter2';
const SCRAM = { KAFKA_SECURITY_PROTOCOL: 'sasl_ssl', KAFKA_SASL_MECHANISM: 'scram-sha-512', KAFKA_SASL_USERNAME: 'me' };
const OAUTH = { KAFKA_SECURITY_PROTOCOL: 'SASL_PLAINTEXT', KAFKA_SASL_MECHANISM: 'OAUTHBEARER' };
const load = (env: Record<string, string>) => loadSettings({ env });
const text = (path: string) => readFileSync(path, 'utf8');

function makeIdentity(name: string, protection: string[]) {
  const [certificate, key] = [join(folder.path, `${name}.crt`), join(folder.path, `${name}.key`)];
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=${name}`.split(' ');
  execFileSync('openssl', [...request, ...protection, '-out', certificate, '-keyout', key], { stdio: 'ignore' });
  return { certificate, key };
}
const plain = makeIdentity('plain', ['-nodes']);
const locked = makeIdentity('locked', ['-passout', `pass:${SECRET}`]);

describe('Kafka', () => {
  test("a password's file loses its BOM and line end, and nothing else", () => {
    const settings = load({ ...SCRAM, KAFKA_SASL_PASSWORD_FILE: folder.write(`\uFEFF ${SECRET} \r\n`) });
    expect(settings.kafka.sasl).toEqual({ mechanism: 'SCRAM-SHA-512', username: 'me', password: ` ${SECRET} ` });
    expect(settings.kafka.tls).toMatchObject({ ca: undefined, verifyHostname: true });
    expect(settings.secrets).toEqual([` ${SECRET} `]);
  });

  test("a variable's _FILE form overrides the config file's value", () => {
    const env = { ...SCRAM, KAFKA_SASL_PASSWORD_FILE: folder.write('new') };
    const { kafka } = loadSettings({ env, configFile: folder.write('kafka_sasl_password: old') });
    expect(kafka.sasl).toMatchObject({ password: 'new' });
  });

  test('certificates come from files, by either name, or as text on one line', () => {
    const { kafka } = load({
      KAFKA_SECURITY_PROTOCOL: 'SSL',
      KAFKA_SSL_CA: text(plain.certificate).replaceAll('\n', '\\n'),
      KAFKA_SSL_CERTIFICATE_LOCATION: locked.certificate,
      KAFKA_SSL_KEY_FILE: locked.key,
      KAFKA_SSL_KEY_PASSWORD: SECRET,
      KAFKA_SSL_VERIFY_HOSTNAME: 'false',
    });
    expect(kafka.tls).toEqual({
      ca: text(plain.certificate),
      certificate: text(locked.certificate),
      key: text(locked.key),
      keyPassword: SECRET,
      verifyHostname: false,
    });
  });

  test('OAuth takes extensions with any source of tokens, and refuses those that Kafka would', () => {
    const saslOf = (text: string, env: Record<string, string> = { ...OAUTH, KAFKA_SASL_OAUTHBEARER_TOKEN: 'abc' }) =>
      load({ ...env, KAFKA_SASL_OAUTHBEARER_EXTENSIONS: text }).kafka.sasl;
    const extensions = { logicalCluster: 'lkc-1', identityPoolId: 'pool-a=' };
    expect(saslOf('logicalCluster=lkc-1, identityPoolId=pool-a=')).toMatchObject({ extensions });
    expect(saslOf(JSON.stringify(extensions))).toMatchObject({ extensions });
    expect(() => saslOf('a=1,pool_id=2')).toThrow(/Item 2/);
    expect(() => saslOf('a=1\x01b=2')).toThrow(/Item 1/);
    expect(() => saslOf('a=')).toThrow(/Item 1/);
    expect(() => saslOf('a=1,a=2')).toThrow(/twice/);
    expect(() => saslOf('auth=x')).toThrow(/reserved/);
    expect(() => saslOf('a=1', {})).toThrow(/would not be used/);
  });

  test('OAuth takes a token, its file or client credentials', () => {
    const sourceOf = (env: Record<string, string>) => load({ ...OAUTH, ...env }).kafka.sasl;
    const path = folder.write('abc\n');
    expect(sourceOf({ KAFKA_SASL_OAUTHBEARER_TOKEN: 'abc' })).toMatchObject({
      source: { kind: 'token', token: 'abc' },
    });
    expect(sourceOf({ KAFKA_SASL_OAUTHBEARER_TOKEN_FILE: path })).toMatchObject({
      source: { kind: 'token_file', path },
    });
    expect(
      sourceOf({
        KAFKA_SASL_OAUTHBEARER_TOKEN_ENDPOINT_URL: 'https://login.example/token',
        KAFKA_SASL_OAUTHBEARER_CLIENT_ID: 'id',
        KAFKA_SASL_OAUTHBEARER_CLIENT_SECRET: SECRET,
      }),
    ).toMatchObject({ source: { tokenUrl: 'https://login.example/token', clientId: 'id', clientSecret: SECRET } });
  });

  test.each([
    ['a list', { KAFKA_PROPERTIES: 'debug=broker,topic, client.rack = a;linger.ms=5' }],
    ['JSON', { KAFKA_PROPERTIES: '{"debug": "broker,topic", "client.rack": "a", "linger.ms": 5}' }],
    ['a file', { KAFKA_PROPERTIES_FILE: folder.write('# Tuning\ndebug=broker,topic\nclient.rack=a\nlinger.ms=5\n') }],
    ['a map', { CONFIG_FILE: folder.write('kafka_properties: {debug: "broker,topic", client.rack: a, linger.ms: 5}') }],
  ])('further properties can be %s', (_, env) => {
    expect(load(env).kafka.properties).toEqual({ debug: 'broker,topic', 'client.rack': 'a', 'linger.ms': '5' });
  });
});

describe('registries', () => {
  const source = { SCHEMA_REGISTRY_URL: 'https://me:p%40ss@source/', SCHEMA_REGISTRY_SSL_CA_FILE: plain.certificate };
  const basic = { kind: 'basic', username: 'me', password: 'p@ss' };

  test('credentials are taken out of the URL, and are secret in every form', () => {
    const settings = load(source);
    expect(settings.sourceRegistry).toMatchObject({ url: 'https://source', auth: basic });
    expect(settings.secrets).toEqual(expect.arrayContaining(['p@ss', 'p%40ss', btoa('me:p@ss')]));
  });

  test('the internal one inherits credentials only with the URL', () => {
    expect(load(source).internalRegistry).toMatchObject({ auth: basic, tls: { ca: text(plain.certificate) } });
    expect(load({ ...source, INTERNAL_SCHEMA_REGISTRY_URL: 'https://other' }).internalRegistry).toMatchObject({
      urlVariable: 'INTERNAL_SCHEMA_REGISTRY_URL',
      auth: undefined,
      tls: { ca: undefined },
    });
  });

  test('the internal one may have its own credentials for the same URL', () => {
    const { internalRegistry } = load({ ...source, INTERNAL_SCHEMA_REGISTRY_TOKEN: 'abc' });
    expect(internalRegistry).toMatchObject({ url: 'https://source', auth: { kind: 'bearer', token: 'abc' } });
  });
});

describe('a fault names the cure and no secret', () => {
  const ssl = { KAFKA_SECURITY_PROTOCOL: 'SSL' };
  const lockedPair = { ...ssl, KAFKA_SSL_CERTIFICATE_FILE: locked.certificate, KAFKA_SSL_KEY_FILE: locked.key };
  const inFile = (content: string) => ({ CONFIG_FILE: folder.write(content) });

  test.each<[string, Record<string, string>]>([
    ['Set that to SASL_SSL', { KAFKA_SASL_PASSWORD: SECRET }],
    ['Set that to SSL', { KAFKA_SSL_CA_FILE: plain.certificate }],
    ['needs KAFKA_SASL_MECHANISM', { KAFKA_SECURITY_PROTOCOL: 'SASL_SSL' }],
    ['needs KAFKA_SASL_PASSWORD or', SCRAM],
    ['no such file', { ...SCRAM, KAFKA_SASL_PASSWORD_FILE: join(folder.path, 'absent') }],
    ['no such file', { ...SCRAM, KAFKA_SASL_PASSWORD_FILE: SECRET }],
    ['file is empty', { ...SCRAM, KAFKA_SASL_PASSWORD_FILE: folder.write('\n') }],
    ['only one', { ...SCRAM, KAFKA_SASL_PASSWORD: SECRET, KAFKA_SASL_PASSWORD_FILE: folder.write(SECRET) }],
    ['lack KAFKA_SASL_OAUTHBEARER_TOKEN_ENDPOINT_URL', { ...OAUTH, KAFKA_SASL_OAUTHBEARER_CLIENT_SECRET: SECRET }],
    ['needs KAFKA_SSL_KEY or', { ...ssl, KAFKA_SSL_CERTIFICATE_FILE: plain.certificate }],
    ['A path goes in KAFKA_SSL_CA_FILE', { ...ssl, KAFKA_SSL_CA: plain.certificate }],
    ['no PEM certificate', { ...ssl, KAFKA_SSL_CA_FILE: plain.key }],
    ['no such file', { ...ssl, KAFKA_SSL_CA_FILE: text(plain.key).slice(0, 60) }],
    ['KAFKA_SSL_KEY_PASSWORD is not set', lockedPair],
    ['KAFKA_SSL_KEY_PASSWORD is wrong', { ...lockedPair, KAFKA_SSL_KEY_PASSWORD: `${SECRET}!` }],
    ['not the key of', { ...lockedPair, KAFKA_SSL_KEY_FILE: plain.key }],
    ["isolation.level can't be changed", { KAFKA_PROPERTIES: `ssl.keystore.password=${SECRET},isolation.level=x` }],
    ["topic.acks can't be changed", { KAFKA_PROPERTIES: 'topic.acks=0' }],
    ['use KAFKA_SASL_USERNAME', { KAFKA_PROPERTIES: `sasl.password=${SECRET}` }],
    ['no JSON object', { KAFKA_PROPERTIES: `{"a": ${SECRET}}` }],
    ['Credentials go in', { KAFKA_BROKER_URL: `kafka://me:${SECRET}@host` }],
    ['%2F', { SCHEMA_REGISTRY_URL: `https://me:12/${SECRET}@host` }],
    ['Allowed: one http', { SCHEMA_REGISTRY_URL: `me:a ${SECRET}@host` }],
    ['Allowed: one http', { SCHEMA_REGISTRY_URL: `https://host?key=${SECRET}` }],
    ['needs SCHEMA_REGISTRY_USERNAME', { SCHEMA_REGISTRY_PASSWORD: SECRET }],
    ['not both', { SCHEMA_REGISTRY_URL: 'https://a:b@host', SCHEMA_REGISTRY_TOKEN: SECRET }],
    ['without "Bearer"', { SCHEMA_REGISTRY_TOKEN: `Bearer ${SECRET}` }],
    ['no https:// URL', { SCHEMA_REGISTRY_SSL_CA_FILE: plain.certificate }],
    ['Did you mean kafka_sasl_password?', inFile(`kafka_sasl_pasword: ${SECRET}`)],
    ['Did you mean kafka_sasl_password?', inFile(`{kafka_sasl_password:${SECRET}}`)],
    ['Line 1', inFile(`kafka_sasl_password: "${SECRET}`)],
    ['Line 1', inFile(`kafka_sasl_password: *${SECRET}`)],
    ['Line 1', inFile(`kafka_sasl_password: !${SECRET}`)],
    ['Line 1', inFile(`kafka_sasl_password: |${SECRET}`)],
  ])('%s (%#)', (advice, env) => {
    const faults = faultsOf({ env });
    expect(faults).toEqual([expect.stringContaining(advice)]);
    expect(faults[0]).not.toMatch(/hunter2|BEGIN/);
  });
});

test('redact hides secrets, those that overlap, and credentials in URLs', () => {
  expect(redact('a $& b $&$& https://me:p@ss@host/x', ['', '$&', '$&$&'])).toBe('a *** b *** https://***@host/x');
  expect(redact('See https://host/x or write to me@host.', [])).toBe('See https://host/x or write to me@host.');
});
