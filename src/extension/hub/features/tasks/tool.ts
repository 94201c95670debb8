import * as z from 'zod';
import { defineTool, type Tool } from '../../runtime/tools/host.ts';
import type { Tasks } from './tasks.ts';

export const taskTool = (tasks: Tasks): Tool =>
  defineTool({
    name: 'link_task',
    description:
      "Records on a bead of this project's Beads tracker that this session works on it, so that the user can get from one to the other.",
    input: { id: z.string().describe("The bead's id") },
    async run({ entry, caller, approve }, { id }) {
      await approve('Link this session to a task?', { tool: 'other', name: 'Link to Task', text: id });
      await tasks.link(entry, caller, id);
      return `Linked this session to ${id}.`;
    },
  });
