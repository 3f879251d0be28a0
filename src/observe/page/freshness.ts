import type { Health } from '../../services/status/api';

/** The last answer to a question, with its age. */
export class Latest<Answer extends { readonly time: string }> {
  answer: Answer | undefined;
  private askedAtMs = Date.now();

  /** It counts from the question, since an answer may be long on its way. */
  get ageMs(): number {
    return Math.abs(Date.now() - this.askedAtMs);
  }

  /** An answer that was given before, as by a cache, is no younger the second time. */
  take(answer: Answer, askedAtMs: number): void {
    if (answer.time !== this.answer?.time) this.askedAtMs = askedAtMs;
    this.answer = answer;
  }
}

export function asUnknown<Entry extends { readonly health: Health }>(entry: Entry): Entry {
  return { ...entry, health: 'unknown' };
}
