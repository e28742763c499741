import { type CommandName, keyOf, SETTINGS, type Setting, settingsOf, variableOf } from '../../src/cli/schema.ts';

const INTRODUCTION = `# Settings

This page is generated from \`src/cli/schema.ts\`.

Each setting can be given in three ways. The first that is present wins.

| Way | Example |
|---|---|
| A flag | \`--cache-size 50GB\` |
| A variable | \`BULKHEAD_CACHE_SIZE=50GB\` |
| A key in the JSON file that \`--config\` or \`BULKHEAD_CONFIG\` names | \`{"cache-size": "50GB"}\` |

Secrets have no flag, because other users of a host can read its command lines. Sizes count in powers of 1024. Port 0
takes any free port. A switch is turned off by \`--no-NAME\` or \`--NAME false\`.

S3's endpoint, region and keys come from the standard \`AWS_*\` variables and files. \`SHOW VARIABLES\` lists what a SQL
session can set.
`;

function row(name: string, setting: Setting): string {
  const spelling = setting.noFlag ? variableOf(name) : `--${keyOf(name)}`;
  const fallback = setting.default === undefined ? (setting.optional ? '' : 'required') : `\`${setting.default}\``;
  return `| \`${spelling}\` | ${fallback} | ${setting.help} | ${setting.kind.expected} |`;
}

export function settingsPage(): string {
  const sections = (Object.keys(SETTINGS) as CommandName[]).map((command) => {
    const rows = settingsOf(command).map(([name, setting]) => row(name, setting));
    return `## bulkhead ${command}\n\n| Setting | Default | Meaning | Value |\n|---|---|---|---|\n${rows.join('\n')}\n`;
  });
  return [INTRODUCTION, ...sections].join('\n');
}
