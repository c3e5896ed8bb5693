import { chromium } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { programs } from './programs.ts';

const OFFLINE_FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

/** A page that can reach `origin` alone. `elsewhere` collects whatever else it asks for, and `errors` its console's. */
export async function openPage(origin) {
  const browser = await chromium.launch({ executablePath: programs.chromium, args: OFFLINE_FLAGS });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1400, height: 1100 } });
  const elsewhere = [];
  await page.route(
    (url) => url.protocol.startsWith('http') && url.origin !== origin,
    (route) => {
      elsewhere.push(route.request().url());
      return route.abort();
    },
  );
  const errors = [];
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
  page.on('pageerror', (error) => errors.push(String(error)));
  return { page, elsewhere, errors };
}

/** Expects something, sooner or later, of the text in the part of the page that has this label. */
export function textOf(page, label) {
  const read = async () => (await page.getByLabel(label, { exact: true }).innerText()).replace(/\s+/g, ' ');
  return expect.poll(read, { timeout: 20_000 });
}
