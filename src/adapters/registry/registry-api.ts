import { SchemaRegistry } from '@kafkajs/confluent-schema-registry';
import type { HttpRequest } from '../http/http-client';

type Middleware = NonNullable<ConstructorParameters<typeof SchemaRegistry>[0]['middlewares']>[number];

/** Under our middleware a route of the library does not send its request, but hands it back. */
type Route<Parameters> = (parameters: Parameters) => Promise<HttpRequest>;

export interface RegistryRoutes {
  readonly Schema: { readonly find: Route<{ id: number; subject: string }> };
  readonly Subject: {
    readonly latestVersion: Route<{ subject: string }>;
    readonly version: Route<{ subject: string; version: number; deleted: true }>;
    readonly register: Route<{ subject: string; body: { schema: string; schemaType?: string } }>;
  };
}

/**
 * The library builds each request, since it knows the registry's routes and encodings, and our client sends it. Its
 * `register` would set the subject's compatibility to BACKWARD, and its `getSchema` loses the schema's text. Its HTTP
 * client has no bound on time or size, reports network errors as status 400, and drops the error code that tells a
 * missing schema from a proxy's 404.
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

/** The library has no route for this. */
export async function schemaOfGuid(routes: RegistryRoutes, guid: string): Promise<HttpRequest> {
  const request = await routes.Schema.find({ id: 0, subject: 'none' });
  return { ...request, url: request.url.replace(/ids\/0\?.*$/, `guids/${guid}`) };
}

/** Builds the request for the subjects and versions that have an id. The library has no route for this. */
export async function versionsOfId(routes: RegistryRoutes, id: number, subject: string): Promise<HttpRequest> {
  const request = await routes.Schema.find({ id, subject });
  return { ...request, url: request.url.replace('?', '/versions?deleted=true&') };
}
