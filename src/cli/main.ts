#!/usr/bin/env node
import { Command } from 'commander';
import { messageOf } from '../common/errors.ts';
import { VERSION } from '../common/version.ts';
import { explainFailedStart, unknownVariables } from './diagnose.ts';
import { addFlags, readSettings } from './read-settings.ts';
import type { CommandName, SettingsOf } from './schema.ts';
import { tuneV8 } from './tune-v8.ts';

const program = new Command('bulkhead').description('Analytic SQL over S3 that many tenants share').version(VERSION);

/** Each command's code is loaded only when it runs. */
function addService<Name extends CommandName>(
  name: Name,
  description: string,
  load: () => Promise<{ run(settings: SettingsOf<Name>): Promise<void> }>,
): void {
  addFlags(program.command(name).description(description), name).action(async (flags) => {
    const settings = readSettings(name, flags, process.env);
    await tuneV8();
    const service = await load();
    await service.run(settings).catch((error: unknown) => {
      throw explainFailedStart(error, settings);
    });
  });
}

addService('dev', 'Run a whole cluster on this machine, with sample data', () => import('./dev.ts'));
addService('fe', 'Run a coordinator, which MySQL clients connect to', () => import('./fe.ts'));
addService('be', 'Run a worker', () => import('./be.ts'));
program
  .command('doctor')
  .description('Say which CPU and memory limits this host has, and how they can be enforced')
  .action(async () => {
    const { text, healthy } = await (await import('../be/doctor.ts')).runDoctor();
    console.log(text);
    process.exitCode = healthy ? 0 : 1;
  });

const catalog = program.command('catalog').description('Back up, restore or check the catalog');

function addCatalogCommand(
  usage: string,
  description: string,
  run: (commands: typeof import('./catalog.ts'), settings: SettingsOf<'catalog'>, given: Command) => Promise<void>,
): Command {
  const command = addFlags(catalog.command(usage).description(description), 'catalog');
  return command.action(async () => {
    const settings = readSettings('catalog', command.opts(), process.env);
    await run(await import('./catalog.ts'), settings, command);
  });
}

addCatalogCommand(
  'backup <file>',
  'Write a snapshot of the catalog to a new file, while the cluster runs',
  ({ backup }, settings, given) => backup(settings, given.processedArgs[0], given.opts().hold),
).option('--hold <TIME>', "How long clean-up keeps the backup's files, such as 36h or 30d. 0 is no hold.", '7d');
addCatalogCommand(
  'restore <file>',
  'Fill a new folder or an empty database from a backup, then check it',
  ({ restore }, settings, given) => restore(settings, given.processedArgs[0]),
);
addCatalogCommand(
  'check',
  'Say whether the storage has every file that the catalog needs',
  ({ check }, settings, given) => check(settings, given.opts().deep === true),
).option('--deep', 'Also read each file, and compare it with its checksums.');
addCatalogCommand('holds', 'List the backups whose files are held back from clean-up', ({ holds }, settings) =>
  holds(settings),
);
addCatalogCommand(
  'drop-hold <id>',
  'Let clean-up delete the files that only this backup needs',
  ({ dropHold }, settings, given) => dropHold(settings, given.processedArgs[0]),
);

for (const variable of unknownVariables(process.env)) {
  process.stderr.write(`bulkhead: ${variable} is not a setting, and has no effect\n`);
}
try {
  await program.parseAsync();
} catch (error) {
  process.stderr.write(`bulkhead: ${messageOf(error)}\n`);
  process.exit(1);
}
