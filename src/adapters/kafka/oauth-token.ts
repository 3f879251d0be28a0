import { readFile } from 'node:fs/promises';
import { Fault, messageOf } from '../../core/fault';
import type { OAuthSource } from '../../settings/settings';

export interface OAuthToken {
  readonly token: string;
  readonly expiresAtMs: number;
  readonly principal: string;
}

type ClientCredentials = Extract<OAuthSource, { kind: 'client_credentials' }>;

const REQUEST_TIMEOUT_MS = 10_000;
const MAX_ANSWER_BYTES = 1024 * 1024;
/** For a token that doesn't say when it expires. Short, so that a rotated file is soon read again. */
const ASSUMED_LIFETIME_MS = 5 * 60_000;
/** The b64token of RFC 6750, which is all that SASL OAUTHBEARER can carry. */
const BEARER_TOKEN = /^[\w.~+/-]+=*$/;

/** A token for SASL OAUTHBEARER. Rejects with a `Fault` that holds no secret. */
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
  try {
    return (await readFile(path, 'utf8')).trim();
  } catch (error) {
    throw new Fault(
      'not_authorized',
      `Cannot read the OAuth token: ${messageOf(error)}. Check KAFKA_SASL_OAUTHBEARER_TOKEN_FILE.`,
      error,
    );
  }
}

async function requestToken(source: ClientCredentials): Promise<OAuthToken> {
  const { origin, pathname } = new URL(source.tokenUrl);
  const endpoint = origin + pathname;
  const { status, answer } = await post(source).catch((error: unknown) => {
    const cause = error instanceof Error && error.cause !== undefined ? error.cause : error;
    throw new Fault(
      'not_authorized',
      `No OAuth token from ${endpoint}: ${messageOf(cause)}. Check KAFKA_SASL_OAUTHBEARER_TOKEN_ENDPOINT_URL; ` +
        'a private CA goes in NODE_EXTRA_CA_CERTS.',
      cause,
    );
  });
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

async function post(source: ClientCredentials): Promise<{ status: number; answer: Record<string, unknown> }> {
  const body = new URLSearchParams({ grant_type: 'client_credentials' });
  if (source.scope !== undefined) body.set('scope', source.scope);
  // Not form-encoded first, as librdkafka and Kafka's Java client send them by default.
  const credentials = Buffer.from(`${source.clientId}:${source.clientSecret}`).toString('base64');
  const response = await fetch(source.tokenUrl, {
    method: 'POST',
    headers: { authorization: `Basic ${credentials}`, accept: 'application/json' },
    body,
    redirect: 'manual',
    signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
  });
  const chunks: Uint8Array[] = [];
  let byteCount = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    byteCount += chunk.length;
    if (byteCount > MAX_ANSWER_BYTES) throw new Error('the answer is over 1 MiB');
    chunks.push(chunk);
  }
  return { status: response.status, answer: parseObject(Buffer.concat(chunks).toString()) };
}

function describeToken(token: string, origin: string, lifetimeMs?: number, clientId = 'kafkaaggregator'): OAuthToken {
  if (!BEARER_TOKEN.test(token)) {
    throw new Fault('not_authorized', `${origin} holds no usable OAuth token. Give the token alone, without "Bearer".`);
  }
  const claims = parseObject(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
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
function parseObject(text: string): Record<string, unknown> {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === 'object' && value !== null ? (value as Record<string, unknown>) : {};
  } catch {
    return {};
  }
}
