import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Result } from '../../../extension/protocol/intents.ts';
import { mentionsIn } from '../../../extension/protocol/mentions.ts';
import type { TextMessage } from '../../../extension/protocol/message.ts';
import { Icon } from '../../controls/Icon.tsx';
import { ask, tell } from '../host.ts';
import { TurnCost } from '../usage/Cost.tsx';
import { Images } from './Images.tsx';

function Sender({ from, fromId = '' }: Pick<TextMessage, 'from' | 'fromId'>): JSX.Element {
  const [sender, setSender] = useState<Result<'sender'>>(null);
  useEffect(() => void ask('sender', { id: fromId }).then(setSender, () => {}), [fromId]);
  return (
    <div class="line muted">
      <Icon name="mail" />
      <span class="sender">From {from}</span>
      {sender && (
        <button type="button" class="link-button ellipsis" onClick={() => tell('openSession', { key: sender.key })}>
          {sender.title}
        </button>
      )}
    </div>
  );
}

/** Mentions show as chips, without the lines that explain them to the agent. */
function withChips(text: string): (string | JSX.Element)[] {
  const { tokens, rest } = mentionsIn(text);
  if (!tokens.length) return [text];
  return rest.split(/(@\[[^\]\n]*\])/).map((piece, index) =>
    tokens.includes(piece) ? (
      <span key={index} class="mention">
        @{piece.slice(2, -1)}
      </span>
    ) : (
      piece
    ),
  );
}

export function PromptView({ message }: { message: TextMessage }): JSX.Element {
  const { id, text, from, fromId } = message;
  return (
    <div class={from ? 'prompt relayed-prompt' : 'prompt'}>
      {from && <Sender from={from} fromId={fromId} />}
      <div class="prompt-text scrolls" tabIndex={text.length > 600 || text.split('\n').length > 12 ? 0 : undefined}>
        {from ? text : withChips(text)}
      </div>
      <Images message={message} />
      <TurnCost promptId={id} />
    </div>
  );
}
