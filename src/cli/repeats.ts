import type { Command, Option } from 'commander';

/** Its help is the one place that says so, and thus cannot be wrong. */
const isRepeatable = ({ variadic, description }: Option): boolean =>
  variadic || description.endsWith('repeatable');

/** Commander would keep only the last value of an option. This covers `command` and all below it. */
export function refuseRepeats(command: Command): void {
  for (const option of command.options.filter(({ required, optional }) => required || optional)) {
    // These take a value for each name, as in --column date=Day.
    const isByName = /<(key=value|role=name|name=value)>/.test(option.flags);
    if (isRepeatable(option) && !isByName) continue;
    const given = new Map<string, string>();
    command.on(`option:${option.name()}`, (value: string) => {
      const subject = isByName ? `${option.long} ${value.split('=')[0]!.trim()}` : option.long!;
      const earlier = given.get(subject);
      if (earlier !== undefined)
        command.error(
          `error: ${subject} takes one value, but is given twice: ${earlier} and ${value}. Leave one out.`,
        );
      given.set(subject, value);
    });
  }
  command.commands.forEach(refuseRepeats);
}
