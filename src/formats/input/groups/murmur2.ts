const SEED = 0x9747b28c;
const MULTIPLIER = 0x5bd1e995;

/** The hash by which Kafka's Java producer picks a partition, made positive as it does. */
export function positiveMurmur2(bytes: Buffer): number {
  const tailLength = bytes.length % 4;
  const tailStart = bytes.length - tailLength;
  let hash = SEED ^ bytes.length;
  for (let position = 0; position < tailStart; position += 4) {
    const word = Math.imul(bytes.readInt32LE(position), MULTIPLIER);
    hash = Math.imul(hash, MULTIPLIER) ^ Math.imul(word ^ (word >>> 24), MULTIPLIER);
  }
  if (tailLength > 0) hash = Math.imul(hash ^ bytes.readUIntLE(tailStart, tailLength), MULTIPLIER);
  hash = Math.imul(hash ^ (hash >>> 13), MULTIPLIER);
  return (hash ^ (hash >>> 15)) & 0x7fffffff;
}
