import * as z from 'zod';
import { KIND_NAMES } from '../../../protocol/markers.ts';
import { defineTool, type Tool } from '../../runtime/tools/host.ts';
import type { Markers } from './markers.ts';

export const markerTool = (markers: Markers): Tool =>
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
    async run({ entry, messageId }, fields) {
      const { name } = await markers.create(entry.key, { ...fields, messageId: (await messageId()) ?? '' }, 'agent');
      return `Added the marker "${name}".`;
    },
  });
