/**
 * A table's files in nested groups. One version shares its unchanged groups with the next, and with them whatever is
 * memoised on a group, so that a commit or a selective query costs far less than the table's size.
 */
import { slices } from '../../common/lists.ts';
import type { DataFile } from './table-source.ts';

export interface FileGroup {
  members: readonly (DataFile | FileGroup)[];
}

const FAN_OUT = 16;

/** The last group made, by its first member. */
const groups = new WeakMap<object, FileGroup>();
const trees = new WeakMap<readonly DataFile[], FileGroup>();

function sharedGroup(members: FileGroup['members']): FileGroup {
  const first = members[0] as object;
  const known = groups.get(first);
  if (known?.members.length === members.length && known.members.every((member, at) => member === members[at]))
    return known;
  const group = { members };
  groups.set(first, group);
  return group;
}

export function grouped(members: FileGroup['members']): FileGroup {
  return members.length <= FAN_OUT ? { members } : grouped(Array.from(slices(members, FAN_OUT), sharedGroup));
}

export function treeOf(files: readonly DataFile[]): FileGroup {
  let tree = trees.get(files);
  if (!tree) {
    tree = grouped(files);
    trees.set(files, tree);
  }
  return tree;
}

function listInto(files: DataFile[], { members }: FileGroup): void {
  for (const member of members) {
    if ('members' in member) listInto(files, member);
    else files.push(member);
  }
}

/** The inverse of `treeOf`. The list is filled only when it is first read, which planning and committing never do. */
export function filesOf(tree: FileGroup): readonly DataFile[] {
  const list: DataFile[] = [];
  let isFilled = false;
  const filled = (): DataFile[] => {
    if (!isFilled) listInto(list, tree);
    isFilled = true;
    return list;
  };
  const files = new Proxy(list, {
    get(_, key) {
      const value = Reflect.get(filled(), key);
      // Methods then run at the speed of a plain array.
      return typeof value === 'function' && key !== 'constructor' ? value.bind(list) : value;
    },
    has: (_, key) => key in filled(),
    ownKeys: () => Reflect.ownKeys(filled()),
    getOwnPropertyDescriptor: (_, key) => Reflect.getOwnPropertyDescriptor(filled(), key),
  });
  trees.set(files, tree);
  return files;
}
