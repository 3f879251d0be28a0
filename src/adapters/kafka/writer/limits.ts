export const TRANSACTION_TIMEOUT_MS = 60_000;
/** Longer than a change of leader takes. After it the writer is replaced, which also ends any wait inside a client. */
export const SETTLING_LIMIT_MS = 20_000;
