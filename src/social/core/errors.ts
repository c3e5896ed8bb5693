import type { GraphQLError } from 'graphql';
import { fieldError } from '../../platform/graphql/errors.ts';
import { isInstalled } from '../../platform/optional-packages.ts';
import type { Files } from '../../platform/storage/open.ts';

/** Missing and hidden things get the same error, so that it reveals nothing. */
export function notFound(thing: string, field?: string): GraphQLError {
  return fieldError('NOT_FOUND', `There is no such ${thing}.`, field);
}

export function notConfigured(feature: string, setting: string): GraphQLError {
  return fieldError(
    'NOT_CONFIGURED',
    `${feature} disabled on this server. Its operator must set ${setting}.`,
  );
}

export function requireFiles({ files }: { readonly files: Files | undefined }): Files {
  if (files) return files;
  throw notConfigured('Photos and exports are', 'STORAGE_URL');
}

/** With the embedded database, the server has storage and starts even if sharp is missing. */
export function requirePhotos(actor: { readonly files: Files | undefined }): Files {
  const files = requireFiles(actor);
  if (isInstalled('sharp')) return files;
  throw fieldError('NOT_CONFIGURED', 'Photos are disabled on this server. Its operator must install sharp.');
}
