import { endpointUrl } from '../value-formats/addresses';
import { kafkaProperties } from '../value-formats/kafka-properties';
import { saslExtensions } from '../value-formats/sasl-extensions';
import { anyText, filePath, keyword, secretText, truth } from '../value-formats/words';
import { MASK } from '../redact';
import type { Definition, Definitions } from './definition';

export type RegistryPrefix = 'schema_registry' | 'internal_schema_registry';
export type TlsPrefix = 'kafka' | RegistryPrefix;

type WithFile<Key extends string, T = string> = Record<Key, Definition<T>> & Record<`${Key}_file`, Definition<string>>;

type TlsDefinitions<Prefix extends TlsPrefix> =
  WithFile<`${Prefix}_ssl_${'ca' | 'certificate' | 'key' | 'key_password'}`> &
    Record<`${Prefix}_ssl_verify_hostname`, Definition<boolean>>;

type RegistryDefinitions<Prefix extends RegistryPrefix> = WithFile<`${Prefix}_${'username' | 'password' | 'token'}`> &
  TlsDefinitions<Prefix>;

export const KAFKA_SECURITY_SETTINGS = {
  kafka_security_protocol: {
    doc: 'Whether connections to Kafka use TLS, SASL or both.',
    format: keyword(['PLAINTEXT', 'SSL', 'SASL_PLAINTEXT', 'SASL_SSL']),
    default: 'PLAINTEXT',
  },
  kafka_sasl_mechanism: {
    doc: 'Needed with `SASL_PLAINTEXT` and `SASL_SSL`.',
    format: keyword(['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512', 'OAUTHBEARER']),
    aliases: ['kafka_sasl_mechanisms'],
  },
  ...withFile('kafka_sasl_username', { doc: 'For PLAIN and SCRAM.', format: anyText }),
  ...secret('kafka_sasl_password', 'For PLAIN and SCRAM.'),
  ...secret('kafka_sasl_oauthbearer_token', 'A ready token. Its file is read again at each refresh.'),
  kafka_sasl_oauthbearer_token_endpoint_url: {
    doc: 'Where to get tokens with client credentials.',
    format: endpointUrl,
  },
  kafka_sasl_oauthbearer_client_id: { doc: 'For the token endpoint.', format: anyText },
  ...secret('kafka_sasl_oauthbearer_client_secret', 'For the token endpoint.'),
  kafka_sasl_oauthbearer_scope: { doc: 'The scope to ask the token endpoint for.', format: anyText },
  kafka_sasl_oauthbearer_extensions: {
    doc: "SASL extensions to send with the token, such as Confluent Cloud's `logicalCluster` and `identityPoolId`.",
    format: saslExtensions,
  },
  ...tlsDefinitions('kafka'),
  ...withFile('kafka_properties', {
    doc: 'Further properties for every librdkafka client.',
    format: kafkaProperties,
    sensitive: true,
  }),
} as const satisfies Definitions;

export const SOURCE_REGISTRY_SETTINGS = registryDefinitions('schema_registry');
export const INTERNAL_REGISTRY_SETTINGS = registryDefinitions('internal_schema_registry');

function registryDefinitions<Prefix extends RegistryPrefix>(prefix: Prefix): RegistryDefinitions<Prefix> {
  return {
    ...withFile(`${prefix}_username`, { doc: 'For basic authentication.', format: anyText }),
    ...secret(`${prefix}_password`, 'For basic authentication.'),
    ...secret(`${prefix}_token`, 'For bearer authentication.'),
    ...tlsDefinitions(prefix),
  } as RegistryDefinitions<Prefix>;
}

function tlsDefinitions<Prefix extends TlsPrefix>(prefix: Prefix): TlsDefinitions<Prefix> {
  const pem = (name: string, doc: string, defaultText?: string): Definitions =>
    withFile(
      `${prefix}_ssl_${name}`,
      // Never shown: a certificate and its key often share a file, and get mixed up.
      { doc, format: { ...anyText, allowed: 'PEM text' }, sensitive: true, defaultText },
      [`${prefix}_ssl_${name}_location`],
    );
  return {
    ...pem('ca', "The authorities that may sign the server's certificate.", "the system's"),
    ...pem('certificate', "The client's certificate, for mutual TLS."),
    ...pem('key', "That certificate's private key."),
    ...secret(`${prefix}_ssl_key_password`, 'For an encrypted key.'),
    [`${prefix}_ssl_verify_hostname`]: {
      doc: "Whether the server's certificate must name the host.",
      format: truth,
      defaultText: '`true`',
    },
  } as TlsDefinitions<Prefix>;
}

function secret<Key extends string>(key: Key, doc: string): WithFile<Key> {
  return withFile(key, { doc, format: secretText, sensitive: true });
}

function withFile<Key extends string, T>(
  key: Key,
  definition: Definition<T>,
  fileAliases?: string[],
): WithFile<Key, T> {
  // A secret is easily put where its path belongs, so what doesn't look like a path isn't shown.
  const mask = (text: string): string => (/^[.~]*[/\\]|\.[a-z]{3}$/.test(text) ? text : MASK);
  const format = definition.sensitive ? { ...filePath, mask } : filePath;
  const file: Definition<string> = { doc: `A file that holds \`${key}\`.`, format, aliases: fileAliases };
  return { [key]: definition, [`${key}_file`]: file } as WithFile<Key, T>;
}
