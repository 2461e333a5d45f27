import { WORD_CHARACTER } from './spans.js';

/** By token id. A word runs on between neighbouring tokens a, b exactly when `ends[a] && starts[b]`. */
export interface WordEdges {
  starts: Uint8Array;
  ends: Uint8Array;
}

/** Unicode counts a few combining accents among the Chinese, Japanese and Thai scripts too. */
const IN_WORD = String.raw`(?:${WORD_CHARACTER}|[\u0300-\u036f])`;
const STARTS_WORD = new RegExp(`^${IN_WORD}`, 'u');
const ENDS_WORD = new RegExp(`${IN_WORD}$`, 'u');

function tabulate(
  pieces: string[],
  starts: (piece: string, id: number) => boolean,
  ends: (piece: string, id: number) => boolean,
): WordEdges {
  const edges = { starts: new Uint8Array(pieces.length), ends: new Uint8Array(pieces.length) };
  pieces.forEach((piece, id) => {
    edges.starts[id] = Number(starts(piece, id));
    edges.ends[id] = Number(ends(piece, id));
  });
  return edges;
}

/** WordPiece marks each later piece of a word, and any piece but a special token may have one after it. */
export function wordPieceEdges(pieces: string[], prefix: string): WordEdges {
  return tabulate(
    pieces,
    (piece) => piece.startsWith(prefix),
    (piece) => !/^\[.+\]$/.test(piece),
  );
}

/** The space marker alone won't do: a word after a bracket or a hyphen has none. */
export function unigramEdges(pieces: string[]): WordEdges {
  return tabulate(
    pieces,
    (piece) => STARTS_WORD.test(piece),
    (piece) => ENDS_WORD.test(piece),
  );
}

/** Byte-level BPE writes a visible Latin-1 byte as itself, and these others as U+0100 onwards. */
const INVISIBLE_BYTES = [...Array(256).keys()].filter(
  (byte) => byte <= 0x20 || (byte >= 0x7f && byte <= 0xa0) || byte === 0xad,
);

export function bytesOf(piece: string): Buffer {
  const bytes = Buffer.allocUnsafe(piece.length);
  for (let index = 0; index < piece.length; index++) {
    const code = piece.charCodeAt(index);
    bytes[index] = INVISIBLE_BYTES[code - 0x100] ?? code;
  }
  return bytes;
}

/**
 * A character that a piece cuts short is a letter if its first byte is one of the alphabets' (U+00C0 to U+1FFF).
 * The tail of a character says nothing, and is most often that of a quotation mark, so it ends no word.
 */
export function byteLevelEdges(pieces: string[]): WordEdges {
  return unigramEdges(
    pieces.map((piece) => {
      if (/^Ġ?[!-~]*$/.test(piece)) return piece.replace('Ġ', ' ');
      const bytes = bytesOf(piece);
      const text = bytes.toString();
      return text.startsWith('\ufffd') && bytes[0]! >= 0xc3 && bytes[0]! <= 0xe1 ? `a${text}` : text;
    }),
  );
}
