import { SchemaRegistry } from '@kafkajs/confluent-schema-registry';
import type { HttpRequest } from './transport';

type Middleware = NonNullable<ConstructorParameters<typeof SchemaRegistry>[0]['middlewares']>[number];

/** What the library's routes are given in place of a way to send: they hand back the request that they built. */
type Route<Parameters> = (parameters: Parameters) => Promise<HttpRequest>;

export interface RegistryRoutes {
  readonly Schema: { readonly find: Route<{ id: number; subject: string }> };
  readonly Subject: {
    readonly latestVersion: Route<{ subject: string }>;
    readonly version: Route<{ subject: string; version: number; deleted: true }>;
    readonly register: Route<{ subject: string; body: { schema: string } }>;
  };
}

/**
 * The library knows the registry's routes and encodings, and only that is used. Its public calls change compatibility
 * settings and lose the schema's text. Its HTTP has no bound on time or size, reports network errors as status 400, and
 * drops the error code that tells a missing schema from a proxy's 404.
 */
export function routesOf(url: string, authorization: string | undefined): RegistryRoutes {
  const handBack: Middleware = () => ({
    response: (_send, _renew, request) => {
      const headers = { ...request.headers(), accept: 'application/vnd.schemaregistry.v1+json, application/json' };
      const built: HttpRequest = {
        method: request.method().toUpperCase(),
        url: request.url(),
        headers: authorization === undefined ? headers : { ...headers, authorization },
        body: request.body() as string | undefined,
      };
      return Promise.resolve(built as never);
    },
  });
  const library = new SchemaRegistry({ host: url, clientId: 'kafkaaggregator', middlewares: [handBack] });
  return (library as unknown as { api: RegistryRoutes }).api;
}

/** The subjects and versions that have an id. The library has no route for this. */
export async function versionsOfId(routes: RegistryRoutes, id: number, subject: string): Promise<HttpRequest> {
  const request = await routes.Schema.find({ id, subject });
  return { ...request, url: request.url.replace('?', '/versions?deleted=true&') };
}
