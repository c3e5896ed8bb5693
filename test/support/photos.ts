import { readdirSync } from 'node:fs';
import sharp from 'sharp';
import { expect } from 'vitest';
import { temporaryFolder } from './processes.ts';

export const SIGNING_SECRET = 'a-signing-secret-that-is-only-for-tests';

/** The variables of a new folder store. */
export const folderStore = () => ({ STORAGE_URL: temporaryFolder(), SIGNING_SECRET });

export const filesIn = (folder) =>
  readdirSync(folder, { recursive: true }).filter((path) => path.includes('/'));

export const picture = (background = 'red', width = 40, height = 30) =>
  sharp({ create: { width, height, channels: 3, background } });

export const requestUpload = (member, input) =>
  member.query(
    'mutation ($input: RequestImageUploadInput!) { upload: requestImageUpload(input: $input) { id url expiresAt } }',
    { input: { contentType: 'image/jpeg', ...input } },
  );

export const put = (url, body, type = 'image/jpeg') =>
  fetch(url, { method: 'PUT', body, headers: { 'content-type': type } });

export const confirm = (member, { id }) => member.query(`mutation { confirmImageUpload(id: "${id}") }`);

/** Requests an upload and sends its bytes, but does not confirm it. */
export async function upload(member, bytes, input = {}) {
  const { data, error } = await requestUpload(member, { byteSize: bytes.length, ...input });
  expect(error).toBeUndefined();
  expect((await put(data.upload.url, bytes, input.contentType)).status).toBe(200);
  return data.upload;
}

/** All that a client does. With no `postId`, the photo is for the member's profile. */
export async function addPhoto(member, input = {}, bytes = undefined) {
  const sent = await upload(member, bytes ?? (await picture().jpeg().toBuffer()), input);
  expect((await confirm(member, sent)).error).toBeUndefined();
  return sent;
}

export async function photoOf(viewer, id, selection = 'url') {
  const fields = `{ photo { ${selection} } }`;
  return (await viewer.data(`{ node(id: "${id}") { ... on Post ${fields} ... on User ${fields} } }`)).node
    ?.photo;
}

export const download = async (url) => Buffer.from(await (await fetch(url)).arrayBuffer());
