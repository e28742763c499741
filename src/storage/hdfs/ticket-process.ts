// Prints the header that logs a principal in to a host. The Kerberos library reads its keytab and its tickets from the
// environment, so only a process of its own keeps one identity apart from another.
import { messageOf } from '../../common/errors.ts';
import { negotiateHeader, useKeytab } from '../../common/kerberos.ts';

const [keytab = '', folder = '', host = '', principal = ''] = process.argv.slice(2);
try {
  useKeytab(keytab, folder);
  process.stdout.write(await negotiateHeader(host, principal));
} catch (error) {
  process.stdout.write(messageOf(error));
  process.exitCode = 1;
}
