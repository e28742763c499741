import { BACKGROUND } from '../../../common/workload/fair-loop.ts';
import type { Party } from '../../../common/workload/fair-queue.ts';
import type { Mirror } from '../../catalog/catalog.ts';
import type { Session } from '../session/session.ts';
import type { Placer } from '../workload/choose.ts';
import type { Placement, WorkloadGroups } from '../workload/groups.ts';

interface Guess extends Pick<Session, 'variables' | 'computeGroup'> {
  groups: WorkloadGroups;
  party: Party;
}

/**
 * Whom the FE's own time is charged to. A statement is parsed before its group is known, so it starts on the account
 * of the group that its session is likely to use. One that can use none goes with the background work.
 */
export class Parties {
  readonly #guesses = new WeakMap<Session, Guess>();
  readonly #groups: Mirror<WorkloadGroups>;
  readonly #placer: Pick<Placer, 'guess'>;
  readonly #partyAt: (placement: Placement) => Party;

  constructor(groups: Mirror<WorkloadGroups>, placer: Pick<Placer, 'guess'>, partyAt: (placement: Placement) => Party) {
    this.#groups = groups;
    this.#placer = placer;
    this.#partyAt = partyAt;
  }

  of(session: Session): Party {
    return this.#guessFor(session).party;
  }

  /** Classifiers may place a statement elsewhere than was guessed, and the session's next is likely to follow it. */
  notePlaced(session: Session, party: Party): void {
    this.#guessFor(session).party = party;
  }

  #guessFor(session: Session): Guess {
    const { variables, computeGroup } = session;
    const groups = this.#groups.current;
    const known = this.#guesses.get(session);
    if (known?.variables === variables && known.computeGroup === computeGroup && known.groups === groups) return known;
    const placement = this.#placer.guess(session);
    const guess = { variables, computeGroup, groups, party: placement ? this.#partyAt(placement) : BACKGROUND };
    this.#guesses.set(session, guess);
    return guess;
  }
}
