import OAuth2Server from '@node-oauth/oauth2-server';
import { GraphQLError } from 'graphql';
import { httpError, httpOf, refusalOf, throttled } from '../../../cost-limit/index.ts';
import type { HttpExchange, Route } from '../../../gateway/index.ts';
import { LocalRateLimiter } from '../../../utils/local-rate-limiter.ts';
import { type Accounts, logIn } from '../../people/accounts/commands.ts';
import { findClient, type Partners } from '../../people/oauth/clients.ts';
import type { Consent, Grants } from '../../people/oauth/grants.ts';
import { createOAuthServer } from '../../people/oauth/server.ts';
import { type Question, sendConsentPage, sendErrorPage } from './consent-page.ts';
import { failureOf, type Parameters, parseParameters, readForm } from './protocol.ts';

/** For each address. The page costs no points, and hashing a password is slow even when it is right. */
const LOGINS = { capacity: 60, refillPerSecond: 0.2 };

/** The request is checked before the member is known. */
const NOBODY_YET = { handle: () => ({}) };

export interface OAuthServices {
  readonly directory: Partners;
  readonly grants: Grants;
  /** This server's public URL. */
  issuer(): string;
  accountsFor(exchange: HttpExchange): Accounts;
}

/** Shows the consent page, and takes its form. It asks for the password each time and sets no cookie, so it needs no CSRF token. */
export function authorizeRoute({ directory, grants, issuer, accountsFor }: OAuthServices): Route {
  const server = createOAuthServer(grants, (id) => findClient(directory, id));
  const logins = new LocalRateLimiter(LOGINS);

  /** Resolves with whether the grant is stored. Otherwise it has shown the page again. */
  async function agree(
    exchange: HttpExchange,
    question: Question,
    { email = '', password = '' }: Parameters,
  ) {
    const accounts = accountsFor(exchange);
    try {
      const wait = logins.waitFor(accounts.address);
      if (wait > 0) throw httpError(throttled('LOGIN_THROTTLED', 'Too many logins.', wait, 'logins'));
      logins.spend(accounts.address, 1);
      await logIn(accounts, { email, password }, async (tx, memberId) => {
        await grants.create(tx, memberId, question.consent);
        return question.consent.code;
      });
      return true;
    } catch (error) {
      if (!(error instanceof GraphQLError)) throw error;
      const { status = 400, headers = {} } = httpOf(refusalOf([error]));
      exchange.res.setHeaders(new Headers(headers));
      sendConsentPage(exchange.res, status, { ...question, email, problem: error.message });
      return false;
    }
  }

  async function answer(exchange: HttpExchange): Promise<void> {
    const { req, res, queryString, log } = exchange;
    const form = req.method === 'GET' || req.method === 'HEAD' ? undefined : await readForm(req);
    const query = parseParameters(queryString);
    if (!query.redirect_uri) throw new OAuth2Server.InvalidRequestError('Missing parameter: `redirect_uri`');
    const body = { allowed: String(!form || form.decision === 'allow') };
    const response = new OAuth2Server.Response();

    // The library drops an error from a redirect URI that has a query, so that is added here.
    function sendBack(parameters: Parameters): void {
      const target = new URL(response.get('location'));
      for (const [name, value] of Object.entries({ ...parameters, state: query.state, iss: issuer() }))
        if (value) target.searchParams.set(name, value);
      res.writeHead(303, { Location: target.href }).end();
    }

    try {
      const request = new OAuth2Server.Request({ method: 'GET', headers: {}, query, body });
      const code = await server.authorize(request, response, { authenticateHandler: NOBODY_YET });
      const question = { appName: code.client.name, consent: consentOf(code) };
      if (!form) sendConsentPage(res, 200, question);
      else if (await agree(exchange, question, form)) sendBack({});
    } catch (thrown) {
      // The library sets a location only when the client and its redirect URI are good.
      if (!response.get('location') || !(thrown instanceof OAuth2Server.OAuthError)) throw thrown;
      const { error, error_description } = failureOf(thrown, log);
      sendBack({ error, error_description });
    }
  }

  return (exchange) =>
    answer(exchange).catch((thrown: unknown) => {
      const { status, error_description } = failureOf(thrown, exchange.log);
      sendErrorPage(exchange.res, status, error_description);
    });
}

function consentOf(code: OAuth2Server.AuthorizationCode): Consent {
  const { authorizationCode, client, scope = [], codeChallenge = '', redirectUri, expiresAt } = code;
  return {
    code: authorizationCode,
    partnerId: client.id,
    scopes: scope,
    codeChallenge,
    redirectUri,
    expiresAt,
  };
}
