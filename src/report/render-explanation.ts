import type { Explanation } from '../infer/explain/explain.js';
import { explanationHtml } from './attention-html.js';
import { explanationSvg } from './attention-svg.js';

export type PictureFormat = 'png' | 'svg' | 'html';

/** The bytes of a file that shows the explanation. A PNG needs a font for each character of the text. */
export async function renderExplanation(explanation: Explanation, format: PictureFormat): Promise<Buffer> {
  if (format === 'html') return Buffer.from(explanationHtml(explanation));
  const svg = explanationSvg(explanation);
  return format === 'svg' ? Buffer.from(svg) : (await import('./png.js')).renderPng(svg);
}
