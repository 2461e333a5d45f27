// Writes the table of settings in docs/config.md from the schema: `npm run docs`.
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { format, resolveConfig } from 'prettier';
import { packageFile } from '../src/base/paths.js';
import { settings } from '../src/run/config.js';

export const PAGE = packageFile('docs/config.md');
const HEADING = '## Settings\n';

export async function configPage(): Promise<string> {
  const rows = [...settings()].map(([key, schema]) => {
    const value: unknown = schema.parse(undefined);
    return `| \`${key}\` | ${value === undefined ? '' : `\`${String(value)}\``} | ${schema.description} |`;
  });
  const [introduction] = readFileSync(PAGE, 'utf8').split(HEADING);
  const page = `${introduction}${HEADING}\n| Key | Default | Meaning |\n| - | - | - |\n${rows.join('\n')}\n`;
  return format(page, { ...(await resolveConfig(PAGE)), filepath: PAGE });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(PAGE, await configPage());
