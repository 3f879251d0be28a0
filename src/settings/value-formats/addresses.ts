import { isIP } from 'node:net';
import { MASK } from '../redact';
import { type Format, Refusal, scalarFormat } from './format';

export interface BrokerAddress {
  readonly hostAndPort: string;
  /** In upper case, where the scheme names a secured protocol, as in `SASL_SSL://`. */
  readonly protocol: string | undefined;
}

export interface HttpAddress {
  /** Without credentials. */
  readonly url: string;
  readonly username: string;
  readonly password: string;
}

const BROKER = /^(?:([a-z_]+):\/\/)?([\w.-]+|\[[\da-f:.]+\])(?::(\d{1,5}))?\/?$/i;
/** The first three are Faust's transports. */
const NEUTRAL_SCHEMES = ['KAFKA', 'AIOKAFKA', 'CONFLUENT', 'PLAINTEXT'];
const SECURED_SCHEMES = ['SSL', 'SASL_PLAINTEXT', 'SASL_SSL'];

export const brokerList: Format<readonly BrokerAddress[]> = {
  allowed: 'host:port or kafka://host:port, several with , or ; between them',
  collection: 'list',
  mask: maskAddress,
  parse(raw) {
    const text = [raw].flat().join(',');
    if (text.includes('@')) throw new Refusal('Credentials go in KAFKA_SASL_USERNAME and KAFKA_SASL_PASSWORD.');
    const items = text.split(/[,;\s]+/).filter((item) => item !== '');
    if (items.length === 0) throw new Refusal();
    return items.map(brokerOf);
  },
};

/** In place of a registry's URL. */
export const NO_REGISTRY_URL = 'none';

export const registryUrl: Format<HttpAddress> = {
  ...scalarFormat('one http:// or https:// URL, which may hold user:password@, or none', (text) => {
    if (text.toLowerCase() === NO_REGISTRY_URL) return { url: NO_REGISTRY_URL, username: '', password: '' };
    const url = httpUrlOf(text);
    if (url.search !== '' || /[,;]/.test(url.host + url.pathname)) throw new Refusal();
    return {
      url: url.origin + url.pathname.replace(/\/+$/, ''),
      username: percentDecoded(url.username),
      password: percentDecoded(url.password),
    };
  }),
  mask: maskAddress,
};

export const endpointUrl: Format<string> = {
  ...scalarFormat('an http:// or https:// URL without credentials', (text) => {
    const url = httpUrlOf(text);
    if (url.username !== '' || url.password !== '') throw new Refusal();
    return url.href;
  }),
  mask: maskAddress,
};

export const listenHost = scalarFormat('an IP address or a host name, without a port', (text) => {
  const host = text.replace(/^\[(.*)\]$/, '$1');
  if (isIP(host) === 0 && !/^(?![\d.]+$)[\w.-]+$/.test(host)) throw new Refusal();
  return host;
});

function brokerOf(item: string): BrokerAddress {
  const match = BROKER.exec(item);
  if (!match) throw new Refusal();
  const [, writtenScheme = 'kafka', host, port = '9092'] = match;
  const scheme = writtenScheme.toUpperCase();
  const isSecured = SECURED_SCHEMES.includes(scheme);
  if (!isSecured && !NEUTRAL_SCHEMES.includes(scheme)) throw new Refusal(`Kafka doesn't speak ${writtenScheme}.`);
  if (/^\d+$/.test(host) || Number(port) < 1 || Number(port) > 65_535) throw new Refusal();
  return { hostAndPort: `${host}:${Number(port)}`, protocol: isSecured ? scheme : undefined };
}

function httpUrlOf(text: string): URL {
  const url = /^https?:\/\/[^/]/i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  // In `http://user:12/ab@host` the parser takes `user` for the host, and the password would be printed as a path.
  if (url && url.hash === '' && !(url.pathname + url.search).includes('@')) return url;
  throw new Refusal(text.includes('@') ? 'In a password, write / ? # as %2F %3F %23.' : '');
}

function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    // A lone % was meant literally.
    return text;
  }
}

/** Works on text that is no valid URL, which is when it is shown. */
function maskAddress(text: string): string {
  return text.replace(/^(\s*[a-z_]+:\/\/)?.*@/is, `$1${MASK}@`).replace(/\?.*/s, `?${MASK}`);
}
