import OAuth2Server from '@node-oauth/oauth2-server';
import type { HttpExchange } from '../../../gateway/index.ts';
import { databaseOutage } from '../../../platform/database/outage.ts';

/** An error as RFC 6749 writes it, with its status. */
export interface Failure {
  readonly status: number;
  readonly error: string;
  readonly error_description: string;
}

/** The library would send the message of an unexpected error to the caller. It is logged instead. */
export function failureOf(thrown: unknown, log: HttpExchange['log']): Failure {
  if (thrown instanceof OAuth2Server.OAuthError && thrown.code < 500)
    return { status: thrown.code, error: thrown.name, error_description: thrown.message };
  const cause = (thrown instanceof OAuth2Server.OAuthError && thrown.inner) || thrown;
  log.unexpected(cause);
  const outage = databaseOutage(cause);
  return outage
    ? { status: 503, error: 'temporarily_unavailable', error_description: outage }
    : { status: 500, error: 'server_error', error_description: 'Unexpected error.' };
}
