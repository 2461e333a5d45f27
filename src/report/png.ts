import { createRequire } from 'node:module';
import sharp from 'sharp';
import { InputError, SetupError } from '../errors.js';
import { FONT } from './theme.js';

/** Times the SVG's size in pixels: 300 dots an inch or more, at a journal's column width. */
const SCALE = 3;
/** The most pixels that the SVG renderer draws along a side. */
const MAX_SIDE = 32767;

/** Shipped, because many servers have no font at all. */
const FONT_FILES = ['400Regular/Arimo_400Regular.ttf', '700Bold/Arimo_700Bold.ttf'];
let fontsLoaded: Promise<unknown> | undefined;

/** Drawing with a font file makes it known to the whole process, and so to the SVG renderer. */
function loadFonts(): Promise<unknown> {
  const { resolve } = createRequire(import.meta.url);
  const draw = (file: string): Promise<Buffer> =>
    sharp({ text: { text: 'a', fontfile: resolve(`@expo-google-fonts/arimo/${file}`) } })
      .raw()
      .toBuffer();
  return (fontsLoaded ??= Promise.all(FONT_FILES.map(draw)));
}

/** The size and the top two rows of a character as drawn. In a box, the digits of its code begin lower down. */
async function outline(character: string): Promise<string> {
  const { data, info } = await sharp({
    text: { text: character, font: `${FONT.replaceAll("'", '')} 32`, rgba: true },
  })
    .raw()
    .toBuffer({ resolveWithObject: true });
  return `${info.height} ${data.toString('hex', 0, 2 * info.width * info.channels)}`;
}

/** No font has these, so they show the box with four digits and the box with six. */
const NONCHARACTERS = ['\ufdd0', '\u{1fffe}'];
/** All but ASCII, and what draws nothing by itself. */
const DOUBTFUL = /[^ -~\p{Cc}\p{Cf}\p{Z}\p{M}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** The characters that would be drawn as boxes. sharp has no way to ask, so each is drawn and compared. */
async function missingCharacters(text: string): Promise<string[]> {
  const characters = [...new Set(text.match(DOUBTFUL))];
  if (characters.length === 0) return [];
  const boxes = await Promise.all(NONCHARACTERS.map(outline));
  const outlines = await Promise.all(characters.map(outline));
  return characters.filter((_, index) => boxes.includes(outlines[index]!));
}

function fontPackage(character: string): string {
  if (/[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{scx=Hang}\uff00-\uffef]/u.test(character))
    return 'fonts-noto-cjk';
  return /[\p{Extended_Pictographic}\p{Emoji_Presentation}]/u.test(character)
    ? 'fonts-noto-color-emoji'
    : 'fonts-noto-core';
}

/** Throws a `SetupError` where the picture would show boxes in place of characters. */
export async function renderPng(svg: string): Promise<Buffer> {
  await loadFonts();
  // Attributes, such as descriptions for screen readers, are not drawn.
  const missing = await missingCharacters(svg.replace(/<[^>]*>/g, ''));
  if (missing.length > 0) {
    const packages = [...new Set(missing.map(fontPackage))].sort().join(' ');
    throw new SetupError(
      `No font on this machine has ${missing.slice(0, 5).join(' ')}${missing.length > 5 ? ' and more' : ''}, so a PNG would show boxes. ` +
        `Install one (on Debian or Ubuntu: sudo apt install ${packages}), or use SVG or HTML, which take the viewer's fonts.`,
    );
  }
  const { width, height } = await sharp(Buffer.from(svg)).metadata();
  const scale = Math.min(SCALE, Math.floor(MAX_SIDE / Math.max(width, height)));
  if (scale === 0)
    throw new InputError(`A picture of ${width} × ${height} pixels is too large for a PNG. Use SVG or HTML.`);
  return sharp(Buffer.from(svg), { density: 72 * scale })
    .removeAlpha()
    .withDensity(300)
    .png()
    .toBuffer();
}
