import { Readable } from 'node:stream';
import {
  DeleteObjectCommand,
  GetObjectCommand,
  NoSuchKey,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import type { Storage } from './storage.ts';

/** `s3://key:secret@bucket/prefix?endpoint=…&region=…`. With no key, the SDK finds credentials in its usual places. */
export function s3Storage({ username, password, hostname: Bucket, pathname, searchParams }: URL): Storage {
  const endpoint = searchParams.get('endpoint') ?? undefined;
  const client = new S3Client({
    endpoint,
    forcePathStyle: endpoint !== undefined,
    region: searchParams.get('region') ?? 'us-east-1',
    credentials: username
      ? { accessKeyId: decodeURIComponent(username), secretAccessKey: decodeURIComponent(password) }
      : undefined,
    // Otherwise a presigned URL carries the checksum of an empty body.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    requestHandler: { connectionTimeout: 5000, socketTimeout: 30_000 },
  });
  const at = (key: string) => ({ Bucket, Key: [...pathname.split('/').filter(Boolean), key].join('/') });

  return {
    async write(key, Body, ContentLength) {
      await client.send(new PutObjectCommand({ ...at(key), Body, ContentLength }));
    },
    async read(key) {
      const found = await client.send(new GetObjectCommand(at(key))).catch((error: unknown) => {
        if (!(error instanceof NoSuchKey)) throw error;
      });
      return found?.Body instanceof Readable
        ? { content: found.Body, bytes: found.ContentLength ?? 0 }
        : undefined;
    },
    async delete(key) {
      await client.send(new DeleteObjectCommand(at(key)));
    },
    uploadUrl: ({ key, contentType, bytes, seconds }) =>
      getSignedUrl(
        client,
        new PutObjectCommand({ ...at(key), ContentType: contentType, ContentLength: bytes }),
        {
          expiresIn: seconds,
          signableHeaders: new Set(['content-type', 'content-length']),
        },
      ),
  };
}
