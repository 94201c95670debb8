import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { RewindPreview } from '../../../extension/protocol/intents.ts';
import type { Message } from '../../../extension/protocol/message.ts';
import { count, messageOf } from '../../../extension/protocol/text.ts';
import { Button } from '../../controls/Button.tsx';
import { focusOnMount, onKeys } from '../../controls/keys.ts';
import { focusComposer } from '../composer/draft.ts';
import { ask, notice } from '../host.ts';
import { agent, messages, rowKeyOf, shortPath } from '../state.ts';
import { bringIntoView, jumpToLatest } from '../transcript/navigation.ts';

/** Edit and Resend: takes back a prompt and all that followed, and says what happens to files. */
export function EditPrompt({
  message,
  text,
  setText,
}: {
  message: Message;
  text: string;
  setText(text: string | undefined): void;
}): JSX.Element {
  const onClose = (): void => {
    setText(undefined);
    focusComposer();
  };
  // Coming back into view must not take the focus.
  const [takesFocus] = useState(text === message.text);
  const [preview, setPreview] = useState<RewindPreview>();
  const [restoreFiles, setRestoreFiles] = useState(false);
  const [error, setError] = useState('');
  const [sending, setSending] = useState(false);
  const fail = (cause: unknown): void => setError(messageOf(cause));
  useEffect(() => void ask('previewRewind', { messageId: message.id }).then(setPreview, fail), []);
  // The offer to restore files makes the form taller, and Enter must not pass it unseen.
  useEffect(() => void (preview && takesFocus && bringIntoView(rowKeyOf(message.id))), [preview]);

  const resend = (): void => {
    if (sending) return;
    setSending(true);
    ask('resend', { messageId: message.id, text, restoreFiles })
      .then((said) => said && (notice.value = { text: said }))
      .then(onClose)
      .then(jumpToLatest, fail)
      .finally(() => setSending(false));
  };
  const [files, notes] = [preview?.files, preview?.notes?.join(' ') ?? ''];
  const compactedSince =
    messages.value.findLastIndex(({ kind }) => kind === 'compaction') >
    messages.value.findIndex(({ id }) => id === message.id);
  return (
    <div class="edit-prompt" onKeyDown={onKeys({ Escape: onClose })}>
      <textarea
        class="field"
        aria-label="Edited prompt"
        ref={takesFocus ? focusOnMount : undefined}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={onKeys({ Enter: resend })}
      />
      <p class="muted">
        Everything after this prompt leaves the conversation.{' '}
        {compactedSince && 'If the agent cannot go back past its compaction, this goes on under a new id. '}
        {files === null &&
          `Files are not restored. ${notes || `Neither Muster nor ${agent.value.label} has copies of them.`}`}
        {files?.length === 0 && `There are no files to restore. ${notes}`}
        {!!files?.length && (restoreFiles ? notes : 'Files stay as they are.')}
      </p>
      {!!files?.length && (
        <label class="line" title={files.map(shortPath).join('\n')}>
          <input
            type="checkbox"
            checked={restoreFiles}
            onChange={(event) => setRestoreFiles(event.currentTarget.checked)}
          />
          <span class="ellipsis">
            Restore {count(files.length, 'file')}: {files.map(shortPath).join(', ')}
          </span>
        </label>
      )}
      {error && (
        <p class="error-text" role="alert">
          {error}
        </p>
      )}
      <div class="buttons">
        <Button primary onClick={resend}>
          Resend
        </Button>
        <Button onClick={onClose}>Cancel</Button>
      </div>
    </div>
  );
}
