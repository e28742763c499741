/** The values that SET GLOBAL gave, from which every later session on any FE starts. */
import type { Catalog, CatalogTransaction, Mirror } from '../catalog/catalog.ts';
import { Variables, variableNamed } from './variables.ts';

const TOPIC = 'variables';

export function mirrorGlobalVariables(catalog: Catalog): Promise<Mirror<Variables>> {
  return catalog.mirror(TOPIC, async (tx) => {
    const rows = await tx.selectFrom('global_variables').selectAll().execute();
    return rows.reduce((variables, { name, value }) => variables.with(name, value), new Variables());
  });
}

type Values = readonly [name: string, value: string][];

/** The values have been checked already. */
export function storeGlobalVariables(catalog: Catalog, values: Values): Promise<void> {
  return catalog.write([TOPIC], (tx) => setGlobalVariables(tx, values));
}

export async function setGlobalVariables(tx: CatalogTransaction, values: Values): Promise<void> {
  for (const [name, value] of values) {
    await tx
      .insertInto('global_variables')
      .values({ name: variableNamed(name), value })
      .onConflict((conflict) => conflict.column('name').doUpdateSet({ value }))
      .execute();
  }
}
