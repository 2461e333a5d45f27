import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { scratchFolder } from '../../support/machine.js';

export function folderOf(files: Record<string, string | Buffer>): string {
  const folder = scratchFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

const foot = (page: number) =>
  `<div>Acme | 2015 Form 10-K | ${page}</div><hr style="page-break-after:always"/><div><a href="#toc">Table of Contents</a></div>`;

export const INLINE_XBRL = `<?xml version='1.0'?><html><head><title>acme-20151231</title><style>p { color: red }</style></head><body>
<div style="display:none"><ix:header><ix:hidden><ix:nonNumeric name="dei:EntityCentralIndexKey">0000000042</ix:nonNumeric>
</ix:hidden><xbrli:context><div>secret</div></xbrli:context></ix:header></div>
<div>FORM <ix:nonNumeric name="dei:DocumentType">10-K</ix:nonNumeric> for <ix:nonNumeric name="dei:DocumentPeriodEndDate"><ix:nonNumeric name="dei:Other">December&#160;31</ix:nonNumeric>, 2015</ix:nonNumeric>
of <ix:nonNumeric name="dei:TradingSymbol">ACM</ix:nonNumeric> and <ix:nonNumeric name="dei:TradingSymbol">ACM26</ix:nonNumeric></div>
<table><tr><td>Item 1.</td><td>Business</td><td>2</td></tr>
<tr><td>Item 7.</td><td><a>Management&#8217;s Discussion and Analysis</a></td><td>3</td></tr>
<tr><td>Item 8.</td><td>Financial Statements</td><td>4</td></tr></table>${foot(1)}
<div>ITEM 1. BUSINESS</div><div>We make an<span>vi</span><b>ls</b> &amp; ham&shy;mers<sup>(1)</sup>.</div>
<div>Item 7, &#8220;Management&#8217;s Discussion and Analysis&#8221; has more.</div>${foot(2)}
<table><tr><td><div>ITEM&#160;7.</div></td><td><div>MANAGEMENT&#8217;S DISCUSSION AND ANALYSIS OF FINANCIAL CONDITION</div></td></tr></table>
<table><tr><td>&#8226;</td><td>Demand was weak in 2015.</td></tr></table>
<table><tr><td></td><td>Year</td></tr><tr><td>Net loss</td><td>$</td><td>(1,200</td><td>)</td></tr>
<tr><td>(1)</td><td>The loss for the year includes a charge for closing the mill.</td></tr></table>
<div>Item 1A. Risk Factors</div><div>Our margins fell because of</div>${foot(3)}<div>higher costs.</div>
<div><span>ITEM 7A.</span><span style="padding-left:9pt">MARKET RISK</span></div><div>Rates may rise.</div></body></html>`;

export const submission = (body: string, header = 'SEC') => `-----BEGIN PRIVACY-ENHANCED MESSAGE-----
Proc-Type: 2001,MIC-CLEAR

<${header}-DOCUMENT>0000000042-94-000005.txt : 19940322
<${header}-HEADER>0000000042-94-000005.hdr.sgml : 19940322
CONFORMED SUBMISSION TYPE:\t10-Q
CONFORMED PERIOD OF REPORT:\t19931231
FILED AS OF DATE:\t\t19940321
\t\tCOMPANY CONFORMED NAME:\t\t\tACME ANVIL CO
\t\tCENTRAL INDEX KEY:\t\t\t0000000042
\t\tSTANDARD INDUSTRIAL CLASSIFICATION:\tHAND TOOLS [3420]
</${header}-HEADER>
<DOCUMENT>
<TYPE>10-Q
<TEXT>
${body}
</TEXT>
</DOCUMENT>
<DOCUMENT>
<TYPE>EX-10
<TEXT>
An exhibit's breach.
</TEXT>
</DOCUMENT>
<DOCUMENT>
<TYPE>GRAPHIC
<TEXT>
begin 644 logo.jpg
M_]C_X  02D9)1@ ! 0$ 8 !@  #_VP!#  @&!@<&!0@'!P<)"0@*#!0-# L+
end
</TEXT>
</DOCUMENT>
</${header}-DOCUMENT>
-----END PRIVACY-ENHANCED MESSAGE-----
`;

export const TYPED = `
Item 1.  Financial Statements ................   2
Item 2.  Management's Discussion and Analysis ...   3

Item 1.  Financial Statements

<TABLE>
<CAPTION>
                      Three months
<S>                   <C>      <C>
Net loss              $(12)    $ 4
</TABLE>

Item 2.  Management's Discussion and Analysis of Financial Condition
         and Results of Operations

     Sales fell in the quarter, and the company took a one-
time charge for the closing of
                              -3-
<PAGE>
Item 2.  Management's Discussion and Analysis of Financial Condition
         and Results of Operations (Continued)

its oldest mill.

Impairment        12      9
Restructuring     30     11

                     PART II - OTHER INFORMATION

Item 1.  Legal Proceedings

     A suit is pending.

Item 2.  Changes in Securities
`;
