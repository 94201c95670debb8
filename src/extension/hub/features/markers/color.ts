import { colord, extend } from 'colord';
import names from 'colord/plugins/names';
import { COLOR_TOKENS, themeColorOf } from '../../../protocol/markers.ts';

extend([names]);

/**
 * One of Muster's colour names, the id of a theme colour, or a CSS colour. Anything else could be more than a colour.
 */
export function checkedColor(typed: string): string {
  const color = typed.trim();
  if (COLOR_TOKENS.has(color.toLowerCase())) return color.toLowerCase();
  if (color.length <= 100 && (themeColorOf(color) ?? colord(color).isValid())) return color;
  const tokens = [...COLOR_TOKENS.keys()].join(', ');
  throw new Error(
    `"${typed}" is not a colour. Use one of ${tokens}, a theme colour such as charts.orange, or a CSS colour such as #e06c75.`,
  );
}
