import pino from 'pino';
import { redact } from '../../settings/redact';
import type { Settings } from '../../settings/settings';

// Programs look records up by these. They never quote a library, and a weak password must not garble them.
const NAMING_KEYS = new Set(['topic', 'report', 'occasion', 'source', 'worker', 'output']);

function withoutSecrets(value: unknown, secrets: readonly string[], depth = 0): unknown {
  if (typeof value === 'string') return redact(value, secrets);
  if (typeof value !== 'object' || value === null) return value;
  if (depth > 16) return '[too deep]';
  if (Array.isArray(value)) return value.map((item) => withoutSecrets(item, secrets, depth + 1));
  const plain = value instanceof Error ? { name: value.name, message: value.message, stack: value.stack } : value;
  return Object.fromEntries(
    Object.entries(plain).map(([key, item]) => [
      key,
      NAMING_KEYS.has(key) ? item : withoutSecrets(item, secrets, depth + 1),
    ]),
  );
}

/** One JSON record a line. Writes are synchronous, so the last reports are out before the process ends. */
export function createLogger(settings: Settings, destination?: pino.DestinationStream): pino.Logger {
  const { secrets } = settings;
  return pino(
    {
      level: settings.logLevel,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
      hooks: {
        // Values are cleaned before they become JSON: in the finished line a secret may be escaped, or match syntax.
        logMethod(values, method): void {
          method.apply(this, withoutSecrets(values, secrets) as typeof values);
        },
      },
    },
    destination ?? pino.destination({ dest: 1, sync: true }),
  );
}
