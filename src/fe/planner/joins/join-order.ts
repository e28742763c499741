/** Finds the cheapest order of hash joins, by trying every way to split every set of members. */
import type { JoinMethod, Relation, Scalar } from '../../sql/relation.ts';
import { outputColumns } from '../../sql/tree.ts';
import { operator } from '../../sql/typing/build.ts';
import { BOOLEAN } from '../../sql/typing/kinds.ts';
import { filterBy, outputIds, projectColumns, type RelationOf } from '../relations.ts';
import { combine, isOperator } from '../scalars.ts';
import { type Origin, type Origins, originOfValue, rowsOf, shareOf, spanOf } from './estimate.ts';
import type { JoinGraph, Member, MemberSet } from './join-graph.ts';
import { joinKeys } from './join-keys.ts';

/** For each row, relative to one that only probes. */
const BUILD_COST = 10;
const MATCH_COST = 3;
/** With no key every pair is tried. Past this many build rows, DuckDB's range joins do better. */
const MAX_KEYLESS_BUILD_ROWS = 64;
/** The kernels hold the padded side of an outer join in memory, which DuckDB avoids when it is much the larger. */
const MAX_OUTER_BUILD_RATIO = 16;
const SMALL_BUILD_ROWS = 1_000_000;

interface Candidate {
  rows: number;
  cost: number;
  relation(): Relation;
}

/** An equality that can serve as a key between any two of its sides. */
interface Edge {
  sides: { value: Scalar; members: MemberSet }[];
  /** How many values the sides are drawn from. */
  domain: number;
}

/** Takes the side with fewer values to be a key that the others refer to. */
function domainOf(origins: (Origin | undefined)[], fallback: number): number {
  const values = (origin: Origin): number => Math.min(spanOf(origin), origin.tableRows);
  const known = origins.filter((origin) => origin !== undefined).sort((left, right) => values(left) - values(right));
  const [key] = known;
  if (!key) return fallback;
  const widest = Math.max(...known.map(spanOf));
  return values(key) * (Number.isFinite(widest) ? widest / spanOf(key) : 1);
}

export class JoinOrder {
  readonly #graph: JoinGraph;
  readonly #origins: Origins;
  readonly #edges: Edge[];
  readonly #conditions: { scalar: Scalar; members: MemberSet; edge?: Edge; share: number }[];

  constructor(graph: JoinGraph, origins: Origins) {
    this.#graph = graph;
    this.#origins = origins;
    this.#edges = graph.equalColumns.map((columns) => this.#edge(columns));
    this.#conditions = graph.conditions.map((scalar) => ({
      scalar,
      members: graph.membersRead([scalar]) || 1,
      edge: isOperator(scalar, 'EQUAL') ? this.#edge(scalar.args) : undefined,
      share: shareOf([scalar], origins),
    }));
  }

  /** Undefined when no order suits the kernels. */
  best(): Relation | undefined {
    const { members } = this.#graph;
    const best = new Array<Candidate | undefined>(1 << members.length);
    for (let set = 1; set < best.length; set++) {
      const only = this.#onlyMember(set);
      if (only?.type === 'inner') best[set] = this.#alone(only, set);
      for (let build = (set - 1) & set; build > 0; build = (build - 1) & set) {
        const probed = best[set ^ build];
        if (!probed) continue;
        const member = this.#onlyMember(build);
        const built = best[build];
        let joined: Candidate | undefined;
        if (built) joined = this.#inner(probed, set ^ build, built, build);
        else if (member) joined = this.#dependent(probed, set ^ build, member, build);
        if (joined && joined.cost < (best[set]?.cost ?? Infinity)) best[set] = joined;
      }
    }
    return best.at(-1)?.relation();
  }

  #onlyMember(set: MemberSet): Member | undefined {
    return (set & (set - 1)) === 0 ? this.#graph.members[31 - Math.clz32(set)] : undefined;
  }

  #edge(values: Scalar[]): Edge {
    const sides = values.map((value) => ({ value, members: this.#graph.membersRead([value]) }));
    const read = this.#graph.members.filter((_, at) => sides.some((side) => side.members & (1 << at)));
    const origins = values.map((value) => originOfValue(value, this.#origins));
    return { sides, domain: domainOf(origins, Math.min(...read.map((member) => rowsOf(member.relation)))) };
  }

  /** Several keys seldom vary apart from each other: together they have no more values than a table has rows. */
  #combinedDomain(edges: Edge[], keys: Scalar[]): number {
    const product = edges.reduce((total, edge) => total * edge.domain, 1);
    const tableRows = keys.map((key) => originOfValue(key, this.#origins)?.tableRows ?? Infinity);
    const pairRows = edges.map((_, at) => Math.min(...tableRows.slice(2 * at, 2 * at + 2)));
    return Math.max(1, Math.min(product, Math.max(...pairRows, ...edges.map((edge) => edge.domain))));
  }

  /** The conditions that can first be tested when these two sets meet. */
  #conditionsBetween(left: MemberSet, right: MemberSet): { scalar: Scalar; edge?: Edge; share: number }[] {
    const isWithin = (members: MemberSet, set: MemberSet): boolean => (members & ~set) === 0;
    const isOuter = this.#onlyMember(right)?.type === 'left';
    return this.#conditions.filter(
      ({ members }) =>
        isWithin(members, left | right) && !isWithin(members, left) && (isOuter || !isWithin(members, right)),
    );
  }

  #alone({ relation }: Member, set: MemberSet): Candidate {
    const own = this.#conditions.filter(({ members }) => members === set);
    const filtered = filterBy(
      relation,
      own.map(({ scalar }) => scalar),
    );
    return { rows: rowsOf(filtered), cost: 0, relation: () => filtered };
  }

  #inner(probe: Candidate, probeSet: MemberSet, build: Candidate, buildSet: MemberSet): Candidate | undefined {
    const edges: Edge[] = [];
    const keys: Scalar[] = [];
    const connects = (edge: Edge | undefined): boolean => {
      const sideIn = (set: MemberSet): Scalar | undefined =>
        edge?.sides.find(({ members }) => members !== 0 && (members & ~set) === 0)?.value;
      const [probed, built] = [sideIn(probeSet), sideIn(buildSet)];
      if (!edge || !probed || !built) return false;
      edges.push(edge);
      keys.push(probed, built);
      return true;
    };
    for (const edge of this.#edges) connects(edge);
    const others = this.#conditionsBetween(probeSet, buildSet).filter(({ edge }) => !connects(edge));
    if (edges.length === 0 && build.rows > MAX_KEYLESS_BUILD_ROWS) return undefined;
    const matches = (probe.rows * build.rows) / this.#combinedDomain(edges, keys);
    const rows = Math.max(1, matches * others.reduce((share, other) => share * other.share, 1));
    const relation = (): Relation => {
      const equalities = edges.map((_, at) => operator('EQUAL', BOOLEAN, ...keys.slice(2 * at, 2 * at + 2)));
      const conditions = [...equalities, ...others.map(({ scalar }) => scalar)];
      return hashJoin('inner', probe.relation(), build.relation(), conditions, { build: 'right', rows });
    };
    const cost = probe.cost + build.cost + probe.rows + build.rows * BUILD_COST + matches * MATCH_COST;
    return { rows, cost, relation };
  }

  #dependent(kept: Candidate, keptSet: MemberSet, member: Member, set: MemberSet): Candidate | undefined {
    const { type, relation: other, conditions } = member;
    if ((this.#graph.membersRead(conditions) & ~(keptSet | set)) !== 0) return undefined;
    const otherIds = outputIds(other);
    const { pairs, rest } = joinKeys(conditions, { has: (id) => !otherIds.has(id) }, otherIds);
    const otherRows = rowsOf(other);
    if (pairs.length === 0 && otherRows > MAX_KEYLESS_BUILD_ROWS) return undefined;
    const domain = this.#combinedDomain(
      pairs.map((pair) => this.#edge(pair)),
      pairs.flat(),
    );
    const partners = (otherRows / domain) * shareOf(rest, this.#origins);
    const matched = 1 - Math.exp(-partners);
    const shares = { inner: 1, left: Math.max(1, partners), semi: matched, anti: Math.max(1 - matched, 0.2) };
    const after = this.#conditionsBetween(keptSet, set);
    const rows = Math.max(1, kept.rows * shares[type]);

    const holdsKept = type !== 'left' && kept.rows < otherRows;
    const [built, probed] = holdsKept ? [kept.rows, otherRows] : [otherRows, kept.rows];
    const relation = (): Relation =>
      filterBy(
        hashJoin(type, kept.relation(), other, conditions, { build: holdsKept ? 'left' : 'right', rows }),
        after.map(({ scalar }) => scalar),
      );
    if (built > Math.max(probed * MAX_OUTER_BUILD_RATIO, SMALL_BUILD_ROWS)) return undefined;
    const cost = kept.cost + probed + built * BUILD_COST + kept.rows * partners * MATCH_COST;
    return { rows: Math.max(1, rows * after.reduce((share, one) => share * one.share, 1)), cost, relation };
  }
}

/** The build side gets a projection, so that pruning leaves it only the columns that are worth holding. */
function hashJoin(
  type: Member['type'],
  left: Relation,
  right: Relation,
  conditions: Scalar[],
  method: JoinMethod,
): Relation {
  const join: RelationOf<'join'> = { kind: 'join', type, left, right, condition: combine('AND', conditions), method };
  return { ...join, [method.build]: projectColumns(join[method.build], outputColumns(join[method.build])) };
}
