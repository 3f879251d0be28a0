import type { Finding } from '../../core/notices/notice';

/** A finding of a single look may be of a record in passing. */
const USUAL_PATIENCE_MS = 1500;
/** A cause that comes and goes is logged again only after it has been gone for this long. */
const FORGET_AFTER_MS = 600_000;

interface Entry {
  /** Absent while it is not found. */
  sinceMs: number | undefined;
  seenAtMs: number;
  isLogged: boolean;
}

/** Makes notices of the findings that last, and has each logged once. */
export class NoticeBoard<T extends Finding> {
  shown: readonly T[] = [];
  private readonly entries = new Map<string, Entry>();

  constructor(private readonly log: (finding: T) => void) {}

  /** `findings` are all that hold at present. With `isLast` there will be no other look, so none has to last. */
  update(findings: readonly T[], nowMs: number, isLast: boolean): void {
    if (findings.length + this.entries.size === 0) return;
    const found = new Map(findings.map((finding) => [`${finding.code} ${finding.subject}`, finding]));
    for (const [key, entry] of this.entries) {
      if (found.has(key)) continue;
      entry.sinceMs = undefined;
      if (!entry.isLogged || nowMs - entry.seenAtMs > FORGET_AFTER_MS) this.entries.delete(key);
    }
    const shown: T[] = [];
    for (const [key, finding] of found) {
      const entry = this.entries.get(key) ?? { sinceMs: nowMs, seenAtMs: nowMs, isLogged: false };
      this.entries.set(key, entry);
      entry.sinceMs ??= nowMs;
      entry.seenAtMs = nowMs;
      if (!isLast && nowMs - entry.sinceMs < (finding.patienceMs ?? USUAL_PATIENCE_MS)) continue;
      if (!entry.isLogged) this.log(finding);
      entry.isLogged = true;
      shown.push(finding);
    }
    this.shown = shown;
  }
}
