import { type Command, InvalidArgumentError, Option } from 'commander';
import { DATE_ORDERS, ROLES, SECTIONS, VCOVS } from '../../studies/choices.js';
import { checkpointOption, choice, collect, jsonOption, withRuntimeFlags } from '../options.js';

// A flag that several studies have is defined here, so that it means the same in each.

export const listOf = (text: string): string[] => text.split(/[,，]/).map((part) => part.trim());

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

/** A repeatable flag that is named for one item, and whose option is named for all, as `--column` and `columns`. */
export class PluralOption extends Option {
  override attributeName(): string {
    return `${super.attributeName()}s`;
  }
}

function columnOption(flag: string, whose: string, roles: readonly string[]): Option {
  const option = new PluralOption(
    `${flag} <role=name>`,
    `${whose} column for ${roles.join(', ')}; repeatable`,
  );
  return option.argParser((text, earlier?: Record<string, string>) => {
    const chosen = pairs(text, earlier);
    if (Object.keys(chosen).every((role) => roles.includes(role))) return chosen;
    throw new InvalidArgumentError(`The roles are ${roles.join(', ')}.`);
  });
}

export const pricesOption = (use = ''): Option =>
  new Option('--prices <paths...>', `daily prices${use}: a folder with a file for each firm, or long files`);

/** For a study whose --column is about another table. */
export const priceColumnOption = (): Option => columnOption('--price-column', "the prices'", ROLES.prices);

export const timezoneOption = (): Option =>
  new Option('--timezone <zone>', "the exchange's, such as America/New_York, for times that carry a zone");

export function withMarketFlags(command: Command): Command {
  return command
    .option(
      '--market <paths...>',
      "an index's daily prices or returns; by default CRSP's vwretd or sprtrn column",
    )
    .option('--market-id <code>', 'which index, if --market holds several');
}

export function withErrorFlags(command: Command): Command {
  return command
    .option(
      '--cluster <columns>',
      'cluster the errors by one column or two, as in firm,year; repeatable',
      (text, earlier: string[] = []) => [...earlier, ...listOf(text)],
    )
    .addOption(choice('--vcov <kind>', 'the errors without --cluster; iid by default', VCOVS));
}

export const DOCUMENTS_HELP = 'filings, text files, folders of them, or tables with a text in each row';

export function withDocumentFlags(command: Command): Command {
  return command
    .addOption(choice('--section <name>', "mda keeps only Management's Discussion and Analysis", SECTIONS))
    .option('--metadata <file>', "a table of each file's firm, date or sector");
}

/** `model` says what the study does with one. */
export function withScorerFlags(command: Command, model: string): Command {
  command
    .option('--lexicon <file>', 'a dictionary in place of the built-in ones; repeatable', collect)
    .option('--model <folder>', `a run or a bundle, ${model}`)
    .addOption(checkpointOption());
  return withRuntimeFlags(command);
}

/** The flags of every study that reads its own tables. `roles` are those that --column can name. */
export function withStudyFlags(command: Command, out: string, roles: readonly string[]): Command {
  return command
    .addOption(columnOption('--column', 'the', roles))
    .addOption(choice('--date-order <order>', 'for dates such as 01/02/2015', DATE_ORDERS))
    .option('--encoding <name>', "a text file's encoding, such as gbk or latin1; by default a guess")
    .option('--sheet <name>', "a workbook's sheet, by name or number")
    .option('--out <path>', out)
    .option('--overwrite', 'replace what is there')
    .addOption(jsonOption());
}
