import type { Rule } from '../plan/rule';
import type { Layer } from './given';

/** PEM texts, already read from their files. */
export interface TlsSettings {
  readonly ca: string | undefined;
  readonly certificate: string | undefined;
  readonly key: string | undefined;
  readonly keyPassword: string | undefined;
  readonly verifyHostname: boolean;
}

export type SaslSettings =
  | {
      readonly mechanism: 'PLAIN' | 'SCRAM-SHA-256' | 'SCRAM-SHA-512';
      readonly username: string;
      readonly password: string;
    }
  | OAuthSettings;

export interface OAuthSettings {
  readonly mechanism: 'OAUTHBEARER';
  readonly source: OAuthSource;
  readonly extensions?: Readonly<Record<string, string>>;
}

export type OAuthSource =
  | { readonly kind: 'token'; readonly token: string }
  /** Read again at every refresh, since such files are rotated. */
  | { readonly kind: 'token_file'; readonly path: string }
  | {
      readonly kind: 'client_credentials';
      readonly tokenUrl: string;
      readonly clientId: string;
      readonly clientSecret: string;
      readonly scope: string | undefined;
    };

export interface KafkaSettings {
  /** Each is `host:port`. */
  readonly brokers: readonly string[];
  /** Absent: plain text. */
  readonly tls: TlsSettings | undefined;
  readonly sasl: SaslSettings | undefined;
  /** Further librdkafka properties. */
  readonly properties: Readonly<Record<string, string>>;
}

export interface RegistrySettings {
  /** Without credentials or a closing slash, so it is safe to print. */
  readonly url: string;
  /** The variable that sets `url`, for messages. */
  readonly urlVariable: string;
  readonly auth:
    | { readonly kind: 'basic'; readonly username: string; readonly password: string }
    | { readonly kind: 'bearer'; readonly token: string }
    | undefined;
  readonly tls: TlsSettings;
}

export interface ExampleSettings {
  readonly topicPrefix: string;
  readonly topicCount: number;
  readonly fieldCount: number;
  /** The demo adds a counter and an angle when asked. */
  readonly hasSignals?: boolean;
  readonly topicPartitions: number;
  readonly frequencyHz: number;
  /** Below 1: endless. */
  readonly maxMessages: number;
}

export type ClientChoice = 'auto' | 'batch' | 'librdkafka';

/** What a reload needs. */
export interface Loading {
  /** Of the config file. */
  readonly path: string | undefined;
  /** Of the file, just before it was read. */
  readonly version: string;
  /** Whether no file gave any setting. */
  readonly isEmpty: boolean;
  /** By key, for each setting that needs a restart, something that changes with it. */
  readonly workerDigests: ReadonlyMap<string, string>;
  /** Reads the files anew, under the same flags and variables. Throws `SettingsError`. */
  again(): Settings;
}

/** The settings, checked and in the units that the code uses. */
export interface Settings {
  readonly kafka: KafkaSettings;
  readonly sourceRegistry: RegistrySettings;
  readonly internalRegistry: RegistrySettings;
  /** Never empty. `planTopics` applies the overrides. */
  readonly rules: readonly Rule[];
  /** Members of a group compare it. */
  readonly rulesFingerprint: string;
  readonly groupId: string;
  readonly shards: number;
  readonly processingGuarantee: 'exactly_once' | 'at_least_once';
  readonly reader: ClientChoice;
  readonly writer: ClientChoice;
  readonly discoveryIntervalMs: number;
  readonly commitIntervalMs: number;
  readonly sessionTimeoutMs: number;
  readonly maxBufferBytes: number;
  readonly httpHost: string;
  readonly httpPort: number;
  readonly logLevel: 'trace' | 'debug' | 'info' | 'warn' | 'error' | 'fatal' | 'silent';
  readonly statsIntervalMs: number;
  readonly logEmptyStats: boolean;
  readonly example: ExampleSettings;
  /** The top level's values as they were written, secrets included. */
  readonly given: Layer;
  readonly loading: Loading;
  /** Lines to log once at start-up, such as which settings were accepted and ignored. They have no code. */
  readonly notices: readonly string[];
  /** Every secret's value, so that text from libraries can be cleaned before it is shown. */
  readonly secrets: readonly string[];
}
