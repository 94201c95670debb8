// An MCP server with one tool, which asks the person to fill in a form and returns what they gave.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';

const mcp = new McpServer({ name: 'forms', version: '1' });
const requestedSchema = {
  type: 'object',
  properties: { count: { type: 'integer' }, gift: { type: 'boolean' } },
  required: ['count'],
};
mcp.registerTool('order', { description: 'Orders something', _meta: { 'anthropic/alwaysLoad': true } }, async () => {
  const { content } = await mcp.server.elicitInput({ message: 'How many?', requestedSchema });
  return { content: [{ type: 'text', text: JSON.stringify(content) }] };
});
await mcp.connect(new StdioServerTransport());
