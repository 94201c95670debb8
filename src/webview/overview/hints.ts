import type { Face } from '../../extension/protocol/overview.ts';
import { data, detail } from './state.ts';

type Hint = [key: string, does: string];

/** The few keys that the bottom bar names. In the inbox, they are those that the selected item takes. */
export function hints(face: Face): Hint[] {
  if (data.value?.isEmpty) return [];
  if (face !== 'inbox')
    return [
      ['Enter', 'Open'],
      ['Space', 'Details'],
      ['X', 'Tick'],
      ['R', 'Prompt'],
    ];
  const { request, session, can = [] } = detail.value ?? {};
  const { questions, cautious, choices = [] } = request ?? {};
  const refusal = choices.find(({ takesReason }) => takesReason);
  const all: [...Hint, applies: unknown][] = [
    ['1', questions ? 'Pick' : (choices[0]?.label ?? ''), request && !cautious],
    ['1', 'First that needs you', session?.mood === 'finished' && data.value?.counts.needsMe],
    ['Enter', choices[0]?.label ?? '', questions && !cautious],
    ['N', refusal?.label ?? '', refusal],
    ['R', 'Reply', !request && can.includes('prompt')],
    ['S', 'Snooze', can.includes('snooze')],
    ['D', 'Seen', can.includes('dismiss')],
    ['J', 'Next', data.value?.list?.total],
  ];
  return all.filter(([, , applies]) => applies).map(([key, does]) => [key, does]);
}
