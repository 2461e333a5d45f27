// Writes the table of settings in docs/config.md from the schema: `npm run docs`.
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { format, resolveConfig } from 'prettier';
import { packageFile } from '../src/base/paths.js';
import { settings } from '../src/run/config.js';

export const PAGE = packageFile('docs/config.md');
const HEADING = '## Settings\n';

/** How a description names the option that sets its key. */
const SET_BY = / (`--[\w-]+`) sets it\.$/;

/** These differ only in the role that they name, so one row stands for them. */
const COLUMNS = 'data.columns.';

export async function configPage(): Promise<string> {
  const all = [...settings()];
  const roles = all.flatMap(([key]) => (key.startsWith(COLUMNS) ? key.slice(COLUMNS.length) : []));
  const rows = all.map(([key, schema]) => {
    if (key.startsWith(COLUMNS)) {
      const meaning = `The column for a role (${roles.map((role) => `\`${role}\``).join(', ')}), if its name is not a usual one.`;
      return `| \`${COLUMNS}ROLE\` | | ${meaning} |`;
    }
    const value: unknown = schema.parse(undefined);
    const option = SET_BY.exec(schema.description!)?.[1];
    const names = `\`${key}\`${option ? ` (${option})` : ''}`;
    return `| ${names} | ${value === undefined ? '' : `\`${String(value)}\``} | ${schema.description!.replace(SET_BY, '')} |`;
  });
  const [introduction] = readFileSync(PAGE, 'utf8').split(HEADING);
  const table = ['| Key (option) | Default | Meaning |', '| - | - | - |', ...new Set(rows)].join('\n');
  const page = `${introduction}${HEADING}\n${table}\n`;
  return format(page, { ...(await resolveConfig(PAGE)), filepath: PAGE });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(PAGE, await configPage());
