import { getTableColumns, type SQL, sql } from 'drizzle-orm';
import type { PgTable } from 'drizzle-orm/pg-core';
import type { Database } from './database.ts';

/**
 * Inserts many rows with one JSON parameter. For thousands of rows, this is several times faster than Drizzle's
 * `values`, which builds a parameter for each cell. Every row must have the same keys as the first.
 *
 * `computed` fills more columns with SQL, which can read a row's JSON as `source`: `lower(source->>'name')`.
 */
export async function insertMany<Table extends PgTable>(
  db: Database,
  table: Table,
  rows: readonly Partial<Table['$inferInsert']>[],
  computed: Readonly<Record<string, SQL>> = {},
): Promise<void> {
  const [first] = rows;
  if (!first) return;
  const columns = Object.entries(getTableColumns(table)).filter(([key]) => key in first || key in computed);
  const list = (items: SQL[]) => sql.join(items, sql`, `);
  const names = columns.map(([, { name }]) => sql`${sql.identifier(name)}`);
  const values = columns.map(([key]) => computed[key] ?? sql`given.${sql.identifier(key)}`);
  const types = columns.map(([key, column]) => sql`${sql.identifier(key)} ${sql.raw(column.getSQLType())}`);
  await db.execute(sql`insert into ${table} (${list(names)}) select ${list(values)}
    from jsonb_array_elements(${JSON.stringify(rows)}::text::jsonb) source, jsonb_to_record(source) given (${list(types)})`);
}

/** A select of the rows in a JSON list, each of which has all of the table's columns. It takes one parameter. */
export function rowsFromJson(table: PgTable, json: string): SQL {
  const fields = Object.entries(getTableColumns(table)).map(
    ([key, column]) => `"${key}" ${column.getSQLType()}`,
  );
  return sql`select * from json_to_recordset(${json}::text::json) as given (${sql.raw(fields.join())})`;
}
