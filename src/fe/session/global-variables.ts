/** The values that SET GLOBAL gave, from which every later session on any FE starts. */
import type { Catalog, Mirror } from '../catalog/catalog.ts';
import { Variables, variableNamed } from './variables.ts';

const TOPIC = 'variables';

export function mirrorGlobalVariables(catalog: Catalog): Promise<Mirror<Variables>> {
  return catalog.mirror(TOPIC, async (tx) => {
    const rows = await tx.selectFrom('global_variables').selectAll().execute();
    return rows.reduce((variables, { name, value }) => variables.with(name, value), new Variables());
  });
}

/** The values have been checked already. */
export function storeGlobalVariables(catalog: Catalog, values: readonly [string, string][]): Promise<void> {
  return catalog.write([TOPIC], async (tx) => {
    for (const [name, value] of values) {
      await tx
        .insertInto('global_variables')
        .values({ name: variableNamed(name), value })
        .onConflict((conflict) => conflict.column('name').doUpdateSet({ value }))
        .execute();
    }
  });
}
