import { Fault, messageOf } from '../../core/fault';
import type { RegistrySettings } from '../../settings/settings';
import { RegistryBusy } from './transport';

const MAX_QUOTED_CHARACTERS = 500;
const READ_ONLY_MODE = 42205;
const SUBJECT_NOT_FOUND = 40401;

/** The body of an error from a schema registry. */
export interface RegistryError {
  readonly code: number;
  readonly message: string;
}

/** Whether the same request may succeed later, with nothing changed. */
export function isPassing(status: number): boolean {
  return (status >= 500 && status !== 501) || status === 408 || status === 429;
}

/** Turns the failures of one registry into faults that name the cure. */
export class RegistryFaults {
  private readonly registry: string;

  constructor(private readonly settings: RegistrySettings) {
    this.registry = `schema registry at ${settings.url}`;
  }

  /** `action` completes "asked to", as in `read schema 7`. */
  noReply(action: string, error: unknown): Fault {
    if (error instanceof RegistryBusy) {
      const cure = 'It is asked again then; if this lasts, raise its limit on requests.';
      const message = `The ${this.registry} is too busy to ${action}: ${error.message}. ${cure}`;
      return new Fault('registry_unreachable', message, error);
    }
    const { code } = error as { code?: unknown };
    const cause = this.quoted(messageOf(error).trim() || String(code));
    const cure = /CERT|SSL|TLS|EPROTO|UNABLE_TO/.test(String(code))
      ? `Check the scheme of ${this.settings.urlVariable}, and the registry's CA and client certificate settings.`
      : `Check ${this.settings.urlVariable}, and that the registry is running.`;
    return new Fault('registry_unreachable', `Can't reach the ${this.registry} to ${action}: ${cause}. ${cure}`, error);
  }

  badReply(action: string, status: number, error: RegistryError | undefined, isWrite: boolean): Fault {
    const said = `HTTP ${status}${error ? `, ${this.quoted(error.message)}` : ''}`;
    const refused = `The ${this.registry} refused to ${action} (${said}).`;
    // Registering creates the subject, so "not found" can only be Karapace's way to deny it.
    if (status === 401 || (isWrite && status === 404 && error?.code === SUBJECT_NOT_FOUND) || status === 403) {
      const cure = !this.settings.auth
        ? `Set a user name and password, or a token, for the registry of ${this.settings.urlVariable}.`
        : status === 401
          ? `Check the ${this.settings.auth.kind === 'basic' ? 'user name and password' : 'token'} that are set for it.`
          : `Give its user the right to ${isWrite ? 'write that subject' : 'read subjects and schemas'}.`;
      return new Fault('not_authorized', `${refused} ${cure}`);
    }
    if (isWrite && (status === 409 || status === 422 || status === 413)) {
      return new Fault('schema_refused', `${refused} ${cureForRefusal(status, error)}`);
    }
    const cure = isPassing(status)
      ? "It is asked again; if this lasts, look at the registry's own log."
      : `That is not how a schema registry answers: check ${this.settings.urlVariable}, its path and any proxy.`;
    return new Fault('registry_unreachable', `The ${this.registry} failed to ${action} (${said}). ${cure}`);
  }

  badReference(schemaId: number | string, problem: string): Fault {
    return new Fault(
      'schema_unusable',
      `Schema ${schemaId} in the ${this.registry} ${problem}. Register or mirror the schemas that it refers to, and check that they may be read.`,
    );
  }

  /** A proxy may repeat the request's credentials in its answer. */
  private quoted(text: string): string {
    const { auth } = this.settings;
    const secrets = [authorizationOf(this.settings)?.split(' ')[1], auth?.kind === 'basic' ? auth.password : undefined];
    const clean = secrets.reduce<string>((rest, secret) => (secret ? rest.replaceAll(secret, '***') : rest), text);
    return clean.slice(0, MAX_QUOTED_CHARACTERS).replace(/\s+/g, ' ');
  }
}

export function authorizationOf({ auth }: RegistrySettings): string | undefined {
  if (auth?.kind === 'basic') return `Basic ${Buffer.from(`${auth.username}:${auth.password}`).toString('base64')}`;
  return auth && `Bearer ${auth.token}`;
}

function cureForRefusal(status: number, error: RegistryError | undefined): string {
  if (error?.code === READ_ONLY_MODE) {
    return 'Set INTERNAL_SCHEMA_REGISTRY_URL to a registry that takes new schemas, or change its mode to READWRITE.';
  }
  if (status !== 409) return 'If the schema is too large, choose fewer operations or fields.';
  return "Set the subject's compatibility to BACKWARD or NONE, or write to another topic with topic_rename_format.";
}
