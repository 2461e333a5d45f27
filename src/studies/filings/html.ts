import { decodeHTML } from 'entities/decode';
import { Tokenizer } from 'htmlparser2';
import { wordSet } from '../../base/lists.js';
import { type Facts, filedDate } from './facts.js';
import { type Layout, tidy } from './layout.js';
import { addTyped } from './plain.js';

const BLOCKS = wordSet(
  'p div br hr li ul ol dl dt dd h1 h2 h3 h4 h5 h6 blockquote center caption section article header footer ' +
    'main aside nav figure figcaption address body page',
);
const VOID = wordSet('br hr img meta link input col area base wbr page');
const UNSEEN = wordSet('title script style template noscript ix:header xbrli:context');
/** The next of its kind ends one of these. */
const LEFT_OPEN = wordSet('p li td th tr');
const DEI_FACTS = new Map<string, keyof Facts>([
  ['dei:EntityRegistrantName', 'company'],
  ['dei:EntityCentralIndexKey', 'cik'],
  ['dei:TradingSymbol', 'ticker'],
  ['dei:DocumentType', 'form'],
  ['dei:DocumentPeriodEndDate', 'periodEnd'],
]);
/** The styles that bear on the text. One test spares most elements the rest. */
const TELLING_STYLE = /none|break|(?:padding|margin)-left/i;

interface Element {
  name: string;
  hidden?: boolean;
  endsPage?: boolean;
  fact?: keyof Facts;
}

/** Keeps its own stack, as htmlparser2's Parser takes time in the square of the depth of nesting. */
class HtmlReader {
  readonly facts: Facts = {};
  private readonly stack: Element[] = [];
  private readonly opened = new Map<string, number>();
  private hidden = 0;
  private fact?: { name: keyof Facts; text: string };
  private cells = [''];
  /** What the next visible text starts. A cell's own blocks do not part it from its row. */
  private pending?: 'cell' | 'paragraph';
  /** Whether `cells` began inside a cell. */
  private isRest = false;
  private typed = '';

  constructor(private readonly layout: Layout) {}

  open(name: string, attributes: Record<string, string | undefined>, isEmpty: boolean): void {
    if (LEFT_OPEN.has(name) && this.stack.at(-1)?.name === name) this.pop();
    const element: Element = { name, hidden: UNSEEN.has(name) || attributes.hidden !== undefined };
    const { style } = attributes;
    if (style && TELLING_STYLE.test(style)) {
      element.hidden ||= /display\s*:\s*none/i.test(style);
      const side = /break-(before|after)\s*:\s*(?:always|page)/i.exec(style)?.[1]?.toLowerCase();
      if (side === 'before') this.breakPage();
      element.endsPage = side === 'after';
      // Some writers set the gap after a bullet or an item's number by style alone.
      if (/(?:padding|margin)-left\s*:\s*[1-9]/i.test(style)) this.text(' ');
    }
    if (name === 'page' || (name === 'hr' && !this.layout.inTable)) element.endsPage = true;
    const fact = attributes.name === undefined ? undefined : DEI_FACTS.get(attributes.name);
    if (fact && !this.fact && !this.facts[fact]) this.fact = { name: (element.fact = fact), text: '' };
    if (element.hidden) this.hidden++;
    this.mark(name);
    if (name === 'table') this.layout.openTable();
    this.stack.push(element);
    this.opened.set(name, (this.opened.get(name) ?? 0) + 1);
    if (isEmpty || VOID.has(name)) this.pop();
  }

  close(name: string): void {
    // Old filings close <font> and <b> across cells and tables, which must stay open.
    const isInline = name === 'font' || name.length === 1;
    if (isInline && name !== 'p' && this.stack.at(-1)?.name !== name && this.layout.inTable) return;
    if (this.isOpen(name)) while (this.pop() !== name);
    else this.mark(name);
  }

  text(written: string): void {
    if (this.hidden > 0 && !this.fact) return;
    const text = written.includes('&') ? decodeHTML(written) : written;
    if (this.fact) this.fact.text += text;
    if (this.hidden > 0) return;
    if (this.isOpen('pre')) return void (this.typed += text);
    // A footnote's mark would cling to the word or the figure before it.
    if (this.isOpen('sup') && /^[\s\d(),*]*$|^\([a-z]\)$/.test(text))
      return void (this.cells[this.cells.length - 1] += ' ');
    if (this.pending) {
      if (text.trim() === '') return;
      if (this.pending === 'cell') this.cells.push('');
      else this.endRow(true);
      this.pending = undefined;
    }
    this.cells[this.cells.length - 1] += text;
  }

  end(): void {
    while (this.stack.length > 0) this.pop();
    this.endRow();
  }

  private isOpen(name: string): boolean {
    return (this.opened.get(name) ?? 0) > 0;
  }

  private pop(): string {
    const { name, hidden, endsPage, fact } = this.stack.pop()!;
    this.opened.set(name, this.opened.get(name)! - 1);
    this.mark(name);
    if (name === 'table') this.layout.closeTable();
    if (hidden) this.hidden--;
    if (endsPage) this.breakPage();
    if (fact) {
      const value = tidy(this.fact!.text);
      if (!/^(none|n\/?a|not applicable)$/i.test(value))
        this.facts[fact] = fact === 'periodEnd' ? filedDate(value) : value;
      this.fact = undefined;
    }
    return name;
  }

  /** What the start or the end of an element does to the text. */
  private mark(name: string): void {
    if (this.hidden > 0) return;
    if (name === 'td' || name === 'th') this.pending = 'cell';
    else if (name === 'tr' || name === 'table' || name === 'pre') this.endRow();
    else if (BLOCKS.has(name)) this.pending ??= 'paragraph';
  }

  private endRow(goesOn = false): void {
    this.layout.add(this.cells, this.isRest);
    this.isRest = goesOn;
    this.cells = [''];
    if (this.typed) addTyped(this.typed, this.layout);
    this.typed = '';
  }

  private breakPage(): void {
    this.endRow();
    this.layout.breakPage();
  }
}

/** Reads HTML or inline XBRL, and returns the facts on its cover. */
export function addHtml(html: string, layout: Layout): Facts {
  const reader = new HtmlReader(layout);
  const nameAt = (start: number, end: number): string => html.slice(start, end).toLowerCase();
  const ignore = (): void => undefined;
  let [tag, attribute, value] = ['', '', ''];
  let attributes: Record<string, string | undefined> = {};
  const tokenizer = new Tokenizer(
    // It skips through text and styles much faster when it need not look for entities.
    { decodeEntities: false },
    {
      onopentagname(start, end) {
        tag = nameAt(start, end);
        attributes = { style: undefined, name: undefined, hidden: undefined };
      },
      onattribname: (start, end) => void ([attribute, value] = [nameAt(start, end), '']),
      onattribdata: (start, end) => void (value = html.slice(start, end)),
      onattribend() {
        if (attribute === 'style' || attribute === 'name' || attribute === 'hidden')
          attributes[attribute] = value;
      },
      onopentagend: () => reader.open(tag, attributes, false),
      onselfclosingtag: () => reader.open(tag, attributes, true),
      onclosetag: (start, end) => reader.close(nameAt(start, end)),
      ontext: (start, end) => reader.text(html.slice(start, end)),
      onend: () => reader.end(),
      onattribentity: ignore,
      ontextentity: ignore,
      oncdata: ignore,
      oncomment: ignore,
      ondeclaration: ignore,
      onprocessinginstruction: ignore,
    },
  );
  tokenizer.write(html);
  tokenizer.end();
  return reader.facts;
}
