// Each project's task tracker, and the links between its tasks and sessions.
import { logError } from '../../base/log.ts';
import type { Windows } from '../../runtime/windows.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import type { Trust } from '../../sessions/trust.ts';
import type { Feature } from '../feature.ts';
import { Beads } from './beads.ts';
import { Tasks } from './tasks.ts';
import { taskTool } from './tool.ts';

export type { Tasks } from './tasks.ts';

export function tasksFeature(
  list: SessionList,
  places: Places,
  trust: Trust,
  windows: Windows,
): Feature & { tasks: Tasks } {
  const tasks = new Tasks(list, places, trust, windows, new Beads());
  windows.on('recheck', () => void tasks.readAll().catch(logError));

  return {
    tasks,
    methods: (window) => ({
      taskChoices: (key) => tasks.choices(list.get(key), window.caller()),
      readyTasks: (project) => tasks.ready(project, window.caller()),
    }),
    intents: { linkTask: ({ key, caller }, { taskId }) => tasks.link(list.get(key), caller, taskId) },
    tools: [taskTool(tasks)],
    row: ({ entry }) => tasks.of(entry),
    overview: () => ({ projectTasks: tasks.projectTasks() }),
  };
}
