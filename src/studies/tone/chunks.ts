import { sentencesOf } from '../sentences.js';

/** Lengths in a model's tokens, without its two special ones. */
type Measure = (texts: string[]) => Promise<number[]>;

/** A token has fewer characters than this, so a longer piece need not be measured. */
const LONGEST_TOKEN = 30;

/** At a space near the middle, or else between two characters. */
function halves(text: string): string[] {
  const middle = text.length >> 1;
  const space = text.lastIndexOf(' ', middle);
  const cut = space > middle / 2 ? space : middle + (/[\udc00-\udfff]/.test(text[middle]!) ? 1 : 0);
  return [text.slice(0, cut).trim(), text.slice(cut).trim()];
}

interface Piece {
  text: string;
  length: number;
}

async function fitted(texts: string[], room: number, measure: Measure): Promise<Piece[]> {
  const isHuge = (text: string): boolean => text.length > LONGEST_TOKEN * room;
  // Some tokenizers cut a word differently after a space, as it will stand in a chunk.
  const lengths = await measure(texts.map((text) => (isHuge(text) ? '' : ` ${text}`)));
  const pieces: Piece[] = [];
  for (const [at, text] of texts.entries()) {
    const fits = (!isHuge(text) && lengths[at]! <= room) || text.length < 3;
    for (const piece of fits ? [{ text, length: lengths[at]! }] : await fitted(halves(text), room, measure))
      pieces.push(piece);
  }
  return pieces;
}

/** The whole text, in as many sentences at a time as fit in `room` tokens. */
export async function chunksOf(text: string, room: number, measure: Measure): Promise<string[]> {
  const chunks: string[] = [];
  let filled = Infinity;
  for (const piece of await fitted(sentencesOf(text), room, measure)) {
    filled += piece.length;
    if (filled <= room) chunks[chunks.length - 1] += ` ${piece.text}`;
    else {
      chunks.push(piece.text);
      filled = piece.length;
    }
  }
  return chunks;
}
