import { KIND_NAMES, type MarkerKind } from '../../../protocol/markers.ts';
import { QUOTED } from '../slash.ts';

/** "/marker <kind> <name>". Without a name, the kind suggests one. */
export function parseMarker(text: string): { kind: MarkerKind; name?: string } {
  const [, typed = '', name = ''] = /^\s*([^\s:]*):?\s*([^]*?)\s*$/.exec(text) ?? [];
  const kind = typed ? KIND_NAMES.find((each) => each === typed.toLowerCase()) : 'checkpoint';
  if (!kind)
    throw new Error(
      `"${typed}" is not a kind of marker. Type /marker <kind> <name>, with one of ${KIND_NAMES.join(', ')}.`,
    );
  const [whole, double, single] = QUOTED.exec(name) ?? [];
  return { kind, name: (whole === name ? (double ?? single) : name) || undefined };
}
