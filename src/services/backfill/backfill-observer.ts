import type { Log, Observer } from '../../ports/observer';

export interface LoggedNotice {
  /** Null for one that is about several topics. */
  readonly topic: string | null;
  readonly code: string;
  readonly message: string;
}

const MAX_NOTICES = 10_000;
const ignore = (): void => undefined;

/** Only logs. It keeps the notices for the end, even those whose cause has passed, since the rows they are about stay. */
export class BackfillObserver implements Observer {
  readonly onReport = ignore;
  readonly onCommit = ignore;
  readonly onRebalance = ignore;
  readonly onRows = ignore;
  readonly notices: LoggedNotice[] = [];

  constructor(private readonly write: Log) {}

  readonly log: Log = (entry) => {
    const { source, topic = null, message, details } = entry;
    if (source === 'notice' && typeof details?.code === 'string' && this.notices.length < MAX_NOTICES) {
      this.notices.push({ topic, code: details.code, message });
    }
    this.write(entry);
  };
}
