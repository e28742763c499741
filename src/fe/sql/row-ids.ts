import { ROW_ID_FIELD_ID } from '../../common/row-ids.ts';
import { simpleType } from '../../common/types.ts';

export const ROW_ID = { name: '#row id', fieldId: ROW_ID_FIELD_ID, type: simpleType('BIGINT'), nullable: false };

interface NumberedFile {
  key: string;
  partitionId?: number;
  rowGroups: { length: number };
}

/** Numbers the row groups that one statement reads, file by file as its fragments name them. */
export class RowIds {
  readonly #firstGroups = new Map<string, number>();
  readonly #files: NumberedFile[] = [];

  /** The number of its first row group. */
  numberOf(file: NumberedFile): number {
    let first = this.#firstGroups.get(file.key);
    if (first === undefined) {
      first = this.#files.length;
      this.#firstGroups.set(file.key, first);
      for (let rowGroup = 0; rowGroup < file.rowGroups.length; rowGroup++) this.#files.push(file);
    }
    return first;
  }

  placeOf(group: number): { key: string; partitionId?: number; rowGroup: number } {
    const file = this.#files[group];
    if (!file) throw new Error(`No row group has the number ${group}`);
    return { key: file.key, partitionId: file.partitionId, rowGroup: group - this.numberOf(file) };
  }
}

/** The same source, with ROW_ID as its last column. */
export function withRowIds<Source extends { columns: readonly object[] }>(source: Source, rowIds: RowIds): Source {
  return { ...source, columns: [...source.columns, ROW_ID], rowIds };
}
