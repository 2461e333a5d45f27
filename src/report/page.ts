import { VERSION } from '../base/version.js';
import { Markup, markup } from './markup.js';
import { COLOURS, FONT, INK } from './theme.js';

export interface Page<Block = Markup> {
  title: string;
  subtitle?: string;
  /** One with no blocks is left out. */
  sections: { heading: string; blocks: Block[] }[];
}

const STYLE = new Markup(`
body { margin: 0; padding: 2rem max(1rem, 3vw); font: 15px/1.5 ${FONT}; color: ${INK.text};
  background: white; overflow-wrap: break-word; text-size-adjust: 100%; -webkit-text-size-adjust: 100% }
h1 { margin: 0; font-size: 1.6rem; line-height: 1.25 }
h2 { margin: 2.25rem 0 1rem; padding-bottom: .3rem; font-size: 1.15rem; border-bottom: 1px solid ${INK.rule} }
header p, nav { margin: .4rem 0 0; color: ${INK.muted} }
nav { display: flex; flex-wrap: wrap; gap: 0 1.1rem; font-size: 14px }
a { color: ${COLOURS.blue}; text-decoration: none }
.blocks { display: flex; flex-wrap: wrap; gap: 1.5rem 2.5rem; align-items: flex-start }
.blocks > * { flex: 1 0 100%; min-width: 0; max-width: 100%; margin: 0 }
.blocks > .chart { flex: 0 1 auto; min-width: min(26rem, 100%) }
.blocks > .table { flex: 0 1 auto; min-width: min(26rem, 100%) }
/* Lines of running text stay short enough to read. */
.blocks > p { box-sizing: border-box; padding-right: max(0rem, 100% - 60rem) }
.chart img { display: block; max-width: 100% }
.chart figcaption, .note, footer { margin: .4rem 0 0; font-size: 13px; color: ${INK.muted} }
.table figcaption { margin-bottom: .4rem; font-weight: bold; font-size: 14px }
/* A caption wraps to the width of what it describes, and never widens it. */
figcaption, .note { width: 0; min-width: 100% }
.scroll { overflow-x: auto }
table { width: 100%; border-collapse: collapse; border-block: 1.5px solid; font-size: 14px }
th, td { padding: .3rem .55rem; text-align: left; vertical-align: top }
th { border-bottom: 1px solid; vertical-align: bottom; font-weight: normal }
tr.group td { border-top: 1px solid ${INK.rule} }
.number { text-align: right }
td.number, td.short { white-space: nowrap }
.prose { min-width: 12rem; max-width: 50rem; overflow-wrap: anywhere }
mark { padding: 0 .12em; border-radius: 2px; background: #fce8b2; color: inherit; font-weight: bold }
footer { margin-top: 3rem }
@media (max-width: 36rem) {
  table { font-size: 13px }
  th, td { padding-inline: .35rem }
  /* A row that starts with running text gives it a line of its own. */
  tr:has(> .prose:first-child) { display: flex; flex-wrap: wrap; border-bottom: 1px solid ${INK.rule} }
  tr > .prose:first-child { flex: 100%; padding-bottom: 0; border: 0 }
  tr > .prose:first-child ~ * { flex: 1; min-width: 0; border: 0; color: ${INK.muted} }
}
@media print { nav { display: none } figure { break-inside: avoid } h2 { break-after: avoid }
  * { print-color-adjust: exact } }
`);

/** As an image, an SVG can neither run a script nor share ids with another. */
export function figureHtml(svg: string, caption: string): Markup {
  const source = `data:image/svg+xml;base64,${Buffer.from(svg).toString('base64')}`;
  return markup`<figure class="chart"><img src="${source}" alt="${caption}"><figcaption aria-hidden="true">${caption}</figcaption></figure>\n`;
}

/** One file that needs no other. Its policy forbids scripts and the network. */
export function renderPage({ title, subtitle, sections }: Page, moreStyle?: Markup): string {
  const filled = sections.filter(({ blocks }) => blocks.length > 0);
  const links = filled.map(({ heading }, index) => markup`<a href="#section-${index + 1}">${heading}</a>`);
  const body = filled.map(
    ({ heading, blocks }, index) =>
      markup`<section id="section-${index + 1}"><h2>${heading}</h2><div class="blocks">\n${blocks}</div></section>\n`,
  );
  return markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${STYLE}${moreStyle}</style>
</head>
<body>
<header><h1>${title}</h1>${subtitle && markup`<p>${subtitle}</p>`}${links.length > 3 && markup`<nav>${links}</nav>`}</header>
<main>${body}</main>
<footer>Made by bert-dca ${VERSION}</footer>
</body>
</html>
`.source;
}
