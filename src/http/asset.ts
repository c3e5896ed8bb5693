import { readFile } from 'node:fs/promises';
import { extname } from 'node:path';
import { promisify } from 'node:util';
import { brotliCompress, constants, gzip } from 'node:zlib';
import { sha256 } from '../platform/secrets.ts';
import { free, type HttpExchange, onlyGet, type Routes } from './exchange.ts';

/** Where `npm run build` bundles `src/browser`. */
const BUNDLES = new URL('../../dist/assets/', import.meta.url);

const TYPES: Record<string, string> = {
  '.css': 'text/css',
  '.js': 'text/javascript',
  '.json': 'application/json',
};

/** Brotli's default quality would take half a minute over GraphiQL. */
const ENCODERS = {
  br: (text: string) => promisify(brotliCompress)(text, { params: { [constants.BROTLI_PARAM_QUALITY]: 5 } }),
  gzip: (text: string) => promisify(gzip)(text),
  // A text would be copied for each response.
  identity: async (text: string) => Buffer.from(text),
};
type Encoding = keyof typeof ENCODERS;

/** A text that does not change. It is loaded, and compressed, once and only when it is asked for. */
export class Asset {
  readonly path: string;
  readonly #load: () => string | Promise<string>;
  readonly #encoded = new Map<Encoding, Promise<Buffer>>();
  #loaded: Promise<{ text: string; version: string }> | undefined;

  constructor(name: string, load: () => string | Promise<string>) {
    this.path = `/assets/${name}`;
    this.#load = load;
  }

  static bundled(name: string): Asset {
    return new Asset(name, () => readFile(new URL(name, BUNDLES), 'utf8'));
  }

  /** It names the content, so a browser may keep it for good. */
  async url(): Promise<string> {
    return `${this.path}?v=${(await this.#content()).version}`;
  }

  async send({ req, res }: HttpExchange): Promise<void> {
    const { text } = await this.#content();
    res.setHeader('Content-Type', `${TYPES[extname(this.path)]}; charset=utf-8`);
    res.appendHeader('Vary', 'Accept-Encoding');

    const encoding = encodingFor(req.headers['accept-encoding']?.toString() ?? '');
    const encoded = this.#encoded.get(encoding) ?? ENCODERS[encoding](text);
    this.#encoded.set(encoding, encoded);
    if (encoding !== 'identity') res.setHeader('Content-Encoding', encoding);
    res.end(await encoded);
  }

  #content() {
    this.#loaded ??= Promise.resolve(this.#load()).then((text) => ({
      text,
      version: sha256(text).slice(0, 16),
    }));
    return this.#loaded;
  }
}

export function assetRoutes(assets: readonly Asset[]): Routes {
  const routeOf = (asset: Asset) =>
    onlyGet(async (exchange) => {
      // In a rolling deploy, this instance may be asked for another's version.
      if (`${asset.path}?${exchange.queryString}` === (await asset.url()))
        exchange.res.setHeader('Cache-Control', 'public, max-age=31536000, immutable');
      await asset.send(exchange);
    });
  return Object.fromEntries(assets.map((asset) => [asset.path, free(routeOf(asset))]));
}

function encodingFor(accepted: string): Encoding {
  const names = accepted
    .split(',')
    .filter((item) => !/;\s*q=0(\.0*)?\s*$/.test(item))
    .map((item) => item.split(';')[0]?.trim());
  return (['br', 'gzip'] as const).find((encoding) => names.includes(encoding)) ?? 'identity';
}
