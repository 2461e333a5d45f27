import type { Explanation } from '../infer/explain/explain.js';
import {
  type Channel,
  channelsShown,
  type Heat,
  heatOf,
  type Sign,
  type Strip,
  type StripCell,
  stripsOf,
} from './attention.js';
import { type Markup, markup } from './markup.js';
import { drawnWidth, wrap } from './text.js';
import { FONT, INK } from './theme.js';

// In pixels.
const MAX_WIDTH = 720;
const PADDING = 16;
const SYMBOL_WIDTH = 18;
const GAP = 2;
const ASIDE_GAP = 10;
const WORD_HEIGHT = 24;
const HEAT_HEIGHT = 18;
const LEAST_WIDTH = 22;
const SIZE = { word: 15, small: 12, heat: 11 };

/** Something drawn from its own top left corner. */
interface Box {
  width: number;
  height: number;
  content: Markup;
}

const space = (width: number, height = 0): Box => ({ width, height, content: markup`` });

function stack(direction: 'row' | 'column', boxes: Box[]): Box {
  const [along, across] =
    direction === 'row' ? (['width', 'height'] as const) : (['height', 'width'] as const);
  const size = { width: 0, height: 0 };
  const parts = boxes.map((box) => {
    const offset = size[along];
    size[along] += box[along];
    size[across] = Math.max(size[across], box[across]);
    return markup`<g transform="translate(${direction === 'row' ? `${offset} 0` : `0 ${offset}`})">${box.content}</g>`;
  });
  return { ...size, content: markup`${parts}\n` };
}

/** Rows of boxes, as many as it takes. */
function flow(boxes: Box[]): Box[] {
  return wrap(boxes, MAX_WIDTH, ({ width }) => width).map((line) => stack('row', line));
}

function label(text: string, size: number, { colour = INK.muted, bold = false, baseline = 15 } = {}): Box {
  const content = markup`<text y="${baseline}" font-size="${size}" fill="${colour}"${bold && markup` font-weight="bold"`}>${text}</text>`;
  return { width: Math.ceil(drawnWidth(text, size, bold)), height: HEAT_HEIGHT + GAP, content };
}

const spaced = (boxes: Box[], after: number): Box => stack('row', [...boxes, space(after)]);

function heatBox({ label, fill, dark }: Heat, width: number): Box {
  const content = markup`<rect width="${width}" height="${HEAT_HEIGHT}" rx="2" fill="rgb(${fill.join()})"/><text x="${width / 2}" y="13" text-anchor="middle" font-size="${SIZE.heat}" fill="${dark ? 'white' : INK.text}">${label}</text>`;
  return { width, height: HEAT_HEIGHT + GAP, content };
}

function cellBox({ text, kind, sign, heats }: StripCell, shown: number[] = []): Box {
  const [size, colour] = kind === 'aside' ? [SIZE.small, INK.muted] : [SIZE.word, INK.text];
  const textWidth = drawnWidth(text, size, kind === 'target');
  const signWidth = sign ? 8 : 0;
  const width = Math.max(LEAST_WIDTH, Math.ceil(textWidth) + signWidth + 6);
  const word = markup`<text x="${(width - signWidth) / 2}" y="16" text-anchor="middle" font-size="${size}" fill="${colour}"${kind === 'target' && markup` font-weight="bold"`}>${text}</text>`;
  const mark =
    sign &&
    markup`<text x="${((width - signWidth + textWidth) / 2 + 1).toFixed(1)}" y="10" font-size="${SIZE.small}" font-weight="bold" fill="${sign.colour}">${sign.sign}</text>`;
  const underline =
    kind === 'target' && markup`<rect y="20.5" width="${width}" height="1.5" fill="${INK.text}"/>`;
  const column = stack('column', [
    { width, height: WORD_HEIGHT, content: markup`${word}${mark}${underline}` },
    ...shown.map((channel) => heatBox(heats[channel]!, width)),
  ]);
  return kind === 'aside' ? spaced([space(ASIDE_GAP), column], GAP) : spaced([column], GAP);
}

function lineBox(cells: StripCell[], channels: Channel[]): Box {
  const shown = channelsShown(cells, channels);
  const symbols = shown.map((channel) => label(channels[channel]!.symbol, SIZE.small, { baseline: 13 }));
  return stack('row', [
    stack('column', [space(SYMBOL_WIDTH, WORD_HEIGHT), ...symbols]),
    ...cells.map((cell) => cellBox(cell, shown)),
  ]);
}

function stripBox({ title, prediction, probabilities, channels, cells, notes }: Strip): Box {
  const heading = flow([
    spaced([label(`${title}: ${prediction}`, SIZE.word, { colour: INK.text, bold: true })], 12),
    ...probabilities.map((part) => spaced([label(part, SIZE.small)], 12)),
  ]);
  const lines = wrap(cells, MAX_WIDTH - SYMBOL_WIDTH, (cell) => cellBox(cell).width).flatMap((line) => [
    space(0, 8),
    lineBox(line, channels),
  ]);
  return stack('column', [
    ...heading,
    ...notes.map((note) => label(note, SIZE.small)),
    ...lines,
    space(0, 16),
  ]);
}

function legendBoxes(channels: Channel[], signs: Sign[]): Box[] {
  const words = (text: string): Box => label(text, SIZE.small, { baseline: 13 });
  const key = (sample: Box, text: string): Box => spaced([sample, space(5), words(text)], 16);
  const channelKeys = channels.map((channel) =>
    key(heatBox({ ...heatOf(0.3, channel), label: channel.symbol }, LEAST_WIDTH), `${channel.name}, %`),
  );
  const signKeys = signs.map(({ sign, name, colour }) =>
    key(label(sign, SIZE.small, { colour, bold: true, baseline: 13 }), name),
  );
  return flow([
    ...channelKeys,
    ...(signs.length > 0 ? [stack('row', [spaced([words('dictionary words:')], 6), ...signKeys])] : []),
  ]);
}

export function explanationSvg(explanation: Explanation): string {
  const { strips, channels, signs } = stripsOf(explanation);
  const picture = stack('column', [...strips.map(stripBox), ...legendBoxes(channels, signs)]);
  const [width, height] = [picture.width + 2 * PADDING, picture.height + 2 * PADDING];
  return markup`<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="${FONT}">
<rect width="${width}" height="${height}" fill="white"/>
<g transform="translate(${PADDING} ${PADDING})">${picture.content}</g>
</svg>
`.source;
}
