/** Confluent's framing: a zero byte and the schema id in four, big-endian. */
export const FRAME_BYTES = 5;

/** Registries count ids in a signed integer, so a negative one is no frame at all. */
export function schemaIdOf(framedValue: Buffer): number | undefined {
  if (framedValue.length < FRAME_BYTES || framedValue[0] !== 0) return undefined;
  const id = framedValue.readInt32BE(1);
  return id < 0 ? undefined : id;
}
