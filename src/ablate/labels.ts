// Names such as `no-bigru λ=1 lexicon=[LM.xlsx]` are for programs and CSV files. People get words.
import { groupBy } from '../base/group-by.js';
import { LOSS_TARGETS } from '../data/batch/loss-targets.js';

export type Labeller = (name: string) => string;

const VARIANT_WORDS = new Map(
  Object.entries({
    full: 'full model',
    paper: "paper's model",
    plain: 'encoder alone',
    bigru: 'BiGRU',
    'no-bigru': 'no BiGRU',
    dictionary: 'dictionary channel',
    'no-dictionary': 'no dictionary channel',
    separate: 'separate passes',
    shared: 'shared pass',
    placebo: 'placebo dictionary',
    ...Object.fromEntries(LOSS_TARGETS.map((target) => [target, `${target} target`])),
  }),
);
const BUILTIN_WORDS = new Map(Object.entries({ builtin: 'built-in', 'builtin-zh': 'built-in Chinese' }));
const BEFORE_A_SETTING = / (?=(?:λ|rows|lexicon|[a-z]+\.[\w.]+)=)/;

/** `LM.xlsx` is LM, and `negative=words.txt` is negative words. */
const dictionaryWords = (file: string): string =>
  BUILTIN_WORDS.get(file) ?? file.replace(/\.[a-z]+$/i, '').replace('=', ' ');

function settingWords(setting: string): string {
  const [key, value] = setting.split(/=(.*)/s) as [string, string];
  if (key === 'λ') return `λ = ${value}`;
  if (key === 'rows') return `${value} rows`;
  if (key === 'encoder.name') return value.replace(/^.*\/(?=.)/, '');
  if (key === 'lexicon')
    return `${value.slice(1, -1).split(',').map(dictionaryWords).join(' + ') || 'empty'} dictionary`;
  const words = key
    .replace(/^\w+\./, '')
    .replace(/\.|(?=[A-Z])/g, ' ')
    .toLowerCase();
  return `${words} ${value === 'true' ? 'on' : value === 'false' ? 'off' : value}`;
}

function inWords(name: string): string {
  const [model, ...settings] = name.split(BEFORE_A_SETTING) as [string, ...string[]];
  // A baseline's name is in words already.
  const parts = /^[a-z+-]+$/.test(model)
    ? model.split('+').map((part) => VARIANT_WORDS.get(part) ?? part.replaceAll('-', ' '))
    : [model];
  return [parts.join(' + '), ...settings.map(settingWords)]
    .join(', ')
    .replace(/^./, (first) => first.toUpperCase());
}

/** Puts a name into words, unless those would be the same for another of `names`. */
export function labeller(names: string[]): Labeller {
  const sharers = groupBy(new Set(names), inWords);
  return (name) => ((sharers.get(inWords(name))?.length ?? 0) > 1 ? name : inWords(name));
}
