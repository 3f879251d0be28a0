import { withVariants } from '../plan/overrides';
import { formInUse, resolve } from './file-forms';
import { type HttpAddress, NO_REGISTRY_URL } from './value-formats/addresses';
import { variableOf } from './schema';
import type { RegistryPrefix } from './schema/security';
import type { RegistrySettings, Settings } from './settings';
import { SettingsError } from './settings-error';
import { buildTls, tlsKeysInUse } from './tls';
import type { Values } from './values';

type UrlKey = 'registry_url' | 'internal_registry_url';

export function buildRegistries(values: Values): { source: RegistrySettings; internal: RegistrySettings } {
  const source = buildRegistry(values, 'schema_registry', 'registry_url', values.get('registry_url'));
  const address = values.get('internal_registry_url');
  // Credentials follow the URL, so that the source's are never sent to another host.
  const internal = address
    ? buildRegistry(values, 'internal_schema_registry', 'internal_registry_url', address)
    : buildRegistry(
        values,
        'internal_schema_registry',
        'registry_url',
        { url: source.url, username: '', password: '' },
        source,
      );
  return { source, internal };
}

/** For the commands that write rows or plan them. The others run without a registry whatever the format. */
export function checkOutputRegistry({ rules, internalRegistry }: Pick<Settings, 'rules' | 'internalRegistry'>): void {
  if (internalRegistry.url !== NO_REGISTRY_URL) return;
  const rule = withVariants(rules, ['output_format']).find(({ format }) => format !== 'JSON');
  if (!rule) return;
  const source = rule.effectiveSettings?.find(({ key }) => key === 'output_format')?.source;
  const name = source?.startsWith('overrides') ? source : rule.name;
  throw new SettingsError([
    `output_format${name === undefined ? '' : ` of ${name}`} is avro, which needs a registry, and ` +
      `${internalRegistry.urlVariable} is none. Set output_format to json, or INTERNAL_SCHEMA_REGISTRY_URL to a registry's URL.`,
  ]);
}

function buildRegistry(
  values: Values,
  prefix: RegistryPrefix,
  urlKey: UrlKey,
  address: HttpAddress,
  inherited?: RegistrySettings,
): RegistrySettings {
  if (!address.url.startsWith('https:') && values.areSound('registry_url', 'internal_registry_url')) {
    for (const key of tlsKeysInUse(values, prefix)) {
      values.refuse(key, `It would not be used, since ${variableOf(urlKey)} is no https:// URL.`);
    }
  }
  return {
    url: address.url,
    urlVariable: variableOf(urlKey),
    auth: buildAuth(values, prefix, urlKey, address) ?? inherited?.auth,
    tls: buildTls(values, prefix, inherited?.tls),
  };
}

function buildAuth(
  values: Values,
  prefix: RegistryPrefix,
  urlKey: UrlKey,
  address: HttpAddress,
): RegistrySettings['auth'] {
  const usernameForm = formInUse(values, `${prefix}_username`);
  const passwordForm = formInUse(values, `${prefix}_password`);
  const tokenForm = formInUse(values, `${prefix}_token`);
  const hasUsername = usernameForm !== undefined || address.username !== '';
  const hasPassword = passwordForm !== undefined || address.password !== '';

  const twice = (address.username !== '' && usernameForm) || (address.password !== '' && passwordForm);
  if (twice) values.refuse(twice, `${variableOf(urlKey)} holds it too. Give only one of them.`);
  if (tokenForm !== undefined) {
    if (hasUsername || hasPassword) values.refuse(tokenForm, 'Give a token, or a user name and password, not both.');
    const token = resolve(values, `${prefix}_token`)?.trim();
    if (token !== undefined && !/^[!-~]+$/.test(token)) {
      values.refuse(tokenForm, 'Allowed: the token alone, without "Bearer", spaces or line ends.');
    }
    return { kind: 'bearer', token: token ?? '' };
  }
  if (passwordForm !== undefined && !hasUsername) {
    values.refuse(passwordForm, `It needs ${variableOf(`${prefix}_username`)} too.`);
  }
  if (usernameForm !== undefined && !hasPassword) {
    values.refuse(usernameForm, `It needs ${variableOf(`${prefix}_password`)} or its _FILE form too.`);
  }
  if (!hasUsername && !hasPassword) return undefined;

  const username = resolve(values, `${prefix}_username`) ?? address.username;
  const password = resolve(values, `${prefix}_password`) ?? address.password;
  // Alone in a URL, the user name is an API key.
  const secret = password === '' ? username : password;
  for (const form of [secret, encodeURIComponent(secret), Buffer.from(`${username}:${password}`).toString('base64')]) {
    values.findings.secrets.add(form);
  }
  return { kind: 'basic', username, password };
}
