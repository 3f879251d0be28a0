import { createHash } from 'node:crypto';
import { type Key, RESTART_KEYS } from './schema';
import type { Values } from './values';

/** A worker reads this file again by itself. */
const ROTATED_FILE: Key = 'kafka_sasl_oauthbearer_token_file';

/** By key, a digest of each setting that takes effect only at a start, with the text of its file if it names one. */
export function workerDigestsOf(values: Values): Map<string, string> {
  return new Map(
    RESTART_KEYS.map((key) => {
      const text = JSON.stringify([values.get(key), key === ROTATED_FILE ? '' : values.fileTexts.get(key)]);
      return [key, createHash('sha256').update(text).digest('base64')];
    }),
  );
}
