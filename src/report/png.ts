import sharp from 'sharp';

/** Times the SVG's size in pixels: 300 dots an inch or more, at a journal's column width. */
const SCALE = 3;

export async function renderPng(svg: string): Promise<Buffer> {
  return sharp(Buffer.from(svg), { density: 72 * SCALE })
    .removeAlpha()
    .png()
    .toBuffer();
}
