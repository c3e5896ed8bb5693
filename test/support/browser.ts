import { chromium } from 'playwright-core';
import { onTestFinished } from 'vitest';
import { programs } from './programs.ts';

const OFFLINE_FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

/** A page that can reach `origin` alone. `elsewhere` collects whatever else it asks for. */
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
  return { page, elsewhere };
}
