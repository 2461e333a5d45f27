import type { Explanation } from '../infer/explain/explain.js';
import { type Heat, heatOf, type Sign, type Strip, type StripCell, stripsOf } from './attention.js';
import { Markup, markup } from './markup.js';
import { renderPage } from './page.js';
import { INK } from './theme.js';

const STYLE = new Markup(`
.blocks { row-gap: .8rem }
.strip { display: flex; flex-wrap: wrap; gap: .9rem 2px }
.cell { display: flex; flex-direction: column; gap: 2px; min-width: 1.4rem; text-align: center }
.cell > :first-child { padding: 0 3px; border-bottom: 2px solid transparent; font-size: 16px; white-space: nowrap }
.cell.target > :first-child { border-color: ${INK.text}; font-weight: bold }
.cell.aside { margin-left: .6rem }
.cell.aside > :first-child { color: ${INK.muted}; font-size: 12px; line-height: 24px }
.heat { display: block; height: 18px; border-radius: 2px; font-size: 11px; line-height: 18px }
.heat.dark { color: white }
sup { line-height: 0; font-weight: bold }
.legend { display: flex; flex-wrap: wrap; gap: .2rem 1.2rem; font-size: 13px; color: ${INK.muted} }
.legend .heat { display: inline-block; width: 1.4rem; text-align: center; color: ${INK.text} }
`);

const heatHtml = ({ label, fill, dark }: Heat): Markup =>
  markup`<span class="heat${dark && ' dark'}" style="background: rgb(${fill.join()})">${label}</span>`;

const signHtml = ({ sign, colour }: Sign): Markup => markup`<b style="color: ${colour}">${sign}</b>`;

function cellHtml({ text, kind, sign, heats }: StripCell): Markup {
  return markup`<span class="cell ${kind}"><bdi>${text}${sign && markup`<sup>${signHtml(sign)}</sup>`}</bdi>${heats.map(heatHtml)}</span>\n`;
}

export function explanationHtml(explanation: Explanation): string {
  const { strips, channels, signs } = stripsOf(explanation);
  const keys = [
    ...channels.map(
      (channel) =>
        markup`<span>${heatHtml({ ...heatOf(0.3, channel), label: channel.symbol })} ${channel.name}, in percent</span>`,
    ),
    ...signs.map((sign) => markup`<span>${signHtml(sign)} dictionary word, ${sign.name}</span>`),
  ];
  const blocks = ({ probabilities, notes, cells }: Strip): Markup[] => [
    ...[probabilities.join(' · '), ...notes].map((line) => markup`<p>${line}</p>`),
    markup`<div class="strip">${cells.map(cellHtml)}</div>`,
    markup`<p class="legend">${keys}</p>`,
  ];
  const sections = strips.map((strip) => ({
    heading: `${strip.title}: ${strip.prediction}`,
    blocks: blocks(strip),
  }));
  return renderPage({ title: 'Attention over the words', sections }, STYLE);
}
