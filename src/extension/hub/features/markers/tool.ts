import * as z from 'zod';
import { KIND_NAMES } from '../../../protocol/markers.ts';
import type { Services } from '../../app/wiring.ts';
import { callingOf } from '../../runtime/tools/calling.ts';
import { defineTool, type Tool } from '../../runtime/tools/host.ts';

export const markerTool = (services: Services): Tool =>
  defineTool({
    name: 'add_marker',
    description:
      'Puts a named landmark at this point of the conversation, for the user to find later. Use it sparingly, or when asked.',
    input: {
      kind: z.enum(KIND_NAMES),
      name: z.string().describe('A few words'),
      body: z.string().optional().describe('A longer note'),
    },
    annotates: true,
    async run(toolCaller, fields) {
      const { entry, messageId } = callingOf(services, toolCaller);
      const { name } = await services.markers.create(
        entry.key,
        { ...fields, messageId: (await messageId()) ?? '' },
        'agent',
      );
      return `Added the marker "${name}".`;
    },
  });
