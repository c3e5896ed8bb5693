import { type GraphQLSchema, isObjectType } from 'graphql';
import type { GatewayClient } from '../control-plane/clients/payers.ts';
import type { DeprecatedUses } from '../control-plane/deprecations/uses.ts';
import { ledgerIdOf } from '../control-plane/monitoring/receipts.ts';
import { type Deprecation, ID_SEGMENT } from '../control-plane/policy/policy.ts';
import { type Quote, type Refusal, rejected, selectedFields } from '../cost-limit/index.ts';
import { type Route, type Routes, routesOf, sendRefusal } from '../http/exchange.ts';
import { InputError } from '../platform/errors.ts';
import type { Operation } from './operation.ts';

const FIELD = /^(\w+)\.(\w+)$/;

type NamedDeprecation = Deprecation & { readonly name: string };

/** Tells clients what is deprecated, and records who uses it. */
export class Deprecations {
  readonly #uses: DeprecatedUses;
  readonly #onUnknownField: ((message: string) => void) | undefined;
  /** The schema's own reasons, for when a field leaves the policy. */
  readonly #ownReasons = new WeakMap<object, string | null | undefined>();
  #all: readonly NamedDeprecation[];
  #routes: readonly string[] = [];

  /** With `onUnknownField`, a listed field that the schema lacks is reported to it, and is not an error. */
  constructor(uses: DeprecatedUses, onUnknownField?: (message: string) => void) {
    this.#onUnknownField = onUnknownField;
    this.#uses = uses;
    this.#all = named(uses.deprecations);
  }

  /** Records and announces the deprecated fields of an operation that runs. */
  noteFields(operation: Operation, { price }: Quote): void {
    if (this.#all.length === 0) return;
    const fields = selectedFields(price.plan);
    const used = this.#record(operation.client, (name) => name === operation.route || fields.has(name));
    for (const header of noticeOf(used)) operation.setHeader(...header);
  }

  /** Throws for a name that is neither a field nor a `/v1` route, and for a successor that does not fit. */
  assertKnown(schema: GraphQLSchema, routes: readonly string[]): void {
    this.#routes = routes.filter(isVersioned);
    this.#check(this.#all, (name) =>
      this.#onUnknownField ? FIELD.test(name) : Boolean(fieldAt(schema, name)),
    );
  }

  /** Checks a new policy's deprecations, and returns the function that applies them. */
  prepare(
    deprecations: Readonly<Record<string, Deprecation>>,
    schema: GraphQLSchema,
    { ignoreUnknownNames = false } = {},
  ): () => void {
    const all = named(deprecations);
    // A field that has left the schema since it was listed does not hold up other changes.
    this.#check(
      all,
      (name) =>
        Boolean(fieldAt(schema, name)) ||
        (FIELD.test(name) && (ignoreUnknownNames || Object.hasOwn(this.#uses.deprecations, name))),
    );
    return () => {
      for (const { name } of this.#all) {
        const field = fieldAt(schema, name);
        if (field && this.#ownReasons.has(field)) field.deprecationReason = this.#ownReasons.get(field);
      }
      this.#all = all;
      this.#mark(schema);
    };
  }

  #check(all: readonly NamedDeprecation[], isField: (name: string) => boolean): void {
    const versioned = this.#routes;
    const unknown = all.find(({ name }) => !isField(name) && !versioned.includes(name));
    if (unknown) {
      throw new InputError(
        `deprecations: "${unknown.name}" is not a field of an object type, or one of ${versioned.join(', ')}.`,
      );
    }
    for (const { name, successor } of all) {
      if (successor && !versioned.includes(name))
        throw new InputError(`deprecations: "${name}" is a field. Only a route has a successor.`);
      if (successor && ID_SEGMENT.test(successor) && !ID_SEGMENT.test(name))
        throw new InputError(`deprecations: "${name}" has no ":id" to put in its successor.`);
    }
  }

  /** The headers of a route, or none if it is not deprecated. */
  noticeFor(route: string | undefined) {
    return noticeOf(this.#all.filter(({ name }) => name === route));
  }

  /** Gives every response of a deprecated route its headers, even one that is sent before the client is known. */
  announcing(routes: Routes): Routes {
    return this.#wrap(routes, (route, terms) => (exchange) => {
      for (const header of noticeOf([terms], exchange.pathId)) exchange.res.setHeader(...header);
      return route(exchange);
    });
  }

  /** Ends routes at their sunset. It is for those that are not metered, and so never reach `noteRoute`. */
  retiring(routes: Routes): Routes {
    return this.#wrap(routes, (route, terms) => (exchange) => {
      const refusal = refusalIfGone(terms);
      return refusal ? sendRefusal(exchange.res, refusal) : route(exchange);
    });
  }

  /** Makes introspection show the fields as deprecated. */
  markFields(schema: GraphQLSchema): void {
    this.#mark(schema);
    for (const { name } of this.#all)
      if (FIELD.test(name) && !fieldAt(schema, name))
        this.#onUnknownField?.(`deprecations: the schema has no "${name}".`);
  }

  #mark(schema: GraphQLSchema): void {
    for (const { name, sunset, link } of this.#all) {
      const field = fieldAt(schema, name);
      if (!field) continue;
      if (!this.#ownReasons.has(field)) this.#ownReasons.set(field, field.deprecationReason);
      field.deprecationReason = `It may be removed from ${dayOf(sunset)}. See ${link}`;
    }
  }

  /** A route that is past its sunset is refused. A field is not, since that would fail a whole screen. */
  noteRoute(route: string | undefined, client: GatewayClient): Refusal | undefined {
    if (this.#all.length === 0) return undefined;
    const [terms] = this.#record(client, (name) => name === route);
    return terms && refusalIfGone(terms);
  }

  #record(client: GatewayClient, isUsed: (name: string) => boolean) {
    const used = this.#all.filter(({ name }) => isUsed(name));
    for (const { name } of used) this.#uses.record(name, ledgerIdOf(client));
    return used;
  }

  #wrap(routes: Routes, wrap: (route: Route, terms: Deprecation) => Route): Routes {
    return routesOf(routes, (route, path) => {
      if (!isVersioned(path)) return route;
      return (exchange) => {
        const terms = this.#all.find(({ name }) => name === path);
        return (terms ? wrap(route, terms) : route)(exchange);
      };
    });
  }
}

function named(deprecations: Readonly<Record<string, Deprecation>>): NamedDeprecation[] {
  return Object.entries(deprecations).map(([name, terms]) => ({ name, ...terms }));
}

/** The headers of RFC 9745, RFC 8594 and RFC 5829. `pathId` is what stands for `:id` in the request's path. */
function noticeOf(used: readonly Deprecation[], pathId = ''): [name: string, value: string][] {
  if (used.length === 0) return [];
  // The id is as the caller wrote it, and must not be able to end the link.
  const id = pathId.replace(/[^\w.~%-]/gu, encodeURIComponent);
  const links = used.flatMap(({ link, successor }) => [
    `<${link}>; rel="deprecation"`,
    ...(successor ? [`<${successor.replace(ID_SEGMENT, id)}>; rel="successor-version"`] : []),
  ]);
  // Each header holds one date, so it is the earliest.
  return [
    ['Deprecation', `@${Math.floor(Math.min(...used.map(({ since }) => +since)) / 1000)}`],
    ['Sunset', new Date(Math.min(...used.map(({ sunset }) => +sunset))).toUTCString()],
    ['Link', [...new Set(links)].join(', ')],
  ];
}

function isVersioned(route: string): boolean {
  return route.startsWith('/v1/');
}

function refusalIfGone({ sunset, link }: Deprecation): Refusal | undefined {
  if (+sunset > Date.now()) return undefined;
  return rejected('GONE', `This route was retired on ${dayOf(sunset)}. See ${link}`);
}

function fieldAt(schema: GraphQLSchema, coordinate: string) {
  const [, typeName = '', fieldName = ''] = FIELD.exec(coordinate) ?? [];
  const type = schema.getType(typeName);
  return isObjectType(type) ? type.getFields()[fieldName] : undefined;
}

function dayOf(date: Date): string {
  return date.toISOString().slice(0, 10);
}
