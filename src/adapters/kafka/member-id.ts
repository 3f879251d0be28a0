import type { ConsumerGroupMember } from '../../ports/cluster';

/** The `client.id` is the one thing of its own choosing that a member can show to the others. */
export function memberClientId(worker: string, rulesFingerprint: string | undefined): string {
  return rulesFingerprint === undefined ? worker : `${worker}.rules-${rulesFingerprint}`;
}

export function parseMemberClientId(clientId: string): Pick<ConsumerGroupMember, 'worker' | 'rulesFingerprint'> {
  const match = /^(.*)\.rules-([0-9a-f]+)$/.exec(clientId);
  return match ? { worker: match[1], rulesFingerprint: match[2] } : { worker: clientId };
}
