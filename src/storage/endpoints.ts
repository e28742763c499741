/** Scheme, host and port. With no scheme it is HTTPS. Undefined if the text holds anything more. */
export function originOf(endpoint: string): string | undefined {
  const text = endpoint.includes('://') ? endpoint : `https://${endpoint}`;
  return /^https?:\/\/[\w.:[\]-]+\/?$/i.test(text) && URL.canParse(text) ? new URL(text).origin : undefined;
}

/** An entry such as http://*.example.com:9864 stands for every host of that domain. */
export function isListed(origin: string, list: readonly string[]): boolean {
  return list.some((entry) => {
    const [scheme = '', domain] = entry.split('*');
    return domain === undefined ? origin === entry : origin.startsWith(scheme) && origin.endsWith(domain);
  });
}

/** The ports that Hadoop 3 gives a NameNode's web server. */
const NAME_NODE_PORTS = { http: 9870, https: 9871 };

/** The origin of a NameNode's web server at `host[:port]`. */
export function nameNodeOrigin(scheme: 'http' | 'https', address: string): string | undefined {
  return originOf(`${scheme}://${address}${/:\d+$/.test(address) ? '' : `:${NAME_NODE_PORTS[scheme]}`}`);
}
