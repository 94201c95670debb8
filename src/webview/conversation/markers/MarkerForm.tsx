import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import {
  COLOR_TOKENS,
  KIND_NAMES,
  MARKER_KINDS,
  type MarkerKind,
  nearestError,
  suggestedName,
} from '../../../extension/protocol/markers.ts';
import { messageOf, plainLine } from '../../../extension/protocol/text.ts';
import { Button } from '../../controls/Button.tsx';
import { Icon } from '../../controls/Icon.tsx';
import { focusOnMount, onKeys } from '../../controls/keys.ts';
import { ask, tell } from '../host.ts';
import { useKept } from '../../controls/kept.ts';
import { messages, rowKeyOf, sessionKey, view } from '../state.ts';
import { clearSelection, deleteMarker, form } from './actions.ts';
import { cssColorOf } from './color.ts';

function Form({ messageId, endMessageId, editing }: NonNullable<typeof form.value>): JSX.Element {
  const [kind, setKind] = useState<MarkerKind>(editing?.kind ?? 'checkpoint');
  // Until the person sets them, the name and the colour follow the kind.
  const [ownName, setName] = useState(editing?.name);
  const [ownColor, setColor] = useState(
    editing && editing.color !== MARKER_KINDS[editing.kind].color ? editing.color : undefined,
  );
  const [typedColor, setTypedColor] = useState(ownColor && !COLOR_TOKENS.has(ownColor) ? ownColor : '');
  // The stored note that the text in the form was written over.
  const [base, setBase] = useState(editing?.body ?? '');
  const [typedBody, setBody] = useKept<string>(`note ${sessionKey.value} ${editing?.id ?? messageId}`);
  const body = typedBody ?? base;
  const saving = useRef(false);
  const [error, setError] = useState('');
  const [opener] = useState(document.activeElement as HTMLElement | null);
  useEffect(() => () => opener?.focus({ preventScroll: true }), []);

  // A message that was streaming when the form opened has its lasting id by now.
  const indexOf = (id: string | undefined): number =>
    messages.peek().findIndex((each) => id && rowKeyOf(each.id) === rowKeyOf(id));
  const lasting = (id: string): string => messages.peek()[indexOf(id)]?.id ?? id;
  const message = messages.peek()[indexOf(messageId)] ?? { text: editing?.excerpt ?? '' };
  const name = ownName ?? suggestedName(kind, message, nearestError(messages.peek(), indexOf(messageId)));
  const color = ownColor ?? MARKER_KINDS[kind].color;

  const close = (): void => {
    setBody(undefined);
    form.value = null;
  };
  const save = (): void => {
    const fields = { kind, name, color, body };
    // A marker that was deleted elsewhere meanwhile is made anew.
    const current = view.markers.peek().find(({ id }) => id === editing?.id);
    const stored = current ? (current.body ?? '') : base;
    if (body !== base && stored !== base && stored !== body) {
      setBase(stored);
      setBody([stored, body].filter(Boolean).join('\n\n'));
      return setError('The note was changed elsewhere meanwhile. Both versions are here: check them, and save again.');
    }
    if (saving.current) return;
    saving.current = true;
    // Only what was changed here is sent, so that another window's changes to the rest stand.
    const patch = Object.fromEntries(
      Object.entries(fields).filter(([field, value]) => value !== { ...editing, body: base }[field]),
    );
    const saved = current
      ? ask('updateMarker', { id: current.id, patch })
      : ask('createMarker', {
          ...fields,
          messageId: lasting(messageId),
          endMessageId: endMessageId ? lasting(endMessageId) : editing?.endMessageId,
        });
    saved.then(clearSelection).then(close, (cause: unknown) => {
      saving.current = false;
      setError(messageOf(cause));
    });
  };
  const title = editing ? 'Edit Marker' : endMessageId ? 'Mark Range' : 'Add Marker';
  return (
    <div class="marker-form popover" role="dialog" aria-label={title} onKeyDown={onKeys({ Escape: close })}>
      <div class="line">
        <strong>{title}</strong>
        <span class="ellipsis grow muted">{plainLine(message.text, 120)}</span>
      </div>
      <div class="marker-fields" onKeyDown={onKeys({ Enter: save })}>
        <div class="kinds" role="radiogroup" aria-label="Kind">
          {KIND_NAMES.map((each) => (
            <label key={each} class="chip line" style={{ '--marker': cssColorOf(MARKER_KINDS[each].color) }}>
              <input type="radio" name="kind" checked={each === kind} onChange={() => setKind(each)} />
              <Icon name={MARKER_KINDS[each].icon} />
              {MARKER_KINDS[each].label}
            </label>
          ))}
        </div>
        <input
          class="field"
          aria-label="Name"
          placeholder="Name"
          ref={focusOnMount}
          value={name}
          onInput={(event) => setName(event.currentTarget.value)}
        />
        <div class="line">
          <div class="swatches" role="radiogroup" aria-label="Colour">
            {[...COLOR_TOKENS.keys()].map((each) => (
              <input
                key={each}
                type="radio"
                name="color"
                aria-label={each}
                title={each}
                style={{ '--marker': cssColorOf(each) }}
                checked={each === color}
                onChange={() => {
                  setColor(each);
                  setTypedColor('');
                }}
              />
            ))}
          </div>
          <input
            class="field"
            aria-label="Other colour"
            placeholder="Other colour, such as #e06c75"
            value={typedColor}
            onInput={({ currentTarget: { value } }) => {
              setTypedColor(value);
              setColor(value || undefined);
            }}
          />
        </div>
        <textarea
          class="field"
          aria-label="Note"
          placeholder="Note (optional)"
          value={body}
          onInput={(event) => setBody(event.currentTarget.value)}
        />
      </div>
      {error && (
        <div class="error-text" role="alert">
          {error}
        </div>
      )}
      <div class="buttons">
        <Button primary onClick={save}>
          Save
        </Button>
        <Button onClick={close}>Cancel</Button>
        <span class="grow" />
        {editing && (
          <Button
            onClick={() => {
              close();
              tell('run', { action: 'markerActions', markerId: editing.id });
            }}
          >
            Use…
          </Button>
        )}
        {editing && (
          <Button
            onClick={() => {
              close();
              deleteMarker(editing);
            }}
          >
            Delete
          </Button>
        )}
      </div>
    </div>
  );
}

export function MarkerForm(): JSX.Element | null {
  return form.value && <Form key={form.value.editing?.id ?? form.value.messageId} {...form.value} />;
}
