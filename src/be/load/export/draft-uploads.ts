import { rm } from 'node:fs/promises';
import type { DraftFile, ExportTarget, FileSink } from '../../../generated/export.ts';
import type { DraftStore } from '../../../storage/drafts.ts';
import type { TransferOptions } from '../../../storage/object-store.ts';
import type { ExportedFile } from '../native-load.ts';
import { discardAll } from './steps.ts';

/** Names sort as their rows do. */
const NUMBER_DIGITS = 5;

/** As Hive does, so that a value stays within its own part of the path. */
function escaped(text: string): string {
  const isSpecial = (character: string): boolean => character < ' ' || `"#%'*/:=?\\{}[]^\x7f`.includes(character);
  const code = (character: string): string => `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;
  return [...text].map((character) => (isSpecial(character) ? code(character) : character)).join('');
}

/** Names and uploads the files of one fragment's export. */
export class DraftUploads {
  readonly #sink: FileSink;
  readonly #store: DraftStore;
  readonly #uploaded: DraftFile[] = [];
  #count = 0;

  constructor(sink: FileSink, store: DraftStore) {
    this.#sink = sink;
    this.#store = store;
  }

  /** Call in the order of the files. */
  async upload(
    { source, sizeBytes, rowCount, folderValues }: ExportedFile,
    options: TransferOptions,
  ): Promise<DraftFile> {
    const { target, folderNames, share, extension } = this.#sink;
    const { prefix, id } = target as ExportTarget;
    const folders = folderNames.map((name, index) => {
      const value = folderValues[index]?.text;
      return `${escaped(name)}=${value ? escaped(value.toString()) : '__HIVE_DEFAULT_PARTITION__'}/`;
    });
    const number = `${this.#count++}`.padStart(NUMBER_DIGITS, '0');
    const key = `${prefix}${folders.join('')}${id}_${share}_${number}${extension}`;
    const draft = { ...(await this.#store.putDraft(key, source, options)), sizeBytes, rowCount };
    this.#uploaded.push(draft);
    if (typeof source === 'string') await rm(source);
    return draft;
  }

  /** For a fragment that has failed, perhaps because its FE has gone. */
  discard(options: TransferOptions): Promise<void> {
    return discardAll(this.#store, this.#uploaded, options);
  }
}
