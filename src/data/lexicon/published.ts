/** A list that others published, and the terms that go with it into a run and an exported model. */
export interface Published {
  name: string;
  licence: string;
  credit: string;
}

export const LOUGHRAN_MCDONALD = 'Loughran-McDonald';

/** Each is known by a few of its odder entries, so a renamed, converted or extended copy is known too. */
const LISTS: (Published & { negative: string; positive: string })[] = [
  {
    name: LOUGHRAN_MCDONALD,
    licence: 'Copyrighted; commercial use needs a licence from its authors',
    credit: 'Loughran and McDonald (2011)',
    negative: 'abandonments abdications misapplications unmerchantable',
    positive: 'exclusives inventiveness preeminence profitably',
  },
  {
    name: 'Henry',
    licence: 'None stated',
    credit: 'Henry (2008)',
    negative: 'negatives hurdles smallest under',
    positive: 'positives definite most largest',
  },
  {
    name: 'Harvard General Inquirer',
    licence: 'Open, but ask its creators about commercial use',
    credit: 'Stone et al., the General Inquirer',
    negative: 'abscond addict thrash tax',
    positive: 'abide company accession salutary',
  },
  {
    name: 'VADER',
    licence: 'MIT',
    credit: 'Hutto and Gilbert (2014)',
    negative: 'abandoners wtf 182 dumbass',
    positive: 'lmao muah 143 acceptableness',
  },
  {
    name: 'Jiang',
    licence: 'Free to use with citation; silent on redistribution',
    credit: 'Jiang, Meng and Tang (2021); Jiang, Lee, Martin and Zhou (2019)',
    negative: '败坏名声 被没收的 变节',
    positive: '安定 安康 帮助 榜样',
  },
];

export function recognise(categories: Map<string, Set<string>>): Published[] {
  const holds = (category: string, telltales: string): boolean =>
    telltales.split(' ').every((entry) => categories.get(category)?.has(entry));
  return LISTS.filter(
    ({ negative, positive }) => holds('negative', negative) || holds('positive', positive),
  ).map(({ name, licence, credit }) => ({ name, licence, credit }));
}
