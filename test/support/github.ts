// Enough of GitHub for the real gh, on a socket in the sandbox, and a bare repository as the project's remote.
import { once } from 'node:events';
import http from 'node:http';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import type { Sandbox } from './sandbox.ts';

const URL = 'https://github.com/owner/project';

export async function startGitHub(sandbox: Sandbox) {
  const [socket, remote] = ['github.sock', 'remote.git'].map((name) => path.join(sandbox.root, name));
  const [requests, pulls] = [[], []];
  const repository = {
    id: 'R',
    name: 'project',
    owner: { login: 'owner' },
    viewerPermission: 'WRITE',
    defaultBranchRef: { name: 'main' },
  };

  function answer({ query, variables }) {
    requests.push(query);
    if (query.includes('createPullRequest')) {
      const number = pulls.length + 1;
      pulls.push({ ...variables.input, number, state: 'OPEN', url: `${URL}/pull/${number}` });
      return { createPullRequest: { pullRequest: { id: 'P', url: pulls.at(-1).url } } };
    }
    const nodes = pulls.filter(({ state }) => variables?.states?.includes(state) ?? true);
    if (query.includes('pullRequests(')) return { repository: { pullRequests: { nodes, totalCount: nodes.length } } };
    return query.includes('repo_000') ? { viewer: { login: 'owner' }, repo_000: repository } : { repository };
  }

  const server = http.createServer(async (request, response) => {
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ data: answer(await json(request)) }));
  });
  await once(server.listen(socket), 'listening');
  sandbox.write('home/.config/gh/config.yml', `http_unix_socket: ${socket}\n`);
  sandbox.env.GH_TOKEN = 'scripted';
  sandbox.git(sandbox.root, 'clone', '--quiet', '--bare', sandbox.project, remote);
  sandbox.git(sandbox.project, 'remote', 'add', 'origin', `${URL}.git`);
  sandbox.git(sandbox.project, 'config', 'remote.origin.pushurl', remote);
  return { requests, pulls, remote, close: () => server.close() };
}
