import type { JSX } from 'preact';
import { MAX_INT32 } from '../../common/workload/model.ts';
import { useConsole } from '../context.ts';
import { plural } from '../format.ts';
import type { Row } from '../live.ts';
import { type Column, DataTable } from '../parts/data-table.tsx';
import { Section } from '../parts/section.tsx';
import { DialogButton } from '../parts/statement-dialog.tsx';
import { AccessDialog, AccessSummary } from './tenant-access.tsx';
import { DropDialog, LimitsDialog } from './tenant-limits.tsx';
import { BindDialog, UnbindDialog } from './tenant-users.tsx';

function describeCpu({ exclusive_cpu_cores, cpu_quota, max_cpu_percent }: Row): string {
  const share =
    exclusive_cpu_cores === '0' ? `weight ${cpu_quota}` : plural(Number(exclusive_cpu_cores), 'exclusive core');
  return max_cpu_percent === '100%' ? share : `${share}, cap ${max_cpu_percent}`;
}

function describeQueue({ max_concurrency, max_queue_size }: Row): string {
  if (Number(max_concurrency) === MAX_INT32) return 'no limit';
  return `${max_concurrency} at once, ${max_queue_size === '0' ? 'more are refused' : `${max_queue_size} may queue`}`;
}

const LIMIT_COLUMNS: Column<Row>[] = [
  ['Tenant', (row) => <b>{row.Name}</b>, undefined, (row) => row.Name],
  ['CPU', describeCpu],
  ['Memory', (row) => `${row.memory_quota} ${row.soft_memory_limit === 'true' ? 'soft' : 'hard'}`],
  ['Queries', describeQueue],
];

function Actions({ tenant }: { tenant: Row }): JSX.Element {
  const name = tenant.Name ?? '';
  const isAdmin = useConsole().identity?.isAdmin;
  return (
    <>
      <DialogButton text="Bind user" subject={`to ${name}`} dialog={<BindDialog tenant={name} />} />
      <DialogButton text="Access" subject={`of ${name}`} dialog={<AccessDialog tenant={name} />} />
      {isAdmin && <DialogButton text="Edit" subject={name} dialog={<LimitsDialog tenant={tenant} />} />}
      {isAdmin && <DialogButton text="Drop" subject={name} dialog={<DropDialog tenant={name} />} />}
    </>
  );
}

function Members({ tenant = '' }: { tenant?: string }): JSX.Element {
  const members = (useConsole().views.users?.rows ?? []).filter(({ Roles }) => Roles?.split(',').includes(tenant));
  if (members.length === 0) return <span class="muted">none</span>;
  return (
    <ul class="members">
      {members.map(({ UserIdentity: user = '' }) => (
        <li key={user}>
          {user} <DialogButton text="Unbind" subject={user} dialog={<UnbindDialog tenant={tenant} user={user} />} />
        </li>
      ))}
    </ul>
  );
}

export function TenantsPage(): JSX.Element {
  const { identity } = useConsole();
  const managing: Column<Row>[] = [
    ['Access', (row) => <AccessSummary tenant={row.Name} />, 'wide'],
    ['Users', (row) => <Members tenant={row.Name} />, 'wide', (row) => row.Users],
    ['Actions', (row) => <Actions tenant={row} />, 'actions'],
  ];
  const columns: Column<Row>[] = identity?.mayGrant
    ? [...LIMIT_COLUMNS, ...managing]
    : [...LIMIT_COLUMNS, ['Users', (row) => row.Users]];
  const empty = identity?.mayGrant
    ? 'There are no tenants yet. A tenant gives its users their own share of CPU and memory, and their own queue.'
    : 'You belong to no tenant. Seeing those of others needs GRANT_PRIV.';
  const create = identity?.isAdmin && <DialogButton text="New tenant" dialog={<LimitsDialog />} isPrimary />;
  return (
    <Section title="Tenants" view="tenants" empty={empty} action={create}>
      {(rows) => <DataTable columns={columns} items={rows} keyOf={(row) => row.Id} />}
    </Section>
  );
}
