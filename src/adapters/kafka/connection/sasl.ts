import type { SaslSettings } from '../../../settings/settings';
import { fetchOAuthToken } from '../oauth-token';
import type { Api, KafkaSocket } from './kafka-socket';
import { type Library, platformatic } from './platformatic';

type Answer = Library.saslAuthenticateV2.SaslAuthenticateResponse;
type Send = Parameters<typeof Library.saslPlain.authenticate>[0];

const HANDSHAKE: Api = { name: 'SaslHandshake', key: 17, version: 1, timeoutMs: 5000, isPlain: true };
const AUTHENTICATE: Api = { name: 'SaslAuthenticate', key: 36, version: 2, timeoutMs: 5000 };
/** The library's mechanisms only hand it on to `Send`. */
const NO_CONNECTION = undefined as unknown as Library.Connection;

/** Gives how long the broker honours the authentication, in milliseconds. 0 is for ever. */
export async function authenticate(socket: KafkaSocket, sasl: SaslSettings): Promise<number> {
  const { Reader, saslAuthenticateV2, saslHandshakeV1 } = platformatic();
  const offer = await socket.send(HANDSHAKE, saslHandshakeV1.createRequest(sasl.mechanism).buffer);
  saslHandshakeV1.parseResponse(0, HANDSHAKE.key, HANDSHAKE.version, Reader.from(offer));
  const send = (_: unknown, bytes: Buffer, done: (error: Error | null, answer?: Answer) => void): void => {
    socket
      .send(AUTHENTICATE, saslAuthenticateV2.createRequest(bytes).buffer)
      .then((answer) =>
        saslAuthenticateV2.parseResponse(0, AUTHENTICATE.key, AUTHENTICATE.version, Reader.from(answer)),
      )
      .then((answer) => done(null, answer))
      .catch(done);
  };
  return Number((await converse(sasl, send as Send)).sessionLifetimeMs);
}

async function converse(sasl: SaslSettings, send: Send): Promise<Answer> {
  const { saslOAuthBearer, saslPlain, saslScramSha } = platformatic();
  if (sasl.mechanism === 'OAUTHBEARER') {
    const { token } = await fetchOAuthToken(sasl.source);
    const answer = await saslOAuthBearer.authenticate(send, NO_CONNECTION, token, { ...sasl.extensions });
    // A refusal comes as a success that carries a challenge.
    if (answer.authBytes.length > 0) throw new Error('the broker refused the OAuth token');
    return answer;
  }
  if (sasl.mechanism === 'PLAIN') return saslPlain.authenticate(send, NO_CONNECTION, sasl.username, sasl.password);
  const algorithm = sasl.mechanism === 'SCRAM-SHA-256' ? 'SHA-256' : 'SHA-512';
  return saslScramSha.authenticate(send, NO_CONNECTION, algorithm, sasl.username, sasl.password);
}
