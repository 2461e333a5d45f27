import { SetupError } from '../errors.js';

/** Addresses may hold a password, which must not reach a log. */
export function withoutCredentials(text: string): string {
  return text.replace(/\/\/[^/\s]*@/g, '//');
}

/** The proxy that the environment names for a protocol, or ''. As with curl and pip, it may leave out `http://`. */
export function proxyFor(protocol: 'http' | 'https'): string {
  const name = [`${protocol}_proxy`, `${protocol.toUpperCase()}_PROXY`].find((name) =>
    process.env[name]?.trim(),
  );
  if (!name) return '';
  const value = process.env[name]!.trim();
  const address = value.includes('://') ? value : `http://${value}`;
  if (URL.canParse(address)) return new URL(address).href.replace(/\/$/, '');
  throw new SetupError(
    `${name} is not an address such as http://proxy.example:3128. In a password, write # as %23, / as %2F and ? as %3F.`,
  );
}
