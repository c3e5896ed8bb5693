import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { onTestFinished, vi } from 'vitest';
import { fileWith } from './command.ts';
import { freePort, temporaryFolder, watch } from './processes.ts';
import { programs } from './programs.ts';

const [accessKey, secretKey] = ['cafesocial', 'a/secret+for-tests'];

/** A private S3 server with one bucket, for the length of one test. Resolves with its `STORAGE_URL`. */
export async function startSeaweedFs() {
  const folder = temporaryFolder();
  const identities = [{ name: 'test', credentials: [{ accessKey, secretKey }], actions: ['Admin'] }];
  const flags = {
    dir: folder,
    ip: '127.0.0.1',
    'ip.bind': '127.0.0.1',
    'master.peers': 'none',
    'master.telemetry': false,
    'master.volumeSizeLimitMB': 16,
    'volume.max': 30,
    'volume.minFreeSpace': 0,
    'filer.localSocket': join(folder, 'filer.sock'),
    's3.localSocket': join(folder, 's3.sock'),
    's3.port.iceberg': 0,
    's3.config': fileWith({ identities }),
  };
  for (const part of ['master', 'volume', 'filer', 's3'])
    for (const port of ['port', 'port.grpc']) flags[`${part}.${port}`] = await freePort();
  const args = Object.entries(flags).map(([name, value]) => `-${name}=${value}`);
  const server = watch(spawn(programs.seaweedfs, ['server', '-s3', ...args], { cwd: folder, env: {} }));
  onTestFinished(() => server.end());

  const endpoint = `http://127.0.0.1:${flags['s3.port']}`;
  const credentials = { accessKeyId: accessKey, secretAccessKey: secretKey };
  const client = new S3Client({ endpoint, credentials, region: 'us-east-1', forcePathStyle: true });
  await server.printed(/Start Seaweed S3 API Server/);
  const untilDone = (command) => vi.waitFor(() => client.send(command), { timeout: 30_000, interval: 100 });
  await untilDone(new CreateBucketCommand({ Bucket: 'photos' }));
  await untilDone(new PutObjectCommand({ Bucket: 'photos', Key: 'ready', Body: Buffer.alloc(2048) }));
  return `s3://${accessKey}:${encodeURIComponent(secretKey)}@photos/cafesocial?endpoint=${endpoint}`;
}
