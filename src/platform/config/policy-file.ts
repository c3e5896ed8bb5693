import { dirname, resolve } from 'node:path';
import { parse } from 'yaml';
import { InputError, messageOf } from '../errors.ts';
import { readTextFile } from '../text-file.ts';
import { parseSettings } from './parse-settings.ts';
import { type Policy, policySchema } from './policy.ts';

/** The policy in a YAML or JSON file, over the defaults. With no file, the defaults. */
export async function loadPolicy(path: string | undefined): Promise<Policy> {
  if (!path) return policySchema.parse({});
  const policy = parseSettings(policySchema, parseYaml(await readTextFile(path), path), path);
  const manifests = policy.persisted.manifests.map((manifest) => resolve(dirname(path), manifest));
  return { ...policy, persisted: { manifests } };
}

function parseYaml(text: string, path: string): unknown {
  try {
    return parse(text, { merge: true });
  } catch (error) {
    throw new InputError(`${path} is not valid YAML or JSON: ${messageOf(error)}`);
  }
}
