import type { GraphQLSchema } from 'graphql';
import type { GraphiQLOptions, YogaInitialContext } from 'graphql-yoga';
import type { z } from 'zod';
import type { Identification } from '../control-plane/clients/identify.ts';
import type { PolicySources } from '../control-plane/policy/load-policy.ts';
import type { Resources } from '../control-plane/resources.ts';
import type { Quote } from '../cost-limit/index.ts';
import type { Routes } from '../http/exchange.ts';
import type { Migrations } from '../platform/database/database.ts';
import type { JobHandler } from '../platform/jobs/kinds.ts';
import type { Logger } from '../platform/log.ts';
import type { GatewayContext } from './context.ts';
import type { EssentialFields } from './essential-fields.ts';
import type { Resource } from './http/resource-routes.ts';
import type { Admissions } from './intercept/admissions.ts';
import type { Interceptor } from './intercept/interceptor.ts';
import type { PublicPage } from './pages/public-pages.ts';
import type { RequiredScopes } from './scopes.ts';

/** The options of `createGateway`. Only `schema` is required. */
export interface GatewayOptions<User = unknown, Sections extends z.ZodRawShape = z.ZodRawShape>
  extends ProcessOptions<Sections>,
    Application<User> {
  readonly schema: GraphQLSchema;
  /** For the parts of an application that need the gateway's stores. It runs after the migrations. */
  readonly setup?: (
    services: ApplicationServices<Sections>,
  ) => Application<User> | Promise<Application<User>>;
  /** Whether a mutation's result may be stored for its `Idempotency-Key`. True by default. */
  readonly idempotency?: boolean | ((quote: Quote) => boolean);
  /** Root fields that keep working with a bad token, a spent quota or a suspension. */
  readonly essentialFields?: EssentialFields;
  /** The scopes that a field needs, if the credential has scopes. By default, a mutation needs `write` and the rest `read`. */
  readonly requiredScopes?: RequiredScopes;
  /** False refuses subscriptions and WebSockets, even if the schema has a subscription type. */
  readonly subscriptions?: boolean;
  /** False leaves background jobs to a process that runs `createWorker`. */
  readonly worker?: boolean;
  /** False keeps the gateway ready while the database is down, for an API that does not use it. */
  readonly needsDatabase?: boolean;
  /** True makes it a warning, and not an error, if a schema lacks a field that the policy in force names. */
  readonly ignoreUnknownNames?: boolean;
  /** Asked before `/graphql/weights` or a "Did you mean" shows the schema. It must not reject. */
  readonly isSchemaPublic?: () => Promise<boolean>;
  /** The event types that partners' webhook endpoints may ask for. */
  readonly webhookEvents?: readonly string[];
}

/** The options that a gateway and a worker share. */
export interface ProcessOptions<Sections extends z.ZodRawShape = z.ZodRawShape>
  extends PolicySources<Sections> {
  /** The variables to read `PORT`, `DATABASE_URL` and the rest from. By default, `process.env`. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** The application's own Drizzle migrations. They run after the gateway's. */
  readonly migrations?: Migrations;
  /** False leaves the database as it is. */
  readonly migrate?: boolean;
  /** A pino logger. By default, JSON lines on standard output, at `LOG_LEVEL`. */
  readonly log?: Logger;
}

/** What an application adds to the gateway. */
export interface Application<User = unknown> extends Identification<User> {
  /** Adds to the resolvers' context, as Yoga's option of this name does. */
  readonly context?:
    | object
    | ((context: YogaInitialContext & GatewayContext<User>) => object | Promise<object>);
  /** Yoga or Envelop plugins. They run after the meter. */
  readonly plugins?: readonly object[];
  /** Yoga's options, except those that choose how requests are sent. */
  readonly graphiql?: Omit<
    GraphiQLOptions,
    'method' | 'retry' | 'subscriptionsProtocol' | 'timeout' | 'useGETForQueries'
  >;
  /** HTTP routes that are not metered, by path. */
  readonly routes?: Routes | undefined;
  /** Public JSON routes that cost 1 point, by path, such as `/v1/books/:id`. */
  readonly resources?: Readonly<Record<string, Resource>>;
  /** Public HTML pages that cost 1 point, by path, such as `/books/:id`. */
  readonly pages?: Readonly<Record<string, PublicPage>>;
  /** For an application that serves some requests without Yoga, as the proxy does. */
  readonly intercept?: (admissions: Admissions) => Interceptor;
  readonly jobs?: readonly JobHandler[];
  readonly onListening?: (url: string) => void;
  /** Called when the last request and job have ended, before the stores close. */
  readonly onStop?: () => void | Promise<void>;
}

/**
 * What the gateway gives to `setup`. `sections` holds the application's own sections of the policy. It and `policy`
 * are getters for the values in force, so read them at each use.
 */
export type ApplicationServices<Sections extends z.ZodRawShape = z.ZodRawShape> = Pick<
  Resources<Sections>,
  | 'environment'
  | 'policy'
  | 'sections'
  | 'onPolicyChange'
  | 'log'
  | 'db'
  | 'jobs'
  | 'signals'
  | 'redis'
  | 'directory'
  | 'databaseShares'
>;
