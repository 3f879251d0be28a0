import type { ConnectionOptions } from 'node:tls';
import type { TlsSettings } from '../settings/settings';

export function tlsOptions({ ca, certificate, key, keyPassword, verifyHostname }: TlsSettings): ConnectionOptions {
  const identity = verifyHostname ? {} : { checkServerIdentity: (): undefined => undefined };
  return { ca, cert: certificate, key, passphrase: keyPassword, ...identity };
}
