import * as z from 'zod';
import type { Services } from '../../app/wiring.ts';
import { callingOf } from '../../runtime/tools/calling.ts';
import { defineTool, type Tool } from '../../runtime/tools/host.ts';

export const taskTool = (services: Services): Tool =>
  defineTool({
    name: 'link_task',
    description:
      "Records on a bead of this project's Beads tracker that this conversation works on it, so that the user can get from one to the other.",
    input: { id: z.string().describe("The bead's id") },
    async run(toolCaller, { id }) {
      const { entry, caller, approve } = callingOf(services, toolCaller);
      await approve('Link this session to a task?', { tool: 'other', name: 'Link to Task', text: id });
      await services.tasks.link(entry, caller, id);
      return `Linked this conversation to ${id}.`;
    },
  });
