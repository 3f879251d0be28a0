import { Module } from 'node:module';
import { dirname, join } from 'node:path';
import type * as Library from '@platformatic/kafka' with { 'resolution-mode': 'import' };

export type { Library };

type Parts = Pick<
  typeof Library,
  | 'Reader'
  | 'Writer'
  | 'crc32c'
  | 'protocolErrors'
  | 'protocolErrorsCodesById'
  | 'metadataV12'
  | 'createTopicsV7'
  | 'describeConfigsV4'
  | 'describeGroupsV5'
  | 'offsetForLeaderEpochV4'
  | 'saslAuthenticateV2'
  | 'saslHandshakeV1'
  | 'saslOAuthBearer'
  | 'saslPlain'
  | 'saslScramSha'
>;

let parts: Parts | undefined;

/**
 * Loads the lower layers of @platformatic/kafka. Its entry point would also load its clients and their validators,
 * which triples the time to load. The package is an ES module: Node's own `require` takes it, but Jest's does not.
 */
export function platformatic(): Parts {
  if (!parts) {
    const folder = dirname(require.resolve('@platformatic/kafka'));
    const loader = new Module(__filename);
    const files = ['protocol/index.js', 'apis/metadata/index.js'];
    const load = (file: string): unknown => loader.require(join(folder, file));
    parts = Object.assign({}, ...files.map(load), {
      createTopicsV7: load('apis/admin/create-topics-v7.js'),
      describeConfigsV4: load('apis/admin/describe-configs-v4.js'),
      describeGroupsV5: load('apis/admin/describe-groups-v5.js'),
      offsetForLeaderEpochV4: load('apis/consumer/offset-for-leader-epoch-v4.js'),
      saslAuthenticateV2: load('apis/security/sasl-authenticate-v2.js'),
      saslHandshakeV1: load('apis/security/sasl-handshake-v1.js'),
    }) as Parts;
  }
  return parts;
}
