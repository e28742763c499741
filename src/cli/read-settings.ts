import { readFileSync } from 'node:fs';
import { type Command, Option } from 'commander';
import { z } from 'zod';
import { messageOf } from '../common/errors.ts';
import { type CommandName, keyOf, type Setting, type SettingsOf, settingsOf, variableOf } from './schema.ts';

type Flags = Record<string, string | boolean | undefined>;

const CONFIG = z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.array(z.string())]));

export function addFlags(program: Command, command: CommandName): Command {
  const secrets: string[] = [];
  for (const [name, setting] of settingsOf(command)) {
    const { kind, help } = setting;
    const note = setting.default === undefined ? 'required' : `default: ${setting.default}`;
    const described = setting.optional ? help : `${help} (${note})`;
    if (setting.noFlag) secrets.push(`  ${variableOf(name)}  ${described}`);
    else if (kind.placeholder) program.option(`--${keyOf(name)} <${kind.placeholder}>`, described);
    else {
      program.option(`--${keyOf(name)} [true|false]`, described);
      program.addOption(new Option(`--no-${keyOf(name)}`, 'The opposite.').hideHelp(setting.default !== 'true'));
    }
  }
  return program
    .option('--config <FILE>', 'A JSON file whose keys are these flags without their dashes.')
    .addHelpText('after', `\nEach flag is also a variable, such as ${variableOf('dataDir')}.`)
    .addHelpText('after', secrets.length > 0 ? `These have no flag:\n${secrets.join('\n')}` : '');
}

function readText(file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch (error) {
    throw new Error(`--config: expected a file that this user can read (${messageOf(error)})`);
  }
}

function readConfig(file: string, command: CommandName): Map<string, string> {
  const text = readText(file);
  let config: z.infer<typeof CONFIG>;
  try {
    config = CONFIG.parse(JSON.parse(text));
  } catch {
    // The parser's own message quotes the file, which may hold secrets.
    throw new Error(`${file}: expected one JSON object of settings, such as {"http-port": 8030}`);
  }
  // `catalog` is given the FE's own file.
  const keys = settingsOf(command === 'catalog' ? 'fe' : command).map(([name]) => keyOf(name));
  const entries = Object.entries(config).map(([written, value]) => {
    const key = keyOf(written).replaceAll('_', '-');
    if (!keys.includes(key))
      throw new Error(`${file}: '${written}' is not a setting; expected one of ${keys.join(', ')}`);
    return [key, String(value)] as const;
  });
  return new Map(entries);
}

function readValue(name: string, setting: Setting, sources: [source: string, given: unknown][]): unknown {
  const [source, given] = sources.find(([, value]) => value !== undefined) ?? [];
  if (source === undefined) {
    if (setting.optional) return undefined;
    const how = setting.noFlag ? variableOf(name) : `--${keyOf(name)} (or ${variableOf(name)})`;
    throw new Error(`${how} is required. ${setting.help}`);
  }
  const parsed = setting.kind.schema.safeParse(String(given));
  if (parsed.success) return parsed.data;
  throw new Error(`${source}: expected ${setting.kind.expected}${setting.secret ? '' : `, got '${given}'`}`);
}

/** A flag wins over a variable, which wins over the config file. An empty variable counts as unset. */
export function readSettings<Name extends CommandName>(
  command: Name,
  flags: Flags,
  env: NodeJS.ProcessEnv,
): SettingsOf<Name> {
  const file = (flags.config as string | undefined) ?? env[variableOf('config')];
  const config = file ? readConfig(file, command) : undefined;
  const values = settingsOf(command).map(([name, setting]) => {
    const value = readValue(name, setting, [
      [`--${keyOf(name)}`, flags[name]],
      [variableOf(name), env[variableOf(name)] || undefined],
      [`${file}: '${keyOf(name)}'`, config?.get(keyOf(name))],
      ['the default', setting.default],
    ]);
    return [name, value];
  });
  return Object.fromEntries(values);
}
