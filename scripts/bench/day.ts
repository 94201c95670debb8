// A hundred live sessions on five agents, 30 of them in worktrees: streaming, asking, changing files and landing.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Frame } from 'playwright-core';
import type { SessionRow } from '../../src/extension/protocol/session.ts';
import type { Client } from '../../test/support/client.ts';
import type { Sandbox } from '../../test/support/sandbox.ts';
import { until } from '../../test/support/until.ts';
import type { Window } from '../../test/support/window.ts';
import { someWord } from './generate.ts';
import { connect, indexed, longestStall } from './hub.ts';
import { bound, compare, cpuWithChildren, megabytesOf, median, p95, repeated } from './measure.ts';
import { BARE_WEBVIEW, hostHeapMegabytes, hostStall, inHost, keyDelays, openProbed } from './probe.ts';
import { nameOf, repositoryOf } from './repository.ts';
import { boundStall } from './stalls.ts';

const AGENTS = { claude: 15, codex: 79, copilot: 2, opencode: 2, gemini: 2 };
const IN_WORKTREES = 30;
const REPOSITORIES = 8;
const WORD_MS = 250;
const LANDING_MS = 30_000;

const between = (least: number, most: number): number => (least + Math.random() * (most - least)) * 1000;

/** Sessions that take turn after turn. A turn asks to change a file, and then streams for a minute or more. */
export class Day {
  readonly done = { turns: 0, landings: 0 };
  readonly keys: string[] = [];
  private readonly streaming = new Set<string>();
  private readonly words = setInterval(() => this.streaming.forEach((name) => this.say(name)), WORD_MS);
  private landedAt = Date.now();
  private over = false;

  constructor(private readonly client: Client) {}

  /** Worktrees are of the first repository. The other sessions share the checkouts of the others. */
  async start([landed, ...shared]: string[]): Promise<void> {
    const agents = Object.entries(AGENTS).flatMap(([agent, number]) => Array<string>(number).fill(agent));
    for (const [index, agent] of agents.entries()) {
      const worktree = index % 3 === 0 && index < IN_WORKTREES * 3;
      const workdir = worktree ? landed! : shared[index % shared.length]!;
      const { key } = await this.client.hub.createSession({ agent, workdir, worktree, prompt: `Task ${index}` }, {});
      this.keys.push(key);
      this.work(key, index).catch((error: unknown) => this.over || console.error(agent, String(error).slice(0, 300)));
    }
  }

  end(): void {
    this.over = true;
    clearInterval(this.words);
  }

  private say(name: string): void {
    this.client.sandbox.script.gate(name).say(Math.random() < 0.05 ? '.\n\n' : ` ${someWord()}`);
  }

  private async work(key: string, index: number): Promise<void> {
    const { hub, rows, sandbox } = this.client;
    const row = async (holds: (row: SessionRow) => unknown): Promise<SessionRow> => {
      while (!holds(rows.get(key)!)) await sleep(500);
      return rows.get(key)!;
    };
    await sleep(between(5, 60));
    for (let turn = 0; !this.over; turn++) {
      const name = `${turn}-${key.replace(/\W/g, '')}`;
      await hub.act(key, 'send', {
        text: `@ask-run echo "// ${turn}" >> ${nameOf(index)} ;; @gate ${name}`,
        images: [],
      });
      const { id, choices } = (await row(({ request }) => request)).request!;
      await sleep(between(2, 6));
      await hub.act(key, 'answer', { requestId: id, answer: { choice: choices.find(({ allows }) => allows)!.id } });
      this.streaming.add(name);
      await sleep(between(60, 180));
      this.streaming.delete(name);
      sandbox.script.gate(name).end();
      const { worktree } = await row(({ activity }) => activity.value === 'idle');
      this.done.turns++;
      if (worktree && Date.now() - this.landedAt > LANDING_MS) {
        this.landedAt = Date.now();
        if ((await hub.land([{ path: worktree }], { unattended: true }))[0]?.outcome === 'landed') this.done.landings++;
      }
      await sleep(between(10, 50));
    }
  }
}

/** The map, two conversations and a bare textarea, side by side. */
export async function arrange(
  { sandbox, rows }: Client,
  window: Window,
  keys: string[],
): Promise<{ chat: Frame; bare: Frame }> {
  const run = (command: string): string => `await vscode.commands.executeCommand('${command}');`;
  const open = (key: string): string => `await api.sessions.open('${rows.get(key)!.id}');`;
  await window.showMuster();
  // Needs You gets room for every request that waits, since a row out of sight is not painted.
  const { x, y } = (await window.view('Sessions').boundingBox())!;
  await window.page.mouse.move(x + 100, y);
  await window.page.mouse.down();
  await window.page.mouse.move(x + 100, y + 150, { steps: 5 });
  await window.page.mouse.up();
  await inHost(sandbox, run('workbench.action.editorLayoutTwoByTwoGrid') + BARE_WEBVIEW);
  const bare = await window.webview('#bare');
  await inHost(sandbox, run('workbench.action.focusSecondEditorGroup') + open(keys[0]!));
  const chat = await window.webview('.composer');
  await inHost(sandbox, run('workbench.action.focusThirdEditorGroup') + open(keys[20]!));
  await inHost(sandbox, run('workbench.action.focusFourthEditorGroup') + run('muster.openMap'));
  return { chat, bare };
}

interface Delay {
  ms: number;
  /** Needs You had just been drawn for something else, after which VS Code takes no change for 200 ms. */
  queued: boolean;
}

/** From the hub's hearing of a request to the end of the frame that shows its row in Needs You. */
async function requestDelays({ rows }: Client, window: Window, work: () => Promise<unknown>): Promise<Delay[]> {
  await window.page.evaluate(`window.asked = []; window.drawn = []; let shown = [];
    const pane = document.querySelector('.sidebar .pane-body');
    new MutationObserver(() => {
      drawn.push(Date.now());
      const now = pane.textContent.match(/Task \\d+(?=now[^$]*?echo)/g) ?? [];
      for (const title of now) if (!shown.includes(title)) afterFrame(() => asked.push([title, Date.now()]));
      shown = now;
    }).observe(pane, { subtree: true, childList: true, characterData: true })`);
  const raised = new Map<string, [string, number]>();
  const watch = setInterval(() => {
    for (const { request, title, wait } of rows.values())
      if (request && wait) raised.set(request.id + title, [title, wait.since]);
  }, 1000);
  const began = Date.now();
  await work();
  clearInterval(watch);
  const [painted, drawn] = await window.page.evaluate<[[string, number][], number[]]>('[asked, drawn]');
  return [...raised.values()]
    .filter(([, since]) => since > began)
    .flatMap(([title, since]) =>
      painted
        .filter(([shown, at]) => shown === title && at >= since && at < since + 10_000)
        .slice(0, 1)
        .map(([, at]) => ({ ms: at - since, queued: drawn.some((time) => time > since - 200 && time < at - 50) })),
    );
}

export async function measureDay(sandbox: Sandbox, minutes: number): Promise<void> {
  for (const agent of Object.keys(AGENTS)) sandbox.install(agent);
  const folders = await repeated(REPOSITORIES, (index) => repositoryOf(sandbox, 2000 + index));
  for (const folder of folders) sandbox.trustInAgents(folder);
  const client = await connect(sandbox, { folders });
  await indexed(client);
  // What earlier parts left waiting would push the day's requests out of sight.
  for (const { key, wait } of client.rows.values()) if (wait) await client.hub.act(key, 'markSeen', {});
  const { workbench, window } = await openProbed(sandbox);
  const host = await inHost(sandbox, 'return process.pid');
  const day = new Day(client);
  await day.start(folders);
  await until(() => day.keys.every((key) => client.rows.get(key)?.id), 'the sessions', 120_000);
  const { chat, bare } = await arrange(client, window, day.keys);
  await sleep(60_000);

  const processes = (pattern: RegExp): number[] =>
    sandbox.processes().flatMap(({ pid, command }) => (pattern.test(command) ? pid : []));
  const own = (): number[] => processes(/^\S*node( --\S+| \S+monitor.cjs)* \S+dist\/\w+\.cjs/);
  const agents = (): number[] => processes(/^(\S*node( --\S+)* )?\S*(claude|codex|copilot|opencode|gemini)/);
  const sum = (pids: number[], of: (pid: number) => number): number => pids.reduce((total, pid) => total + of(pid), 0);
  const cpu = (): number[] => [own(), agents(), [host]].map((pids) => sum(pids, cpuWithChildren));
  const heap = await hostHeapMegabytes(sandbox);
  const [before, began] = [cpu(), Date.now()];
  let memory: number[] = [];
  const delays = await requestDelays(client, window, async () => {
    memory = await repeated(minutes * 4, () => sleep(15_000).then(() => sum(own(), megabytesOf)));
  });
  const [ownCpu, agentCpu, hostCpu] = cpu().map((ms, index) => ((ms - before[index]!) / (Date.now() - began)) * 100);
  const quarter = (index: number): number => median(memory.slice(index * minutes, (index + 1) * minutes));
  bound(`A day of ${minutes} minutes: turns finished`, day.done.turns, '');
  bound('Worktrees landed', day.done.landings, '');
  bound("Muster's processes, with their runs of git, of one core", ownCpu!, '%', 15);
  bound('Their memory, in the last quarter', quarter(3), 'MB', 300);
  bound('The same, in the second quarter', quarter(1), 'MB');
  bound('The whole extension host, of one core', hostCpu!, '%');
  bound('Its memory', megabytesOf(host), 'MB');
  bound('What its heap holds, at the start', heap, 'MB');
  bound('The same, at the end', await hostHeapMegabytes(sandbox), 'MB');
  bound('The agents, of one core', agentCpu!, '%');
  bound('Their memory', sum(agents(), megabytesOf), 'MB');
  const [all, alone] = [delays, delays.filter(({ queued }) => !queued)].map((some) => some.map(({ ms }) => ms));
  bound(`A request raised, to its row painted, p95 of ${all!.length}`, p95(all!), 'ms', 150);
  bound('The same, median', median(all!), 'ms');
  bound(`The same, p95 of the ${alone!.length} that followed no other redraw`, p95(alone!), 'ms', 150);

  await longestStall(client);
  let keys: number[][][] = [];
  const stall = await hostStall(sandbox, async () => {
    keys = await repeated(4, async () => [await keyDelays(window, chat), await keyDelays(window, bare)]);
  });
  const [typed, plain] = [0, 1].map((side) => p95(keys.flatMap((round) => round[side]!)));
  compare('Key to frame, p95', typed!, 'a bare textarea', plain!, 1.5);
  boundStall('Longest stall meanwhile, window or hub', stall, await longestStall(client));
  day.end();
  await workbench.stop();
  await client.stopHub();
}
