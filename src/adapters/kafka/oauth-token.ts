import { readFile } from 'node:fs/promises';
import { Fault, messageOf } from '../../core/fault';
import { isJsonObject, type JsonObject } from '../../formats/avro/parse-schema';
import type { OAuthSource } from '../../settings/settings';
import { HttpClient, type HttpReply, parseJson } from '../http/http-client';

export interface OAuthToken {
  readonly token: string;
  readonly expiresAtMs: number;
  readonly principal: string;
}

type ClientCredentials = Extract<OAuthSource, { kind: 'client_credentials' }>;

/** This applies to a token without an expiry. It is short, so that a rotated file is soon read again. */
const ASSUMED_LIFETIME_MS = 5 * 60_000;
/** This is the b64token of RFC 6750, which is all that SASL OAUTHBEARER can carry. */
const BEARER_TOKEN = /^[\w.~+/-]+=*$/;

/** Gives a token for SASL OAUTHBEARER. Rejects with a `Fault` that holds no secret. */
export async function fetchOAuthToken(source: OAuthSource): Promise<OAuthToken> {
  switch (source.kind) {
    case 'token':
      return describeToken(source.token, 'KAFKA_SASL_OAUTHBEARER_TOKEN');
    case 'token_file':
      return describeToken(await readTokenFile(source.path), source.path);
    case 'client_credentials':
      return requestToken(source);
  }
}

async function readTokenFile(path: string): Promise<string> {
  const text = await readFile(path, 'utf8').catch((error: unknown) => {
    const cure = 'Check KAFKA_SASL_OAUTHBEARER_TOKEN_FILE.';
    throw new Fault('not_authorized', `Cannot read the OAuth token: ${messageOf(error)}. ${cure}`, error);
  });
  return text.trim();
}

async function requestToken(source: ClientCredentials): Promise<OAuthToken> {
  const { origin, pathname } = new URL(source.tokenUrl);
  const endpoint = origin + pathname;
  const { status, json } = await post(source).catch((cause: unknown) => {
    throw new Fault(
      'not_authorized',
      `No OAuth token from ${endpoint}: ${messageOf(cause)}. Check KAFKA_SASL_OAUTHBEARER_TOKEN_ENDPOINT_URL; ` +
        'a private CA goes in NODE_EXTRA_CA_CERTS.',
      cause,
    );
  });
  const answer = fieldsOf(json);
  if (status !== 200 || typeof answer.access_token !== 'string') {
    // Only the standard error code is shown: free text might echo the request.
    const code = typeof answer.error === 'string' && /^[a-z_]{1,40}$/.test(answer.error) ? ` (${answer.error})` : '';
    throw new Fault(
      'not_authorized',
      `${endpoint} answered HTTP ${status}${code} and gave no OAuth token. ` +
        'Check KAFKA_SASL_OAUTHBEARER_CLIENT_ID, _CLIENT_SECRET, _SCOPE and _TOKEN_ENDPOINT_URL.',
    );
  }
  const lifetimeMs = Number(answer.expires_in) * 1000;
  return describeToken(answer.access_token, endpoint, lifetimeMs > 0 ? lifetimeMs : undefined, source.clientId);
}

function post(source: ClientCredentials): Promise<HttpReply> {
  const body = new URLSearchParams({ grant_type: 'client_credentials' });
  if (source.scope !== undefined) body.set('scope', source.scope);
  // The credentials are not form-encoded first, because librdkafka and Kafka's Java client don't encode them either.
  const credentials = Buffer.from(`${source.clientId}:${source.clientSecret}`).toString('base64');
  const headers = {
    authorization: `Basic ${credentials}`,
    accept: 'application/json',
    'content-type': 'application/x-www-form-urlencoded',
    'user-agent': 'kafkaaggregator',
  };
  const http = new HttpClient({ timeoutMs: 10_000, maxReplyMiB: 1 });
  return http.send({ method: 'POST', url: source.tokenUrl, headers, body: `${body}` }).finally(() => http.close());
}

function describeToken(token: string, origin: string, lifetimeMs?: number, clientId = 'kafkaaggregator'): OAuthToken {
  if (!BEARER_TOKEN.test(token)) {
    throw new Fault('not_authorized', `${origin} holds no usable OAuth token. Give the token alone, without "Bearer".`);
  }
  const claims = fieldsOf(parseJson(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString()));
  const nowMs = Date.now();
  const expiresAtMs = typeof claims.exp === 'number' ? claims.exp * 1000 : nowMs + (lifetimeMs ?? ASSUMED_LIFETIME_MS);
  if (expiresAtMs <= nowMs) {
    throw new Fault('not_authorized', `The OAuth token from ${origin} has expired. Renew it, or check the clock.`);
  }
  return {
    token,
    expiresAtMs: Math.floor(expiresAtMs),
    principal: typeof claims.sub === 'string' && claims.sub !== '' ? claims.sub : clientId,
  };
}

/** Anything but a JSON object counts as an empty one: tokens may be opaque, and error pages are often HTML. */
function fieldsOf(json: unknown): JsonObject {
  return isJsonObject(json) ? json : {};
}
