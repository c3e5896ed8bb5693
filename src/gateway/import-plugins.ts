import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { InputError, messageOf } from '../platform/errors.ts';
import { asRecord, isRecord } from '../utils/is-record.ts';

/** Loads the policy's `plugins`. Each module's default export is a Yoga plugin, or a list of them. */
export async function importPlugins(paths: readonly string[]): Promise<object[]> {
  const plugins: object[] = [];
  for (const path of paths) {
    assertSameGraphql(path);
    const module: unknown = await import(pathToFileURL(path).href).catch((error: unknown) => {
      throw new InputError(`plugins: cannot load ${path}: ${messageOf(error)}`);
    });
    const exported = [asRecord(module).default].flat();
    if (!exported.every(isRecord)) {
      throw new InputError(
        `plugins: the default export of ${path} must be a plugin object, as in "export default useMyPlugin()".`,
      );
    }
    plugins.push(...exported);
  }
  return plugins;
}

/** graphql rejects the types of another copy of itself, so every request would fail. */
function assertSameGraphql(path: string): void {
  const [theirs, ours] = [graphqlFrom(path), graphqlFrom(import.meta.filename)];
  if (!theirs || theirs === ours) return;
  throw new InputError(
    `plugins: ${path} would load a second copy of graphql, from ${theirs}. Install the plugin in the same project as cafesocial-gateway, so that both use ${ours}.`,
  );
}

function graphqlFrom(path: string): string | undefined {
  try {
    return createRequire(pathToFileURL(path)).resolve('graphql');
  } catch {
    return undefined;
  }
}
