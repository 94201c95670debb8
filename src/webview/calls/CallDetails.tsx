import type { JSX } from 'preact';
import type { Todo, ToolCall } from '../../extension/protocol/message.ts';
import { Icon } from '../controls/Icon.tsx';
import { Markdown } from '../markdown/Markdown.tsx';
import { type CallActions, Diff } from './Diff.tsx';
import { Output } from './Output.tsx';

const TODO_LOOKS = {
  pending: ['circle-large-outline', 'To do'],
  active: ['arrow-circle-right', 'In progress'],
  done: ['pass-filled', 'Done'],
} as const;

function Todos({ todos }: { todos: Todo[] }): JSX.Element {
  return (
    <ul class="todos">
      {todos.map(({ text, status }, index) => (
        <li key={index} class={`todo-${status}`}>
          <Icon name={TODO_LOOKS[status][0]} />
          <span class="hidden-label">{TODO_LOOKS[status][1]}: </span>
          {text}
        </li>
      ))}
    </ul>
  );
}

/** Exactly what a call asks for. A request shows this too. */
export function CallDetails({
  call,
  actions,
  isRequest,
}: {
  call: ToolCall;
  actions: CallActions;
  isRequest?: boolean;
}): JSX.Element {
  const isProse = call.tool === 'plan' || call.tool === 'agent';
  return (
    <>
      {call.tool === 'command' && (isRequest || !/^.{0,36}$/.test(call.text)) && (
        <pre class="command scrolls" tabIndex={0} role="group" aria-label="Command">
          {call.text}
        </pre>
      )}
      {call.input &&
        (isProse ? (
          <div class="prose">
            <Markdown text={call.input} actions={actions} />
          </div>
        ) : (
          <Output text={call.input} label="Input" />
        ))}
      {call.edits && <Diff edits={call.edits} actions={actions} />}
      {!!call.todos?.length && <Todos todos={call.todos} />}
    </>
  );
}
