/** CREATE and DROP of row policies and masks. */
import { BulkheadError, invalid } from '../../../common/errors.ts';
import { MAX_POLICY_LENGTH } from '../../../common/limits.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { addPolicy, dropPolicies, POLICY_NOUNS } from '../../catalog/policies.ts';
import type { Policy, PolicyRule, Table } from '../../catalog/table.ts';
import { quotingCallIn } from '../../planner/rewrites/infallible.ts';
import { everyPart, isVolatile } from '../../planner/scalars.ts';
import type { TableName } from '../../sql/ast.ts';
import { bindText, familyOf } from '../../sql/binder/formula.ts';
import type { Formula, MaskName } from '../../sql/guard.ts';
import { MASKS } from '../../sql/masks.ts';
import { checkName } from '../../sql/names.ts';
import type { Scalar } from '../../sql/relation.ts';
import { boundType } from '../../sql/typing/column-type.ts';
import { asBoolean } from '../../sql/typing/conditional.ts';
import { grantsOf, quoteAccount, ROLE_HOST } from '../../state/access/directory.ts';
import {
  describePrincipal,
  findPrincipal,
  type PrincipalName,
  requirePrincipal,
} from '../../state/access/principals.ts';
import { requireColumn } from '../../write/assignment.ts';
import { changesSchema, databaseOf, type StatementContext, type StatementFamily } from '../context.ts';
import { OK, type StatementResult } from '../result.ts';
import { accountsNamed, grantsOfRoles } from './accounts.ts';
import { tablesWithPolicies } from './authority.ts';
import { mayManage, type ShowPolicies, showPolicies } from './show-policies.ts';

interface Create {
  name: string;
  ifNotExists: boolean;
  table: TableName;
  grantee: PrincipalName;
}

interface Drop {
  kind: 'drop policy';
  of: Policy['kind'];
  name: string;
  ifExists: boolean;
  table: TableName | null;
  grantee: PrincipalName | null;
}

type PolicyStatement =
  | (Create & { kind: 'create row policy'; isPermissive: boolean; sql: string })
  | (Create & { kind: 'create mask policy'; column: string; mask: { sql: string } | { named: string }; level: number })
  | Drop
  | ShowPolicies;

const MAX_LEVEL = 2 ** 31 - 1;

function managedTable({ database: named, name }: TableName, context: StatementContext): Table {
  const database = databaseOf(context, named);
  for (const privilege of ['GRANT', 'SELECT'] as const) context.access.require(privilege, database, name);
  const table = context.services.databases.tableOrView(database, name);
  context.access.requireUnbound(table, 'managing policies');
  return table;
}

function defineFormula(sql: string, table: Table, context: StatementContext, as = (value: Scalar) => value): Formula {
  if (sql.length > MAX_POLICY_LENGTH) {
    throw new BulkheadError('LIMIT_EXCEEDED', `A policy's expression has at most ${MAX_POLICY_LENGTH} characters`);
  }
  const formula: Formula = { sql, timeZone: context.variables.get('time_zone'), inputs: [] };
  const columns = table.columns.map((column) => {
    const { name, fieldId } = column;
    const use = (): Scalar => {
      const type = boundType(column);
      formula.inputs.push({ name, fieldId, family: familyOf(type) });
      return { kind: 'column', id: fieldId, type };
    };
    return { name, use };
  });
  const subject = { account: quoteAccount(context.access.account), clock: { nowMs: context.startedAtMs } };
  const value = as(bindText(formula, columns, subject));
  if (!everyPart(value, (part) => !isVolatile(part))) throw invalid('A policy cannot depend on chance');
  const quoting = quotingCallIn(value);
  if (quoting) throw invalid(`A policy cannot give a column to ${quoting.toUpperCase()}, whose errors could quote it`);
  return formula;
}

function maskNamed(word: string, { name, type, declaredType }: Table['columns'][number]): MaskName {
  const kind = word.toUpperCase() as MaskName;
  if (!Object.hasOwn(MASKS, kind)) {
    throw invalid(`Unknown mask '${word}'; expected an expression in parentheses, or ${Object.keys(MASKS).join(', ')}`);
  }
  if (MASKS[kind].sqlFor(type) === undefined)
    throw invalid(`${kind} does not suit '${name}', which is ${declaredType}`);
  return kind;
}

async function create(statement: Create, table: Table, rule: PolicyRule, context: StatementContext) {
  const { name, grantee, ifNotExists } = statement;
  checkName('policy', name);
  const grants =
    grantee.host === ROLE_HOST
      ? grantsOfRoles(context, [grantee.name])
      : accountsNamed(context, grantee.name, grantee.host).flatMap(grantsOf);
  if (grants.some(({ privilege }) => privilege === 'ADMIN')) {
    throw invalid(`${describePrincipal(grantee)} has ADMIN_PRIV, and no policy binds an admin`);
  }
  await context.services.databases.changePolicies(table, async (tx) => {
    const isAdded = await addPolicy(tx, table.id, { ...rule, name, principalId: await requirePrincipal(tx, grantee) });
    if (isAdded || ifNotExists) return;
    const policy = `${POLICY_NOUNS[rule.kind]} '${name}' on '${table.database}.${table.name}'`;
    throw invalid(`${policy} already exists for ${describePrincipal(grantee).replace(/^./, (c) => c.toLowerCase())}`);
  });
  return OK;
}

/** Doris's masks are dropped by their name alone. */
function tableWith({ of, name }: Drop, context: StatementContext): Table | undefined {
  const [table, another] = tablesWithPolicies(context).filter(
    (one) => mayManage(one, context) && one.policies?.some((policy) => policy.kind === of && policy.name === name),
  );
  if (another) throw invalid(`Several tables have a policy '${name}'; say which, with ON and its name`);
  return table;
}

async function drop(statement: Drop, context: StatementContext): Promise<StatementResult> {
  const { of, name, ifExists, grantee } = statement;
  const table = statement.table ? managedTable(statement.table, context) : tableWith(statement, context);
  const dropFrom =
    ({ id }: Table) =>
    async (tx: CatalogTransaction) => {
      const principalId = grantee && (await findPrincipal(tx, grantee));
      const isChosen = (policy: Policy): boolean =>
        policy.kind === of && policy.name === name && (!grantee || policy.principalId === principalId);
      return dropPolicies(tx, id, isChosen);
    };
  const isDropped = table && (await context.services.databases.changePolicies(table, dropFrom(table)));
  if (isDropped || ifExists) return OK;
  throw invalid(
    `${POLICY_NOUNS[of]} '${name}' does not exist; SHOW ${POLICY_NOUNS[of].toUpperCase()} lists those that do`,
  );
}

export const policyStatements: StatementFamily<PolicyStatement> = {
  'create row policy': changesSchema((statement, context) => {
    const table = managedTable(statement.table, context);
    const formula = defineFormula(statement.sql, table, context, asBoolean);
    return create(statement, table, { kind: 'row', isPermissive: statement.isPermissive, formula }, context);
  }),

  'create mask policy': changesSchema((statement, context) => {
    const { mask: written, level } = statement;
    const table = managedTable(statement.table, context);
    const column = requireColumn(table, statement.column);
    if (level > MAX_LEVEL) throw invalid(`A mask's LEVEL is at most ${MAX_LEVEL}`);
    const mask = 'sql' in written ? defineFormula(written.sql, table, context) : maskNamed(written.named, column);
    return create(statement, table, { kind: 'mask', fieldId: column.fieldId, level, mask }, context);
  }),

  'drop policy': changesSchema(drop),
  'show policies': showPolicies,
};
