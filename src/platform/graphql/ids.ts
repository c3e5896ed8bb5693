import { badInput } from './errors.ts';

export interface IdFormat<Key> {
  format(key: Key): string;
  /** Undefined for an id that is not of this type. */
  read(id: string): Key | undefined;
  /** Throws `BAD_USER_INPUT` for an id that is not of this type. */
  parse(id: string, field: string): Key;
}

export function serialIds(noun: string, prefix: string): IdFormat<number> {
  // Fifteen digits fit both a bigint column and a JavaScript number.
  const pattern = new RegExp(`^${prefix}(0|[1-9]\\d{0,14})$`);
  return idFormat(noun, `${prefix}10`, {
    format: (key) => `${prefix}${key}`,
    read: (id) => (pattern.test(id) ? Number(id.slice(prefix.length)) : undefined),
  });
}

export function idFormat<Key>(
  noun: string,
  example: string,
  codec: Omit<IdFormat<Key>, 'parse'>,
): IdFormat<Key> {
  return {
    ...codec,
    parse(id, field) {
      const key = codec.read(id);
      if (key === undefined) throw badInput(field, `must be the id of a ${noun}, such as ${example}`);
      return key;
    },
  };
}
