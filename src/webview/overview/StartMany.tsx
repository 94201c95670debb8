import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { StartChoices } from '../../extension/protocol/overview.ts';
import { count, messageOf, oneLine } from '../../extension/protocol/text.ts';
import { Button } from '../controls/Button.tsx';
import { useKept } from '../controls/kept.ts';
import { MOD } from '../controls/keys.ts';
import { Select } from '../controls/Select.tsx';
import { closeDialog, Dialog } from './Dialog.tsx';
import { Key } from './State.tsx';
import { ask, type Choices, choices, choose, notice } from './state.ts';
import { tasksIn } from './taskList.ts';

const AT_ONCE = [1, 2, 3, 4, 6, 8, 12, 20];

export function StartMany(): JSX.Element {
  const [offered, setOffered] = useState<StartChoices>({ projects: [], agents: [] });
  const [text = '', setText] = useKept<string>('start many');
  const [ready, setReady] = useState<{ id: string; title: string }[]>([]);
  const [taskIds, setTaskIds] = useState<string[]>([]);
  const [[error, starting], setProgress] = useState(['', false]);
  const fail = (cause: unknown): void => setProgress([messageOf(cause), false]);
  const last = choices.value.start;
  const project = offered.projects.find(({ id }) => id === last?.project) ?? offered.projects[0];
  const agent = offered.agents.find(({ name }) => name === last?.agent) ?? offered.agents[0];
  const start = {
    project: project?.id ?? '',
    agent: agent?.name ?? '',
    worktrees: last?.worktrees ?? true,
    atOnce: last?.atOnce ?? 4,
  };
  const change = (patch: Partial<NonNullable<Choices['start']>>): void => choose({ start: { ...start, ...patch } });
  useEffect(() => void ask<StartChoices>('startChoices', {}).then(setOffered, fail), []);
  useEffect(() => {
    let isCurrent = true;
    setReady([]);
    setTaskIds([]);
    if (project?.tracksTasks)
      ask<typeof ready>('readyTasks', { project: project.id }).then((tasks) => isCurrent && setReady(tasks), fail);
    return () => void (isCurrent = false);
  }, [project?.id]);

  const prompts = tasksIn(text);
  const total = prompts.length + taskIds.length;
  const submit = (): void => {
    if (starting) return;
    if (!project || !agent)
      return fail(project ? 'No agent was found. Run "Muster: Check Setup".' : 'Open a folder first.');
    setProgress(['', true]);
    ask('startMany', { ...start, prompts, taskIds }).then(() => {
      setText(undefined);
      notice.value = {
        text: `Starting ${count(total, 'session')}${total > start.atOnce ? `, ${start.atOnce} at a time` : ''}.`,
      };
      closeDialog();
    }, fail);
  };
  return (
    <Dialog title="Start Many" keys={{ 'Mod+Enter': submit }}>
      <textarea
        class="field tall"
        aria-label="Prompts"
        placeholder="One prompt on each line, or paste a list"
        value={text}
        onInput={(event) => {
          setText(event.currentTarget.value);
          setProgress(['', starting]);
        }}
      />
      {prompts.length > 0 && prompts.join('\n') !== text.trim() && (
        <ol class="muted scrolls parsed" tabIndex={0} aria-label="How the list is read">
          {prompts.map((prompt, index) => (
            <li key={index}>{oneLine(prompt, 90)}</li>
          ))}
        </ol>
      )}
      {ready.length > 0 && (
        <fieldset class="scrolls">
          <legend class="muted">Ready tasks in Beads</legend>
          {ready.map(({ id, title }) => (
            <label key={id} class="line">
              <input
                type="checkbox"
                checked={taskIds.includes(id)}
                onChange={() =>
                  setTaskIds(taskIds.includes(id) ? taskIds.filter((each) => each !== id) : [...taskIds, id])
                }
              />
              <span class="ellipsis">{title}</span>
              <span class="muted id">{id}</span>
            </label>
          ))}
        </fieldset>
      )}
      <div class="buttons settings">
        <Select
          label="Project"
          value={project?.id ?? null}
          options={offered.projects.map(({ id, name }) => ({ value: id, label: name }))}
          onChange={(id) => change({ project: id })}
        />
        <Select
          label="Agent"
          value={agent?.name ?? null}
          options={offered.agents.map(({ name, label }) => ({ value: name, label }))}
          onChange={(name) => change({ agent: name })}
        />
        <Select
          label="How many run at once"
          value={String(start.atOnce)}
          options={AT_ONCE.map((number) => ({ value: String(number), label: `${number} at a time` }))}
          onChange={(number) => change({ atOnce: Number(number) })}
        />
        <label class="line">
          <input type="checkbox" checked={start.worktrees} onChange={() => change({ worktrees: !start.worktrees })} />A
          worktree each
        </label>
        <span class="grow" />
        <Button primary onClick={submit}>
          <Key name={`${MOD}+Enter`} />
          {starting ? 'Starting…' : total ? `Start ${total}` : 'Start'}
        </Button>
      </div>
      {error && (
        <p class="error-text" role="alert">
          {error}
        </p>
      )}
    </Dialog>
  );
}
