// A made-up market in which a year of bad news makes a crash likelier in the next.
import { join } from 'node:path';
import { randomNormal } from 'd3-random';
import { seededRandom } from '../../../src/base/random.js';
import { writeAtomically } from '../../../src/io/files.js';
import { dayFrom, isoDate } from '../../../src/studies/calendar.js';

const FIRST_YEAR = 2011;
const GOOD = ['gains', 'surges', 'rallies', 'improves'];
const BAD = ['slumps', 'plunges', 'tumbles', 'worsens'];
const FILLER = (
  'the company said on Monday that its board would meet analysts in March to discuss a plan for factories and ' +
  'offices in several countries according to people familiar with this matter while shares were traded at noon'
).split(' ');

export function writeWorld(
  folder: string,
  { firms, years, itemsPerFirmYear }: Record<string, number>,
): string {
  const random = seededRandom('world');
  const normal = randomNormal.source(random)();
  const any = <Item>(items: Item[]) => items[Math.floor(random() * items.length)]!;
  const words = (count: number) => Array.from({ length: count }, () => any(FILLER)).join(' ');
  const daysOf = (year: number) =>
    Array.from({ length: 365 }, (_, at) => dayFrom(FIRST_YEAR + year, 1, 1)! + at)
      .filter((day) => (day + 3) % 7 < 5)
      .map(isoDate);
  const calendar = Array.from({ length: years! }, (_, year) => daysOf(year));
  const market = new Map(calendar.flat().map((date) => [date, 0.01 * normal()]));
  const all = Array.from({ length: firms! }, (_, firm) => ({
    code: String(firm + 1).padStart(6, '0'),
    name: `Zor${firm.toString(26).replace(/./g, (digit) => String.fromCharCode(97 + parseInt(digit, 26)))}ex`,
    industry: firm % 7,
    moods: calendar.map(() => random()),
  }));

  function write(name: string, header: string, linesOf: (firm: (typeof all)[0], year: number) => string[]) {
    function* pieces() {
      yield `${header}\n`;
      for (const firm of all)
        yield calendar.flatMap((_, year) => linesOf(firm, year).map((line) => `${line}\n`)).join('');
    }
    writeAtomically(join(folder, name), pieces());
  }

  write('prices.csv', 'Stkcd,Trddt,Dretwd,Dnshrtrd', ({ code, moods }, year) => {
    const crashDay = random() > (moods[year - 1] ?? 0.5) ? any(calendar[year]!) : undefined;
    return calendar[year]!.map((date) => {
      const change = market.get(date)! + 0.01 * normal() - (date === crashDay ? 0.2 : 0);
      return `${code},${date},${change.toFixed(6)},${Math.round(1e6 * (1 + random()))}`;
    });
  });
  write('news.csv', 'date,headline,lead', ({ name, moods }, year) =>
    Array.from({ length: itemsPerFirmYear! }, () => {
      const verb = random() < 0.2 ? 'says' : any(random() < moods[year]! ? GOOD : BAD);
      return `${any(calendar[year]!)},${name} ${verb} ${words(8)},"${words(15)}, ${words(25)}."`;
    }),
  );
  write(
    'firms.csv',
    'stkcd,year,industry,province,st,Size,leverage,ROA,analyst coverage',
    ({ code, industry }, year) => [
      [
        Number(code),
        FIRST_YEAR + year,
        `C${industry}`,
        `P${Number(code) % 5}`,
        Number(random() < 0.05),
        ...[0, 1, 2, 3].map(() => normal().toFixed(4)),
      ].join(),
    ],
  );
  write('ratings.csv', 'firm,date,rating', ({ code }, year) =>
    [0, 1].map(() => `${code},${any(calendar[year]!)},${any(['Buy', 'Outperform', '中性', 'Sell'])}`),
  );
  write('aliases.csv', 'ticker,aliases', ({ code, name }, year) =>
    year === 0 ? [`${code},${name}|${name} Holdings`] : [],
  );
  writeAtomically(join(folder, 'market.csv'), [
    'date,return\n',
    ...[...market].map((row) => `${row.join()}\n`),
  ]);
  const config = join(folder, 'study.yaml');
  writeAtomically(config, [
    'news: { file: news.csv, aliases: aliases.csv }\n',
    'prices: { files: prices.csv, market: market.csv }\n',
    'firms: { files: firms.csv }\n',
    'ratings: { file: ratings.csv }\n',
    'filter: st == 0\n',
  ]);
  return config;
}
