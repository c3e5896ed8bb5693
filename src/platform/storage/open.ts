import { join } from 'node:path';
import { InputError } from '../errors.ts';
import { Links } from '../links.ts';
import { generatedSecret } from '../local-admin.ts';
import { loadOptional } from '../optional-packages.ts';
import { folderStorage, type Storage } from './storage.ts';

const AWS_SDK = ['@aws-sdk/client-s3', '@aws-sdk/s3-request-presigner'];

interface FileSettings {
  readonly storageUrl: string | undefined;
  readonly awsRegion?: string | undefined;
  readonly databaseUrl: string | undefined;
  readonly dataDir: string;
  readonly signingSecret: string | undefined;
  readonly publicUrl: string | undefined;
}

export interface Files {
  readonly storage: Storage;
  readonly links: Links;
}

/** Undefined on PostgreSQL until storage is chosen: a local folder would split the files between instances. */
export async function openFiles({
  storageUrl,
  awsRegion,
  databaseUrl,
  dataDir,
  signingSecret,
  publicUrl,
}: FileSettings): Promise<Files | undefined> {
  if (databaseUrl && !storageUrl) return undefined;
  if (databaseUrl && !signingSecret)
    throw new InputError('STORAGE_URL needs SIGNING_SECRET, the same on every instance.');
  const links = new Links(signingSecret ?? (await generatedSecret(dataDir, 'signing-secret')), publicUrl);
  const storage = storageUrl?.startsWith('s3:')
    ? (await loadOptional('Storage on S3 (STORAGE_URL)', AWS_SDK, () => import('./s3.ts'))).s3Storage(
        new URL(storageUrl),
        awsRegion,
      )
    : folderStorage(storageUrl ?? join(dataDir, 'files'), links);
  return { storage, links };
}
