import type { ConsumerGroupMember } from '../../ports/cluster';

/** The `client.id` is the one thing of its own choosing that a member can show to the others. */
export function memberClientId(worker: string, rulesFingerprint: string | undefined): string {
  return rulesFingerprint === undefined ? worker : `${worker}.rules-${rulesFingerprint}`;
}

export function memberOf(
  { memberId, clientId, clientHost }: Record<'memberId' | 'clientId' | 'clientHost', string>,
  shards: readonly number[],
): ConsumerGroupMember {
  const [, worker = clientId, rulesFingerprint] = /^(.*)\.rules-([0-9a-f]+)$/.exec(clientId) ?? [];
  return { memberId, worker, rulesFingerprint, host: clientHost.replace(/^\//, ''), shards };
}
