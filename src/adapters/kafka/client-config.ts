import { features, type GlobalConfig, Producer } from '@confluentinc/kafka-javascript';
import { Fault, messageOf } from '../../core/fault';
import type { KafkaSettings, OAuthSettings, SaslSettings, TlsSettings } from '../../settings/settings';
import { fetchOAuthToken } from './oauth-token';

type TokenCallback = (
  error: Error | null,
  token?: { tokenValue: string; lifetime: number; principal: string; extensions?: Readonly<Record<string, string>> },
) => void;

const FEATURE_OF_MECHANISM: Record<SaslSettings['mechanism'], string> = {
  PLAIN: 'sasl_plain',
  'SCRAM-SHA-256': 'sasl_scram',
  'SCRAM-SHA-512': 'sasl_scram',
  OAUTHBEARER: 'sasl_oauthbearer',
};

/**
 * Tunable defaults. librdkafka gives a connection up only when a request on it has timed out, by default after a minute,
 * so one that a firewall has forgotten would keep a worker waiting for that long.
 */
export const QUICK_RECOVERY: GlobalConfig = {
  'reconnect.backoff.max.ms': 2000,
  'socket.timeout.ms': 12_000,
  'socket.connection.setup.timeout.ms': 10_000,
};

/**
 * Gives what every librdkafka client needs to reach the cluster. Spread it after a client's tunable defaults, and
 * before the properties that the client must pin. With OAUTHBEARER, a failed token refresh emits `error` on the client.
 */
export function clientConfig(kafka: KafkaSettings): GlobalConfig {
  const { tls, sasl } = kafka;
  return {
    ...kafka.properties,
    'bootstrap.servers': kafka.brokers.join(','),
    'security.protocol': sasl ? (tls ? 'sasl_ssl' : 'sasl_plaintext') : tls ? 'ssl' : 'plaintext',
    ...(tls && tlsConfig(tls)),
    ...(sasl && saslConfig(sasl)),
  };
}

/** Gives warnings about what this build of librdkafka lacks. Throws if it can't serve the security settings. */
export function checkClientFeatures(kafka: KafkaSettings, available: readonly string[] = features): string[] {
  const needed = [...(kafka.tls ? ['ssl'] : []), ...(kafka.sasl ? [FEATURE_OF_MECHANISM[kafka.sasl.mechanism]] : [])];
  const missing = needed.filter((feature) => !available.includes(feature));
  if (missing.length > 0) {
    throw new Fault(
      'not_authorized',
      `The security settings need ${missing.join(' and ')}, which this build of librdkafka lacks. ` +
        "Install OpenSSL's headers (libssl-dev) and rebuild @confluentinc/kafka-javascript.",
    );
  }
  return ['gzip', 'snappy', 'lz4', 'zstd']
    .filter((codec) => !available.includes(codec))
    .map(
      (codec) =>
        `This build of librdkafka has no ${codec}, so it cannot read topics compressed with it. ` +
        `Install the headers of ${codec} and rebuild @confluentinc/kafka-javascript.`,
    );
}

/** Gives what librdkafka says about further properties that it doesn't know, or whose value it refuses. */
export function problemsWithProperties(properties: KafkaSettings['properties']): string[] {
  return Object.entries(properties).flatMap(([name, value]) => {
    try {
      // Constructing checks the configuration, and starts nothing.
      new Producer({ [name]: value });
      return [];
    } catch (error) {
      return [`${messageOf(error).replace(/[.\s]+$/, '')}. Allowed: librdkafka's properties, not the Java client's.`];
    }
  });
}

function tlsConfig(tls: TlsSettings): GlobalConfig {
  return {
    'ssl.endpoint.identification.algorithm': tls.verifyHostname ? 'https' : 'none',
    ...(tls.ca !== undefined && { 'ssl.ca.pem': tls.ca }),
    ...(tls.certificate !== undefined && { 'ssl.certificate.pem': tls.certificate }),
    ...(tls.key !== undefined && { 'ssl.key.pem': tls.key }),
    ...(tls.keyPassword !== undefined && { 'ssl.key.password': tls.keyPassword }),
  };
}

function saslConfig(sasl: SaslSettings): GlobalConfig {
  if (sasl.mechanism !== 'OAUTHBEARER') {
    return { 'sasl.mechanisms': sasl.mechanism, 'sasl.username': sasl.username, 'sasl.password': sasl.password };
  }
  return {
    'sasl.mechanisms': sasl.mechanism,
    oauthbearer_token_refresh_cb: (_config: string, done: TokenCallback): void => refreshToken(sasl, done),
  };
}

function refreshToken({ source, extensions }: OAuthSettings, done: TokenCallback): void {
  fetchOAuthToken(source)
    .then(
      ({ token, expiresAtMs, principal }) =>
        done(null, { tokenValue: token, lifetime: expiresAtMs, principal, extensions }),
      (error: unknown) => done(new Error(messageOf(error))),
    )
    // `done` throws if the client was closed while the token was on its way. Left to the library, which also accepts
    // a promise, that would be an unhandled rejection and end the process.
    .catch(() => undefined);
}
