import { isDeepStrictEqual } from 'node:util';
import type { Arm } from '../sweep-folder.js';

type Pair = [arm: Arm, control: Arm];

/** What each question compares. Its pairs are one family, whose intervals hold together. */
export function pairsOf(arms: Arm[]): Record<'loss' | 'dictionary' | 'placebo' | 'others', Pair[]> {
  const real = arms.filter(({ placebo }) => !placebo);
  const paired = (some: Arm[], controlOf: (arm: Arm) => Arm | undefined): Pair[] =>
    some.flatMap((arm): Pair[] => {
      const control = controlOf(arm);
      return control && control !== arm ? [[arm, control]] : [];
    });
  const withId = (wanted?: string): Arm | undefined => arms.find(({ id }) => id === wanted);
  const loss = paired(real, (arm) => withId(arm.lossControl));
  const dictionary = paired(real, (arm) => withId(arm.dictionaryControl));
  const placebo = paired(real, (arm) =>
    arms.find(
      (other) =>
        other.placebo &&
        other.rows === arm.rows &&
        other.lexiconSha256 === arm.lexiconSha256 &&
        isDeepStrictEqual(other.config, arm.config),
    ),
  );

  const base = real.find(({ variant }) => variant === 'full') ?? real[0] ?? arms[0]!;
  const asked = [...loss, ...dictionary, ...placebo];
  const others = paired(arms, (arm) => {
    const bases = arms.filter(
      ({ variant, grid, rows }) =>
        variant === base.variant && isDeepStrictEqual(grid, base.grid) && rows === arm.rows,
    );
    if (bases.includes(arm)) return arm.lossControl ? undefined : bases[0];
    return bases.find(({ lambda }) => lambda === arm.lambda) ?? bases[0];
  }).filter(([arm, control]) => !asked.some((pair) => pair.includes(arm) && pair.includes(control)));
  return { loss, dictionary, placebo, others };
}
