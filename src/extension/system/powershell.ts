/** The arguments that run a script, which no other shell can then misread. */
export const powershellArgs = (script: string): string[] => [
  '-NoProfile',
  '-EncodedCommand',
  Buffer.from(`$ErrorActionPreference = 'Stop'\n${script}`, 'utf16le').toString('base64'),
];
