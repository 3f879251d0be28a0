import { isIP } from 'node:net';
import type { ConnectionOptions as TlsOptions } from 'node:tls';
import type { SaslSettings, TlsSettings } from '../../../settings/settings';
import { tlsOptions } from '../../tls-options';
import { fetchOAuthToken } from '../oauth-token';
import { type Library, platformatic } from './platformatic';

type Authenticator = NonNullable<Library.SASLOptions['authenticate']>;
type SendAuthentication = Parameters<Authenticator>[2];
type AuthenticationAnswer = Library.saslAuthenticateV2.SaslAuthenticateResponse;

/** `rejectUnauthorized` is set so that NODE_TLS_REJECT_UNAUTHORIZED can't make this client laxer than librdkafka. */
export function brokerTlsOptions(tls: TlsSettings, host: string): TlsOptions {
  return { ...tlsOptions(tls), rejectUnauthorized: true, ...(isIP(host) === 0 && { servername: host }) };
}

/**
 * `onLifetime` learns how long the broker honours the authentication, 0 being for ever. The library is told 0: it would
 * authenticate again from a timer, between other requests, for which the broker closes the connection.
 */
export function saslOptions(sasl: SaslSettings, onLifetime: (lifetimeMs: number) => void): Library.SASLOptions {
  return {
    mechanism: sasl.mechanism,
    authenticate: (_mechanism, connection, send, _username, _password, _token, done) => {
      authenticate(sasl, connection, send).then(
        (answer) => {
          onLifetime(Number(answer.sessionLifetimeMs));
          done(null, { ...answer, sessionLifetimeMs: 0n });
        },
        (error: Error) => done(error),
      );
    },
  };
}

async function authenticate(
  sasl: SaslSettings,
  connection: Library.Connection,
  send: SendAuthentication,
): Promise<AuthenticationAnswer> {
  const { saslOAuthBearer, saslPlain, saslScramSha } = platformatic();
  if (sasl.mechanism === 'OAUTHBEARER') {
    const { token } = await fetchOAuthToken(sasl.source);
    const answer = await saslOAuthBearer.authenticate(send, connection, token, { ...sasl.extensions });
    // A refusal comes as a success that carries a challenge.
    if (answer.authBytes.length > 0) throw new Error('the broker refused the OAuth token');
    return answer;
  }
  if (sasl.mechanism === 'PLAIN') return saslPlain.authenticate(send, connection, sasl.username, sasl.password);
  const algorithm = sasl.mechanism === 'SCRAM-SHA-256' ? 'SHA-256' : 'SHA-512';
  return saslScramSha.authenticate(send, connection, algorithm, sasl.username, sasl.password);
}
