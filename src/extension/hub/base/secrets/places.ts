// Finds a secret that has no format of its own by what stands before it: a setting's name, or a command's option.

export type Range = [from: number, to: number];

/** A value in quotes, or one up to the next space, less any punctuation of the sentence around it. */
const VALUE = String.raw`(?:"((?:\\.|[^"\\\n]){1,500})"|'((?:\\.|[^'\\\n]){1,500})'|([^\s"'\x60]{0,499}[^\s"'\x60.,;:)\]}\\]))`;
/** The rest of one shell command. */
const ARGUMENTS = String.raw`(?:(?!&&|[|;] )[^\n]|(?<=\\)\n){0,500}?\s`;

/** The value is looked at and not consumed, since it may hold another setting. */
const SETTING = new RegExp(
  String.raw`(?:secret|token|pass|pwd|key|credential)[\w-]{0,40}(?=["']?[ \t]{0,40}[:=])(?<=([\w-]{1,100}))["']?([ \t]{0,40}(?:=>|[:=])[ \t]{0,40})(?=${VALUE})`,
  'dgim',
);
const PASSWORD = /(passw(or)?d|passphrase|[_-]pass|pwd)$/i;
const CREDENTIAL = /(secret|token|credentials?|(api|access|secret|private|auth)[_-]?key)$/i;
/** The same words may stand anywhere in the name of an environment variable. */
const VARIABLE =
  /^[A-Z\d_]*?(PASSWORD|PASSWD|_PASS|_PWD|SECRET|TOKEN|APIKEY|(API|ACCESS|PRIVATE)_KEY|CREDENTIALS?)(_[A-Z\d_]+)?$/;
const REFERENCE = /^(\$[{(]|\$[A-Za-z_]\w*($|[/:@])|[<{=])/;
const CODE = /^(string|number|boolean|null|none|undefined|true|false)$|^\D*(pass|token|secret|key)\D*$|(hash|array)$/i;
const CALL = /^[\w.]+[([]/;

function isSecret(name: string, sign: string, value: string, quoted: boolean, endsLine: boolean): boolean {
  // Code puts spaces around "=", and does not end a line with a bare value after ":".
  const literal = quoted || sign === '=' || (endsLine && sign.includes(':'));
  const numbers = value.match(/\d+/g)?.length ?? 0;
  if (VARIABLE.test(name) && literal) return PASSWORD.test(name) || !/^\d{1,8}$/.test(value);
  if (name.toLowerCase() === 'pwd' && value.startsWith('/')) return false;
  if (!quoted && (CODE.test(value) || (CALL.test(value) && !(literal && /[)\]]\w/.test(value))))) return false;
  if (PASSWORD.test(name)) return literal || numbers > 0;
  if (!CREDENTIAL.test(name)) return /^[A-Z\d_]+_KEY$/.test(name) && literal && value.length >= 12;
  return value.length >= 8 && numbers > (literal || value.length >= 16 ? 0 : 1);
}

/** Each of these has the secret in the one group that matches. */
const PATTERNS = [
  // A connection string puts a password with punctuation in braces.
  String.raw`\b(?:Password|Pwd|PWD)=\{([^{}\n]{1,200})\}`,
  String.raw`--(?:password|token|api-key|secret) (?!-|[a-z]{1,7}\b)${VALUE}`,
  String.raw`\bcurl\b${ARGUMENTS}(?:-[a-zA-Z]{0,8}u ?|--user[= ])(?:"[^\s:"]*:([^"\n]+)"|'[^\s:']*:([^'\n]+)'|[^\s:]*:([^\s"'\x60]+))`,
  String.raw`\b(?:mysql|mariadb)${ARGUMENTS}-p(?!\d+:\d|(?:rint0?|ath|rune|erm)\b)${VALUE}`,
  String.raw`\b(?:Bearer|Authorization: Basic) ((?=[\w.~+/-]{0,200}[\d=])[\w.~+/-]{16,}=*)`,
  String.raw`://[^\s:/@]{0,100}:([^\s/@]{3,200})@`,
  String.raw`\b(eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,})`,
].map((source) => new RegExp(source, 'dg'));

export function secretPlaces(text: string): Range[] {
  const settings = [...text.matchAll(SETTING)].flatMap((match): Range[] => {
    const [, name = '', sign = '', double, single, bare] = match;
    const value = double ?? single ?? bare!;
    const range = match.indices!.slice(3).find(Boolean)!;
    const endsLine = /^[\r\n]?$/.test(text.charAt(range[1]));
    return value.length >= 4 && isSecret(name, sign, value, !bare, endsLine) ? [range] : [];
  });
  const others = PATTERNS.flatMap((pattern) =>
    Array.from(text.matchAll(pattern), ({ indices }) => indices!.slice(1).find(Boolean)!),
  );
  return [...settings, ...others].filter((range) => !REFERENCE.test(text.slice(...range)));
}
