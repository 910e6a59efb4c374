/** Shorter texts would hide ordinary words, and keep nothing secret. */
const SHORTEST = 6;
const known = new Set<string>();

/** From now on, `redact` hides this text wherever it stands, since a service may repeat it in an error. */
export function keepSecret(secret: string | undefined): void {
  if (secret && secret.length >= SHORTEST) known.add(secret).add(encodeURIComponent(secret));
}

/** Hides the password in any URL that a text repeats, any parameter that is a secret, and each secret that is kept. */
export function redact(text: string): string {
  // The longest go first: with a shorter one hidden inside it, a secret would no longer be found.
  return [...known]
    .sort((a, b) => b.length - a.length)
    .reduce((rest, secret) => rest.replaceAll(secret, '***'), text)
    .replace(/(:\/\/[^\s:/@]*):\S*@/g, '$1:***@')
    .replace(
      /\b((?:password|pwd|token|(?:client_?)?secret|privateKey) ?= ?)(?:'[^']*'|[^\s&;]*?(?=["'][\]},]|["']?(?:[\s&;]|$)))/gi,
      '$1***',
    );
}

export const redacted = <P extends { message: string }>(problems: P[]): P[] =>
  problems.map((problem) => ({ ...problem, message: redact(problem.message) }));

/** Only to such a host may a secret travel unencrypted. */
export const isLoopback = (hostname: string) => /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(hostname);
