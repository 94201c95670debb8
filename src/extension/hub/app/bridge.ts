// Entry point of the program that agents run as Muster's MCP server. It only joins their stdio to the hub.
import net from 'node:net';

const socket = net.connect(process.env.MUSTER_TOOLS_SOCKET ?? '');
socket.write(process.env.MUSTER_TOOLS_TOKEN ?? '');
process.stdin.pipe(socket).pipe(process.stdout);
socket.on('error', () => process.exit(1)).on('close', () => process.exit(0));
