// Before a session's first prompt: whether it gets a worktree, and what that starts from.
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Args, Result } from '../../../extension/protocol/intents.ts';
import { Select } from '../../controls/Select.tsx';
import { focusComposer, images, saveNow, text } from '../composer/draft.ts';
import { ask, notice, showError, tell } from '../host.ts';
import { view } from '../state.ts';

const plan = (parts: Args<'planWorktree'>): void => tell('planWorktree', parts);

function trySeveral(): void {
  if (text.peek().trim() || images.peek().length)
    return void saveNow().then(() => tell('run', { action: 'trySeveral' }));
  notice.value = { text: 'Write the prompt first. Every attempt gets it.' };
  focusComposer();
}

/** A tick shows at once, and the hub's answer then confirms it or takes it back. */
function Tick({ part, checked, label }: { part: 'chosen' | 'bring'; checked: boolean; label: string }): JSX.Element {
  const change = ({ currentTarget: box }: { currentTarget: HTMLInputElement }): void =>
    void ask('planWorktree', { [part]: box.checked }).catch((error: unknown) => {
      box.checked = checked;
      showError(error);
    });
  return (
    <label class="line">
      <input type="checkbox" checked={checked} onChange={change} />
      {label}
    </label>
  );
}

function Details({ name = '', base, bring = false }: Args<'planWorktree'>): JSX.Element {
  const [{ own, branches }, setChoices] = useState<Result<'baseChoices'>>({ branches: [] });
  const [typed, setTyped] = useState(name);
  useEffect(() => void ask('baseChoices', {}).then(setChoices, showError), []);
  const options = [
    { value: '', label: `from ${own ?? 'the last commit'}` },
    ...(bring ? [] : branches).map((value) => ({ value, label: `from ${value}` })),
  ];
  return (
    <>
      <Select label="Base branch" value={base ?? ''} options={options} onChange={(value) => plan({ base: value })} />
      <input
        class="field"
        aria-label="Branch name"
        placeholder="Named from the prompt"
        maxLength={200}
        value={typed}
        onInput={({ currentTarget: { value } }) => {
          setTyped(value);
          plan({ name: value });
        }}
        onKeyDown={({ key }) => key === 'Enter' && focusComposer()}
      />
      <Tick part="bring" checked={bring} label="Bring my uncommitted changes" />
    </>
  );
}

export function NewWorktree(): JSX.Element | null {
  const chosen = view.newWorktree.value;
  if (!chosen) return null;
  return (
    <div class="new-worktree" role="group" aria-label="Worktree">
      <Tick part="chosen" checked={chosen.chosen} label="In a new worktree" />
      {chosen.chosen && <Details {...chosen} />}
      {!view.queue.value.length && (
        <button type="button" class="link-button" onClick={trySeveral}>
          Try Several Ways…
        </button>
      )}
    </div>
  );
}
