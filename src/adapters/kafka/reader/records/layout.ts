// Where the fields of a record batch lie, from its first byte. See "Message Format" in Kafka's documentation.
export const LENGTH_AT = 8;
/** The length counts the bytes from here on. */
export const LEADER_EPOCH_AT = 12;
/** The older formats have the magic byte in the same place. */
export const MAGIC_AT = 16;
export const CRC_AT = 17;
/** The CRC covers the bytes from here on. */
export const ATTRIBUTES_AT = 21;
export const LAST_OFFSET_DELTA_AT = 23;
export const BASE_TIMESTAMP_AT = 27;
export const MAX_TIMESTAMP_AT = 35;
export const PRODUCER_ID_AT = 43;
export const RECORD_COUNT_AT = 57;
export const RECORDS_AT = 61;

export const MAGIC = 2;
export const CODEC_MASK = 0x07;
export const HAS_LOG_APPEND_TIME = 0x08;
export const IS_TRANSACTIONAL = 0x10;
export const IS_CONTROL = 0x20;

/** The result is exact up to 2^53, which offsets, times and producer ids never reach. */
export function int64At(view: DataView, at: number): number {
  return view.getInt32(at) * 0x1_0000_0000 + view.getUint32(at + 4);
}
