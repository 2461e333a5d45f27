import { type Command, InvalidArgumentError, Option } from 'commander';
import type { ReadOptions } from '../../studies/input/columns.js';
import { DATE_ORDERS } from '../../studies/input/dates.js';
import type { OutOptions } from '../../studies/output.js';

export interface StudyFlags extends OutOptions, Omit<ReadOptions, 'columns' | 'onEvent'> {
  column?: Record<string, string>;
  json?: boolean;
}

export function anyNumber(value: string): number {
  if (value.trim() === '' || !Number.isFinite(Number(value)))
    throw new InvalidArgumentError('Give a number, such as 0.25.');
  return Number(value);
}

/** For a repeatable flag of the form NAME=VALUE. */
export function pairs(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^\s*([^=]+?)\s*=\s*(.+?)\s*$/s.exec(text) ?? [];
  if (name === undefined || value === undefined) throw new InvalidArgumentError('Write it as NAME=VALUE.');
  return { ...earlier, [name]: value };
}

/** The flags that every study has. `roles` are those that --column can name. */
export function withStudyFlags(command: Command, out: string, roles: readonly string[] = []): Command {
  function column(text: string, earlier?: Record<string, string>): Record<string, string> {
    const chosen = pairs(text, earlier);
    if (Object.keys(chosen).every((role) => roles.includes(role))) return chosen;
    throw new InvalidArgumentError(`The roles are ${roles.join(', ')}.`);
  }
  if (roles.length > 0)
    command.option('--column <role=name>', `the column for ${roles.join(', ')}; repeatable`, column);
  return command
    .addOption(new Option('--date-order <order>', 'for dates such as 01/02/2015').choices(DATE_ORDERS))
    .option('--encoding <name>', "a text file's encoding, such as gbk or latin1; by default a guess")
    .option('--sheet <name>', "a workbook's sheet, by name or number")
    .option('--out <path>', out)
    .option('--overwrite', 'replace what is there')
    .option('--json', 'print the result as one JSON object');
}
