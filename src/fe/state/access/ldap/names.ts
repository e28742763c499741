/** The names of a directory's users and groups, in the forms in which they are compared. */

const RDN = /(?:\\.|[^,\\])+/gs;
const ATTRIBUTE_AND_VALUE = /^ *([\w.-]+) *= *((?:\\.|[^\\])*?) *$/s;

function decoded(value: string): string {
  return value.replace(/((?:\\[\da-f]{2})+)|\\(.)/gis, (_, hex: string | undefined, plain: string) =>
    hex ? Buffer.from(hex.replaceAll('\\', ''), 'hex').toString() : plain,
  );
}

/** One spelling for each DN. Undefined if it is not one. */
export function canonicalDn(dn: string): string | undefined {
  const parts = dn.match(RDN) ?? [];
  const rdns = parts.flatMap((part) => {
    const [, attribute, value] = ATTRIBUTE_AND_VALUE.exec(part) ?? [];
    return value ? [`${attribute}=${decoded(value).replace(/[\\,]|^ | $/g, '\\$&')}`.toLowerCase()] : [];
  });
  return parts.join() === dn && rdns.length > 0 && rdns.length === parts.length ? rdns.join() : undefined;
}

/** A group as a statement names it, by its cn or by its DN. */
export function groupKey(name: string): string | undefined {
  return name.includes('=') ? canonicalDn(name) : name.toLowerCase();
}

/**
 * The keys under which a group may have roles. Its cn is one only directly beneath the base, where no two groups share it.
 * Otherwise whoever can make a group in some corner of the directory could name it after another.
 */
export function keysOfGroup(dn: string, baseDn: string): string[] {
  const key = canonicalDn(dn);
  if (!key) return [];
  const [first = '', ...rest] = key.match(RDN) ?? [];
  const cn = /^cn=([^=]+)$/s.exec(first)?.[1];
  return cn && rest.join() === canonicalDn(baseDn) ? [decoded(cn), key] : [key];
}

/** The attributes that a filter compares with the user's name. */
export function loginAttributes(userFilter: string): string[] {
  return [...userFilter.matchAll(/\(([\w-]+)=\{login\}\)/g)].map(([, attribute]) => attribute as string);
}

/** Undefined for a name that may be looked up. */
export function faultOfName(name: string): string | undefined {
  if (/[*()\\,=+<>#;"\p{C}]/u.test(name))
    return 'a name in the LDAP directory cannot have any of * ( ) \\ , = + < > # ; "';
  return /^$|^%$|^\s|\s$/.test(name) ? 'the name is empty, or starts or ends with a space' : undefined;
}

/** Equal for the names that a directory takes for the same. */
export function foldedName(name: string): string {
  return name.normalize('NFKC').toLowerCase().replace(/\s+/g, ' ').trim();
}
