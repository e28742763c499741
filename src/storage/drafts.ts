import { randomUUID } from 'node:crypto';
import { BulkheadError } from '../common/errors.ts';
import type { FileSource, ObjectStore, TransferOptions } from './object-store.ts';

/** A file that has been uploaded, and that no reader sees yet. Any process with the store's keys can finish it. */
export interface Draft {
  /** Where it will appear. Nothing else may be written there. */
  key: string;
  ticket: string;
}

export interface DraftStore {
  putDraft(key: string, source: FileSource, options: TransferOptions): Promise<Draft>;
  /** Makes it appear whole. Succeeds if it has been published already. */
  publishDraft(draft: Draft, options: TransferOptions): Promise<void>;
  /** Succeeds if it is gone, or has been published. */
  discardDraft(draft: Draft, options: TransferOptions): Promise<void>;
  /** Those that it can find beneath a folder, which is empty or ends with a slash, and that have `mark` in their keys. */
  findDrafts(folder: string, mark: string, options: TransferOptions): Promise<Draft[]>;
}

interface RenamingStore extends ObjectStore {
  rename(from: string, to: string, options: TransferOptions): Promise<void>;
}

const DRAFT_NAME = /(?<=^|\/)_([^/]+)\.[\w-]+\.draft$/;

/** In a file system, a draft is a file beside its place, with a name that Hadoop's readers and ours pass over. */
class RenamedDrafts implements DraftStore {
  readonly #store: RenamingStore;

  constructor(store: RenamingStore) {
    this.#store = store;
  }

  async putDraft(key: string, source: FileSource, options: TransferOptions): Promise<Draft> {
    const ticket = key.replace(/[^/]+$/, (name) => `_${name}.${randomUUID()}.draft`);
    await this.#store.putFile(ticket, source, options);
    return { key, ticket };
  }

  async publishDraft({ key, ticket }: Draft, options: TransferOptions): Promise<void> {
    await this.#store.rename(ticket, key, options).catch(async (error: unknown) => {
      if (!(await this.#store.stat(key, options))) throw error;
    });
  }

  discardDraft({ ticket }: Draft, options: TransferOptions): Promise<void> {
    return this.#store.delete(ticket, options);
  }

  async findDrafts(folder: string, mark: string, options: TransferOptions): Promise<Draft[]> {
    const drafts: Draft[] = [];
    // Drafts lie in no other folders than those of partitions.
    const enters = (path: string): boolean => /=[^/]*\/$/.test(path);
    for await (const { key: ticket } of this.#store.list(folder, { ...options, enters })) {
      if (ticket.includes(mark) && DRAFT_NAME.test(ticket))
        drafts.push({ key: ticket.replace(DRAFT_NAME, '$1'), ticket });
    }
    return drafts;
  }
}

export function draftsOf(store: ObjectStore | (ObjectStore & DraftStore) | RenamingStore): DraftStore {
  if ('putDraft' in store) return store;
  if ('rename' in store) return new RenamedDrafts(store);
  throw new BulkheadError('NOT_SUPPORTED', `Exporting to ${store.url} is not supported`);
}
