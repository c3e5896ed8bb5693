import { isDeepStrictEqual } from 'node:util';
import { asRecord, isRecord } from '../../utils/is-record.ts';

interface Settings {
  readonly policy: object;
  readonly sections: unknown;
}

interface Change {
  readonly setting: string;
  readonly from?: unknown;
  readonly to?: unknown;
}

/** For the log. An application's sections are only named, since a URL in one may hold a password. */
export function changesBetween(before: Settings, after: Settings): Change[] {
  return [
    ...differences(before.policy, after.policy),
    ...differences(before.sections, after.sections).map(({ setting }) => ({ setting })),
  ];
}

/** Gives the named settings of `next` their running values. Returns those that differed. */
export function keepUntilRestart(running: Settings, next: Settings, names: readonly string[]): string[] {
  return names.flatMap((name) => {
    const path = name.split('.');
    const part = Object.hasOwn(running.policy, path[0] ?? '') ? 'policy' : 'sections';
    const parentIn = (settings: Settings) =>
      path.slice(0, -1).reduce((parent, key) => asRecord(parent[key]), asRecord(settings[part]));
    const key = path.at(-1) ?? '';
    const changes = differences(parentIn(running)[key], parentIn(next)[key], path);
    if (changes.length > 0) parentIn(next)[key] = parentIn(running)[key];
    return changes.map(({ setting }) => setting);
  });
}

function differences(from: unknown, to: unknown, path: readonly string[] = []): Change[] {
  if (isDeepStrictEqual(from, to)) return [];
  if (!isSection(from) || !isSection(to))
    return [{ setting: path.join('.'), from: from ?? null, to: to ?? null }];
  const keys = new Set([...Object.keys(from), ...Object.keys(to)]);
  return [...keys].flatMap((key) => differences(from[key], to[key], [...path, key]));
}

function isSection(value: unknown): value is Record<string, unknown> {
  return isRecord(value) && Object.getPrototypeOf(value) === Object.prototype;
}
