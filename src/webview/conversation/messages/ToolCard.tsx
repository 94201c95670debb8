import { useComputed } from '@preact/signals';
import type { JSX } from 'preact';
import { countLines, STOP_LABELS, type ToolKind, type ToolMessage } from '../../../extension/protocol/message.ts';
import { CallDetails } from '../../calls/CallDetails.tsx';
import { LONGEST_OUTPUT, Output } from '../../calls/Output.tsx';
import { Icon } from '../../controls/Icon.tsx';
import { Markdown } from '../../markdown/Markdown.tsx';
import { openThread } from '../cards/Findings.tsx';
import { markdownActions, tell } from '../host.ts';
import { inTurn, shortPath, view, workdir } from '../state.ts';
import { toggle, toggled } from '../transcript/navigation.ts';
import { Images } from './Images.tsx';
import { loadWhole } from './whole.ts';

const ICONS: Record<ToolKind, string> = {
  command: 'terminal',
  edit: 'edit',
  read: 'file',
  search: 'search',
  web: 'globe',
  todos: 'checklist',
  plan: 'list-ordered',
  question: 'question',
  agent: 'type-hierarchy-sub',
  mcp: 'plug',
  other: 'tools',
};

function Outcome({ message, working }: { message: ToolMessage; working: boolean }): JSX.Element | null {
  const { status, exitCode, edits, asked, tool } = message;
  if (status === 'running')
    return working ? (
      <span class="outcome" role="img" aria-label="Running">
        <Icon name="loading" spin />
      </span>
    ) : (
      <span class="outcome">no result</span>
    );
  if (status === 'failed')
    return <span class="outcome error-text">{exitCode ? `Exit code ${exitCode}` : 'Failed'}</span>;
  if (status !== 'done')
    return <span class={status === 'denied' ? 'outcome denied' : 'outcome'}>{STOP_LABELS[status]}</span>;
  if (!edits?.length) return asked && tool !== 'question' ? <span class="outcome">Allowed</span> : null;
  const { added, removed } = countLines(edits);
  return message.clipped ? null : (
    <span class="outcome">
      <span class="plus">+{added}</span> <span class="minus">−{removed}</span>
    </span>
  );
}

function Result({ message, progress }: { message: ToolMessage; progress?: string }): JSX.Element {
  const { id, tool, status, output, exitCode, clipped, path } = message;
  const text = status === 'running' && tool !== 'agent' ? progress : output;
  const redundant = status === 'done' && (tool === 'edit' || tool === 'todos' || tool === 'plan');
  const footer = [
    exitCode === 0 && tool === 'command' && (
      <span key="code" class="muted">
        Exit code {exitCode}
      </span>
    ),
    clipped && (
      <button key="all" type="button" class="link-button" onClick={() => void loadWhole(id)}>
        Show All
      </button>
    ),
    !!output && (clipped || output.length > 2000) && (
      <button key="open" type="button" class="link-button" onClick={() => tell('openOutput', { messageId: id })}>
        {output.length > LONGEST_OUTPUT ? 'Open the Rest in an Editor' : 'Open in Editor'}
      </button>
    ),
    path && tool !== 'edit' && (
      <button key="file" type="button" class="link-button" onClick={() => tell('openReference', { path })}>
        Open File
      </button>
    ),
  ].filter(Boolean);
  return (
    <>
      {text &&
        !redundant &&
        (tool === 'agent' && status === 'done' ? (
          <div class="prose">
            <Markdown text={text} actions={markdownActions} />
          </div>
        ) : (
          <Output text={text} label="Output" live={status === 'running'} />
        ))}
      {footer.length > 0 && <div class="tool-footer buttons">{footer}</div>}
    </>
  );
}

export function ToolCard({ message }: { message: ToolMessage }): JSX.Element {
  const { id, callId, tool, name, text, status, subagents = [] } = message;
  const progress = useComputed(() => view.progress.value[callId]).value;
  const chosen = useComputed(() => toggled.value.get(id)).value;
  const waiting = useComputed(() => view.requests.value.some((request) => request.callId === callId)).value;
  const thread = useComputed(() => view.findings.value.find(({ messageIds }) => messageIds.includes(id))).value;
  const working = status === 'running' && (inTurn.value || view.tasks.value.length > 0);
  const showsItself = tool === 'edit' || tool === 'todos' || tool === 'plan' || tool === 'question';
  const open =
    chosen ??
    (status === 'running'
      ? tool === 'command' && progress !== undefined
      : status === 'failed' || (status === 'done' && showsItself) || (status === 'denied' && tool === 'plan'));
  return (
    <div class={`tool tool-${tool}`}>
      <div class="line">
        <button type="button" class="summary" aria-expanded={open} onClick={() => toggle([[id, !open]])}>
          <Icon name={ICONS[tool]} />
          <span class="tool-name">{name}</span>
          <span class="subject ellipsis">
            {thread
              ? thread.summary
              : message.path === text
                ? shortPath(text)
                : text
                    .slice(0, 300)
                    .trim()
                    .replace(/\s*\n\s*/g, ' ↵ ')}
          </span>
          {tool === 'agent' && progress && <span class="ellipsis muted">{progress}</span>}
          {waiting && status === 'running' ? (
            <span class="outcome denied">Waiting</span>
          ) : (
            <Outcome message={message} working={working || progress !== undefined} />
          )}
        </button>
        {thread && (
          <button type="button" class="link-button" onClick={() => openThread(thread.id)}>
            {thread.path}:{thread.line}
          </button>
        )}
        {subagents.map((subagent) => (
          <button
            key={subagent}
            type="button"
            class="link-button"
            onClick={() => tell('openSubagent', { id: subagent })}
          >
            Transcript
          </button>
        ))}
        {tool === 'agent' && !subagents.length && progress && (
          <button type="button" class="link-button" onClick={() => tell('openSubagent', { id: callId })}>
            Transcript
          </button>
        )}
      </div>
      {open && (
        <div class="tool-body">
          <CallDetails
            call={message}
            actions={{
              ...markdownActions,
              workdir: workdir.value,
              openDiff: (index) => tell('openDiff', { messageId: id, index }),
              revertHunk:
                status === 'done' ? (index, hunk) => tell('revertHunk', { messageId: id, index, hunk }) : undefined,
            }}
          />
          <Result message={message} progress={progress} />
        </div>
      )}
      <Images message={message} />
    </div>
  );
}
