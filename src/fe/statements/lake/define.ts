/** Checks what CREATE CATALOG and ALTER CATALOG say, and turns it into what is stored. */
import { BulkheadError, invalid } from '../../../common/errors.ts';
import { MAX_CATALOG_DEFINITION_LENGTH } from '../../../common/limits.ts';
import type { OutsideCatalog } from '../../catalog/outside-catalogs.ts';
import {
  Connection,
  isSecret,
  mapSecrets,
  type Properties,
  REFRESH_INTERVAL,
  storedProperties,
} from '../../query/lake/connection.ts';
import { isOwnCatalog } from '../../sql/catalog-names.ts';
import { checkName, propertyMap } from '../../sql/names.ts';
import type { StatementContext } from '../context.ts';

export const MASK = '******';

type Stored = Pick<OutsideCatalog, 'properties' | 'is_trusted'>;

export function checkCatalogName(name: string): void {
  checkName('catalog', name);
  if (isOwnCatalog(name.toLowerCase())) throw invalid(`'${name}' is the name of the cluster's own catalog`);
  if (name.includes('.')) throw invalid(`Incorrect catalog name '${name}': it has a dot`);
}

export function checkLength(text: string): string {
  if (text.length <= MAX_CATALOG_DEFINITION_LENGTH) return text;
  throw new BulkheadError(
    'LIMIT_EXCEEDED',
    `A catalog's comment and its properties each have at most ${MAX_CATALOG_DEFINITION_LENGTH} characters`,
  );
}

/** An empty value stands for none. */
export async function defineCatalog(
  name: string,
  written: Properties,
  isTrusted: boolean,
  { services, globals }: StatementContext,
): Promise<Stored> {
  checkLength(written.join());
  const properties = [...propertyMap(written)].filter(([, value]) => value !== '');
  const [masked] = properties.find(([, value]) => value === MASK) ?? [];
  if (masked) throw invalid(`'${masked}' is as SHOW CREATE CATALOG hides it; give its real value`);
  const is_trusted = Number(isTrusted);
  new Connection({ id: 0, name, is_trusted }, properties).check(globals);
  return {
    properties: JSON.stringify(await mapSecrets(properties, (value) => services.secrets.seal(value))),
    is_trusted,
  };
}

export async function redefineCatalog(
  catalog: OutsideCatalog,
  written: Properties,
  context: StatementContext,
): Promise<Stored> {
  const { access, services } = context;
  const changes = propertyMap(written);
  const stored = storedProperties(catalog);
  const kept = stored.filter(([name]) => !changes.has(name));
  const isHarmless = ([name, value]: Properties[number]): boolean =>
    isSecret(name) || REFRESH_INTERVAL.some((each) => each === name) || new Map(stored).get(name) === value;
  const [moved] = [...changes].find((change) => !isHarmless(change)) ?? [];
  const secrets = kept.filter(([name]) => isSecret(name)).map(([name]) => `'${name}'`);
  if (moved && secrets.length > 0 && !access.isAdmin) {
    throw invalid(
      `A change of '${moved}' could send the catalog's secrets elsewhere, so give these again: ${secrets.join(', ')}`,
    );
  }
  const opened = new Map(await mapSecrets(kept, (value, name) => services.secrets.open(value, name)));
  const merged = new Map([...stored, ...opened, ...changes]);
  return defineCatalog(catalog.name, [...merged], catalog.is_trusted === 1 && access.isAdmin, context);
}
