import { FrontendService, type RecordsRequest } from '../../../generated/frontend.ts';
import type { Access } from '../access/access.ts';
import { askOtherFrontends } from '../cluster/frontends.ts';
import { type Sessions, statementsOf } from '../session/sessions.ts';
import type { Shared } from '../shared.ts';
import type { AuditLog } from './audit-log.ts';
import { linesOf } from './held-records.ts';
import { type ProfiledOperator, profileOf } from './profile.ts';
import { type AuditRecord, auditLine, SCAN_FIGURES } from './record.ts';

/** With `figures`. Which BEs worked follows from the row groups that were left after pruning. */
export const WITHHELD_FIELDS: readonly string[] = [...SCAN_FIGURES, 'backends'];

/** The console reads them every few seconds. */
const LISTED_RECORDS = 100;

export interface FoundProfile {
  operators: ProfiledOperator[];
  isRunning: boolean;
}

export const visibleProfile = ({ profile, withheld }: AuditRecord, access: Access): ProfiledOperator[] | undefined =>
  withheld && !access.isAdmin ? undefined : profile;

interface Uses extends Pick<Shared, 'directory' | 'catalog' | 'rpc' | 'frontendAddress'> {
  sessions: Pick<Sessions, 'all'>;
  audit: Pick<AuditLog, 'held'>;
}

/** What the FEs know of statements that may not be in the query history yet. It needs no BE. */
export class RecentRecords {
  readonly #uses: Uses;

  constructor(uses: Uses) {
    this.#uses = uses;
  }

  /** Newest first: the user's latest, and for an admin everyone's too. */
  async list(access: Access): Promise<AuditRecord[]> {
    const owners = access.ownersIn(this.#uses.directory.current);
    const latest = async (accountIds: number[]): Promise<AuditRecord[]> => {
      const records = (await this.#read({ accountIds })).flatMap(({ lines }) => lines.map((line) => JSON.parse(line)));
      return records.sort(byEnd).slice(0, LISTED_RECORDS);
    };
    const lists = await Promise.all(owners ? [latest(owners)] : [latest([access.account.id]), latest([])]);
    return [...new Map(lists.flat().map((record) => [record.query_id, record])).values()].sort(byEnd);
  }

  async profile(access: Access, queryId: string): Promise<FoundProfile | undefined> {
    const accountIds = access.ownersIn(this.#uses.directory.current) ?? [];
    const found = (await this.#read({ accountIds, queryId })).find(({ lines }) => lines.length > 0);
    const operators = found && visibleProfile(JSON.parse(found.lines[0] as string), access);
    return operators && { operators, isRunning: found.isRunning };
  }

  readLocal({ accountIds, queryId }: RecordsRequest): { lines: string[]; isRunning: boolean } {
    const owners = accountIds.length > 0 ? accountIds : undefined;
    if (queryId === undefined) return { lines: this.#latest(owners), isRunning: false };
    for (const session of this.#uses.sessions.all()) {
      const running = statementsOf(session).find((statement) => statement.queryId === queryId);
      if (running && (owners?.includes(session.account.id) ?? true))
        return { lines: [auditLine(session, running, undefined, profileOf(running))], isRunning: true };
    }
    // No text can hold this, since its quotes would be escaped there.
    const field = `,"query_id":${JSON.stringify(queryId)},`;
    const chunks = this.#uses.audit.held().all();
    const chunk = chunks.find(({ hasProfile, bytes }) => hasProfile && bytes.includes(field));
    return { lines: chunk ? linesOf(chunk, owners).filter((line) => line.includes(field)) : [], isRunning: false };
  }

  #latest(owners: number[] | undefined): string[] {
    const lines: string[] = [];
    for (const chunk of this.#uses.audit.held().all()) {
      if (lines.push(...linesOf(chunk, owners)) >= LISTED_RECORDS) break;
    }
    return lines.slice(0, LISTED_RECORDS);
  }

  async #read(request: RecordsRequest): Promise<{ lines: string[]; isRunning: boolean }[]> {
    const others = await askOtherFrontends(this.#uses, (peer, options) =>
      this.#uses.rpc.call(peer, FrontendService.readRecords, request, options),
    );
    return [this.readLocal(request), ...others];
  }
}

const endOf = ({ time, duration_ms }: AuditRecord): number => Date.parse(time) + duration_ms;

const byEnd = (left: AuditRecord, right: AuditRecord): number => endOf(right) - endOf(left);
