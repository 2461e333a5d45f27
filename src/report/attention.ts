import { codePointLength } from '../data/text/spans.js';
import type { Attention, ExplainedTarget, ExplainedWord, Explanation } from '../infer/explain/explain.js';
import { formatNumber } from './tables.js';
import { printable } from './text.js';
import { COLOURS, INK } from './theme.js';

export interface Channel {
  key: keyof Attention;
  symbol: string;
  name: string;
  colour: string;
}

const CHANNELS: Channel[] = [
  { key: 'attention', symbol: 'α', name: 'semantic channel', colour: COLOURS.blue },
  { key: 'dictionaryAttention', symbol: 'β', name: 'dictionary channel', colour: COLOURS.orange },
];

/** The sign carries the meaning, and the colour only repeats it. */
export const SIGNS = {
  positive: { sign: '+', name: 'positive', colour: '#00785a' },
  negative: { sign: '−', name: 'negative', colour: '#b84a00' },
  neutral: { sign: '=', name: 'neutral', colour: INK.muted },
  unknown: { sign: '*', name: 'polarity unknown', colour: INK.muted },
} as const;
export type Sign = (typeof SIGNS)[keyof typeof SIGNS];

/** One channel's attention to one word. */
export interface Heat {
  /** In percent, or a dot for under half of one. Blank for a word that the channel does not read. */
  label: string;
  fill: [red: number, green: number, blue: number];
  dark: boolean;
}

/** A word above its attention in each channel. */
export interface StripCell {
  text: string;
  /** An aside is not from the text: the special tokens, or the mark of a cut. */
  kind: 'word' | 'target' | 'aside';
  sign?: Sign;
  heats: Heat[];
}

/** One target's explanation, as the terminal, the page and the picture all show it. */
export interface Strip {
  title: string;
  prediction: string;
  /** One for each label. */
  probabilities: string[];
  channels: Channel[];
  cells: StripCell[];
  notes: string[];
}

/** In characters. A link can be longer than a line. */
const MAX_WORD = 28;

function shortened(text: string): string {
  const characters = [...printable(text)];
  return characters.length > MAX_WORD
    ? `${characters.slice(0, MAX_WORD - 1).join('')}…`
    : characters.join('');
}

const UNREAD: Heat = { label: '', fill: [255, 255, 255], dark: false };
const LEAST_STRENGTH = 0.06;

export function heatOf(weight: number, { colour }: Channel): Heat {
  // The root keeps the small weights of a long text visible, on one scale for every picture.
  const strength = Math.max(LEAST_STRENGTH, Math.sqrt(weight));
  const fill = [1, 3, 5].map((place) =>
    Math.round(255 + strength * (parseInt(colour.slice(place, place + 2), 16) - 255)),
  ) as Heat['fill'];
  const brightness = 0.299 * fill[0] + 0.587 * fill[1] + 0.114 * fill[2];
  return { label: weight < 0.005 ? '·' : (100 * weight).toFixed(0), fill, dark: brightness < 125 };
}

function stripOf(text: string, target: ExplainedTarget): Strip {
  const { entity, prediction, probabilities, window, windows, words, specialTokens } = target;
  const channels = CHANNELS.filter(({ key }) => specialTokens[key] !== undefined);
  const heats = (weights: Attention, marked = false): Heat[] =>
    channels.map((channel) => {
      const weight = weights[channel.key]!;
      return weight > 0 || marked || channel.key === 'attention' ? heatOf(weight, channel) : UNREAD;
    });
  const wordCell = (word: ExplainedWord): StripCell => ({
    text: shortened(word.text),
    kind: word.target ? 'target' : 'word',
    sign: word.dictionary ? SIGNS[word.dictionary] : undefined,
    heats: heats(word, word.target || word.dictionary !== null),
  });
  const cut = (isCut: boolean): StripCell[] =>
    isCut ? [{ text: '…', kind: 'aside', heats: channels.map(() => UNREAD) }] : [];
  const special: StripCell[] =
    channels.length > 0 ? [{ text: 'special tokens', kind: 'aside', heats: heats(specialTokens) }] : [];
  const length = codePointLength(text);
  const [cutBefore, cutAfter] = [window.start > 0, window.end < length];
  const notes = [
    windows !== undefined && `The answer combines ${windows.length} windows, and this is the surest of it.`,
    (cutBefore || cutAfter) &&
      `${windows ? 'It holds' : 'The model read'} characters ${window.start + 1} to ${window.end} of ${length}.`,
    channels.length === 0 && 'This model has no attention channel.',
  ];
  return {
    title: entity === undefined ? 'Whole text' : shortened(entity),
    prediction: printable(prediction),
    probabilities: Object.entries(probabilities).map(
      ([label, value]) => `${printable(label)} ${formatNumber(value)}`,
    ),
    channels,
    cells: [...cut(cutBefore), ...words.map(wordCell), ...cut(cutAfter), ...special],
    notes: notes.filter((note) => note !== false),
  };
}

/** The places of the channels that read any cell of a line. The others' rows would be blank. */
export function channelsShown(cells: StripCell[], channels: Channel[]): number[] {
  return [...channels.keys()].filter((channel) => cells.some(({ heats }) => heats[channel] !== UNREAD));
}

/** With the channels and signs that a legend must name. */
export function stripsOf({ text, targets }: Explanation): {
  strips: Strip[];
  channels: Channel[];
  signs: Sign[];
} {
  const strips = targets.map((target) => stripOf(text, target));
  const used = new Set(strips.flatMap(({ cells }) => cells.map(({ sign }) => sign)));
  return {
    strips,
    channels: strips[0]?.channels ?? [],
    signs: Object.values(SIGNS).filter((sign) => used.has(sign)),
  };
}
