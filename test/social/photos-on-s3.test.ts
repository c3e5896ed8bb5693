import { strFromU8, unzipSync } from 'fflate';
import { expect, test } from 'vitest';
import { parseEnvironment } from '../../src/control-plane/environment.ts';
import { openFiles } from '../../src/platform/storage/open.ts';
import { s3Storage } from '../../src/platform/storage/s3.ts';
import { parseSocialEnvironment } from '../../src/social/app/environment.ts';
import { appForTest } from '../support/app.ts';
import { download, requestUpload, SIGNING_SECRET } from '../support/photos.ts';
import { programs, S3_TEST } from '../support/programs.ts';
import { startSeaweedFs, withDenials } from '../support/seaweedfs.ts';
import { UPLOAD_SUITE } from '../support/upload-suite.ts';

async function checkWithoutListBucket(url) {
  const unlisted = s3Storage(await withDenials(url, ({ status }) => status === 404));
  expect(await unlisted.read('missing')).toBeUndefined();

  await unlisted.write('present', Buffer.from('text'), 4);
  const unreadable = s3Storage(await withDenials(url, ({ method }) => method === 'GET'));
  await expect(unreadable.read('present')).rejects.toMatchObject({ name: 'AccessDenied' });
  const wrongSecret = s3Storage(Object.assign(new URL(url), { password: 'wrong' }));
  await expect(wrongSecret.read('missing')).rejects.toMatchObject({ name: 'SignatureDoesNotMatch' });
}

test.skipIf(!programs.seaweedfs)(S3_TEST, async () => {
  const url = await startSeaweedFs();
  await checkWithoutListBucket(url);
  const onS3 = await appForTest({
    env: { STORAGE_URL: url, SIGNING_SECRET },
    hasWorker: false,
  });
  const { storage } = await openFiles({
    ...parseEnvironment(onS3.variables),
    ...parseSocialEnvironment(onS3.variables),
  });
  for (const check of Object.values(UPLOAD_SUITE)) await check(onS3, storage);

  const member = await onS3.member('exporter');
  expect((await requestUpload(member, { byteSize: 1 })).data.upload.url).not.toContain(onS3.url);
  await member.data('mutation { requestDataExport { id } }');
  await onS3.runJobs();
  const archive = unzipSync(await download((await member.data('{ dataExport { url } }')).dataExport.url));
  expect(JSON.parse(strFromU8(archive['profile.jsonl'])).alias).toBe('exporter');
});
