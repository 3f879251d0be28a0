import { formInUse, resolve } from './file-forms';
import { isSecretProperty } from './value-formats/kafka-properties';
import { type Key, KEYS, variableOf } from './schema';
import type { KafkaSettings, OAuthSource, SaslSettings } from './settings';
import { buildTls, tlsKeysInUse } from './tls';
import type { Values } from './values';

const SASL_KEYS = KEYS.filter((key) => key.startsWith('kafka_sasl_'));
const OAUTH_KEYS = SASL_KEYS.filter((key) => key.startsWith('kafka_sasl_oauthbearer_'));
const ENDPOINT_KEYS = OAUTH_KEYS.filter((key) => !/_(?:token(?:_file)?|extensions)$/.test(key));
const PASSWORD_KEYS = SASL_KEYS.filter((key) => /_(?:username|password)/.test(key));

export function buildKafka(values: Values): KafkaSettings {
  const protocol = values.get('kafka_security_protocol');
  const usesTls = protocol.endsWith('SSL');
  const usesSasl = protocol.startsWith('SASL');
  if (values.areSound('kafka_security_protocol')) {
    // The protocol is never guessed from the other settings: a wrong guess would send a password in the clear.
    const because = `KAFKA_SECURITY_PROTOCOL is ${protocol}. Set that to`;
    if (!usesTls) refuseUnused(values, tlsKeysInUse(values, 'kafka'), `${because} SSL or SASL_SSL`);
    if (!usesSasl) refuseUnused(values, SASL_KEYS, `${because} SASL_SSL or SASL_PLAINTEXT`);
    const other = values.get('broker').find((broker) => (broker.protocol ?? protocol) !== protocol);
    if (other) values.refuse('broker', `${because} ${other.protocol}, or leave out the scheme.`);
  }

  const properties = resolve(values, 'kafka_properties') ?? {};
  for (const [name, value] of Object.entries(properties)) {
    if (isSecretProperty(name)) values.findings.secrets.add(value);
  }
  return {
    brokers: values.get('broker').map((broker) => broker.hostAndPort),
    tls: usesTls ? buildTls(values, 'kafka') : undefined,
    sasl: usesSasl ? buildSasl(values) : undefined,
    properties,
  };
}

function buildSasl(values: Values): SaslSettings | undefined {
  const mechanism = values.get('kafka_sasl_mechanism');
  if (mechanism === undefined) {
    if (!values.isSet('kafka_sasl_mechanism')) {
      values.refuse(
        'kafka_security_protocol',
        'It needs KAFKA_SASL_MECHANISM: PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER.',
      );
    }
    return undefined;
  }
  const unused = mechanism === 'OAUTHBEARER' ? PASSWORD_KEYS : OAUTH_KEYS;
  refuseUnused(values, unused, `KAFKA_SASL_MECHANISM is ${mechanism}. Change that`);
  if (mechanism === 'OAUTHBEARER') {
    const source = buildOAuthSource(values);
    return source && { mechanism, source, extensions: values.get('kafka_sasl_oauthbearer_extensions') };
  }
  for (const key of ['kafka_sasl_username', 'kafka_sasl_password'] as const) {
    if (!formInUse(values, key)) {
      values.refuse('kafka_sasl_mechanism', `It needs ${variableOf(key)} or ${variableOf(`${key}_file`)}.`);
    }
  }
  return {
    mechanism,
    username: resolve(values, 'kafka_sasl_username') ?? '',
    password: resolve(values, 'kafka_sasl_password') ?? '',
  };
}

function buildOAuthSource(values: Values): OAuthSource | undefined {
  const tokenForm = formInUse(values, 'kafka_sasl_oauthbearer_token');
  if (tokenForm !== undefined) {
    refuseUnused(values, ENDPOINT_KEYS, `${variableOf(tokenForm)} gives a token already. Unset that`);
    const token = resolve(values, 'kafka_sasl_oauthbearer_token')?.trim() ?? '';
    if (tokenForm === 'kafka_sasl_oauthbearer_token') return { kind: 'token', token };
    return { kind: 'token_file', path: values.get('kafka_sasl_oauthbearer_token_file') ?? '' };
  }
  const missing = [
    ...(['kafka_sasl_oauthbearer_token_endpoint_url', 'kafka_sasl_oauthbearer_client_id'] as const).filter(
      (key) => !values.isSet(key),
    ),
    ...(['kafka_sasl_oauthbearer_client_secret'] as const).filter((key) => !formInUse(values, key)),
  ];
  if (missing.length > 0) {
    values.refuse(
      'kafka_sasl_mechanism',
      'It needs KAFKA_SASL_OAUTHBEARER_TOKEN, its _FILE form, or client credentials, ' +
        `which lack ${missing.map(variableOf).join(', ')}.`,
    );
    return undefined;
  }
  const clientId = values.get('kafka_sasl_oauthbearer_client_id') ?? '';
  const clientSecret = resolve(values, 'kafka_sasl_oauthbearer_client_secret') ?? '';
  values.findings.secrets.add(Buffer.from(`${clientId}:${clientSecret}`).toString('base64'));
  return {
    kind: 'client_credentials',
    tokenUrl: values.get('kafka_sasl_oauthbearer_token_endpoint_url') ?? '',
    clientId,
    clientSecret,
    scope: values.get('kafka_sasl_oauthbearer_scope'),
  };
}

function refuseUnused(values: Values, keys: readonly Key[], reasonAndCure: string): void {
  for (const key of keys) {
    if (values.isSet(key)) values.refuse(key, `It would not be used, since ${reasonAndCure}, or remove this.`);
  }
}
