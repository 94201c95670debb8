// A working morning, which the real agents have in a throwaway home while the demo starts.
import fs from 'node:fs';
import path from 'node:path';
import pLimit from 'p-limit';
import { Client, type Page } from '../../test/support/client.ts';
import { Sandbox } from '../../test/support/sandbox.ts';
import { until } from '../../test/support/until.ts';
import { PROJECTS } from './project.ts';
import { LAST_WEEK, type Scene, SCENES, stepsFor } from './scenes.ts';

export const STORAGE = 'data/User/globalStorage/muster.muster';
/** Codex's scripted model has no list price. */
export const PRICES = { 'scripted-model': { input: 5, output: 30 } };
const PATIENCE_MS = 120_000;
const HOUR_MS = 3_600_000;

/** Runs scenes through the hub, and answers for the person. */
class Stage {
  private readonly fewAtATime = pLimit(4);

  private constructor(readonly client: Client) {}

  static async open(sandbox: Sandbox, runtime?: string): Promise<Stage> {
    const folders = Object.keys(PROJECTS).map((name) => path.join(sandbox.home, name));
    return new Stage(
      await Client.connect(sandbox, { folders, storage: STORAGE, runtime, settings: { prices: PRICES } }),
    );
  }

  /** Allows whatever the agent asks until `isReady`, which by default is the end of its turn. */
  play({ agent, project, prompt }: Scene, isReady = hasAnswered, worktree = false): Promise<Page> {
    return this.fewAtATime(async () => {
      const { hub, sandbox } = this.client;
      const page = await this.client.open(
        (await hub.createBlank({ agent, workdir: path.join(sandbox.home, project), worktree })).key,
      );
      await page.send(prompt);
      await until(
        async () => isReady(page) || void (page.fields.requests.length && (await page.decide(true))),
        () => `the demo's session "${prompt}": ${page.fields.problem?.text ?? page.lines.join('\n')}`,
        PATIENCE_MS,
      );
      return page;
    });
  }
}

const hasAnswered = ({ session, messages }: Page): boolean =>
  session.activity.value === 'idle' && messages.at(-1)?.kind === 'assistant';
const asks = ({ fields }: Page): boolean => fields.requests.length > 0;
const works = ({ messages }: Page): boolean => messages.some(({ kind }) => kind === 'tool');

/** Sessions cannot be had in the past, so these are had now, and the times in their transcripts are moved back. */
async function haveLastWeek(sandbox: Sandbox, runtime?: string): Promise<void> {
  const stage = await Stage.open(sandbox, runtime);
  const pages = await Promise.all(LAST_WEEK.map((each) => stage.play(each)));
  await stage.client.stopHub();
  // What was counted today is counted again, on its new day.
  for (const name of fs.readdirSync(path.join(sandbox.root, STORAGE)))
    if (/^(usage|index)/.test(name)) fs.rmSync(path.join(sandbox.root, STORAGE, name), { recursive: true });
  const files = fs
    .readdirSync(sandbox.home, { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.jsonl'));
  for (const [index, { session }] of pages.entries()) {
    const file = path.join(
      sandbox.home,
      files.find((each) => each.includes(session.id!.split(':')[1]!))!,
    );
    const back = (Math.floor(index / 2) + 1) * 24 * HOUR_MS + (index % 2) * HOUR_MS;
    const earlier = (time: string): string => new Date(Date.parse(time) - back).toISOString();
    fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace(/(?<="timestamp":")[^"]+/g, earlier));
    fs.utimesSync(file, new Date(Date.now() - back), new Date(Date.now() - back));
  }
}

async function markAndReview({ client }: Stage, rounding: Page, linked: Page[]): Promise<void> {
  const idOf = (words: string): string => rounding.messages.find(({ text }) => text.includes(words))!.id;
  await rounding.act('createMarker', { kind: 'bug', name: 'Unrounded discount', messageId: idOf('never rounded') });
  await rounding.act('createMarker', {
    kind: 'decision',
    name: 'Round once, at the discount',
    messageId: idOf('Fixed,'),
  });
  for (const { key } of linked) await rounding.act('link', { targetKey: key });
  const request = { agent: 'codex', workdir: client.sandbox.project, sourceKey: rounding.key };
  const { key } = await client.hub.startReview({ ...request, scope: { type: 'uncommitted' } });
  await until(() => client.rows.get(key)?.review?.state === 'complete', 'the review', PATIENCE_MS);
}

async function haveMorning(sandbox: Sandbox, runtime?: string): Promise<void> {
  const stage = await Stage.open(sandbox, runtime);
  const {
    rounding,
    explain,
    expiry,
    trim,
    backoff,
    rollback,
    node,
    delegate,
    tax,
    numbers,
    coverage,
    history,
    replay,
    restore,
  } = SCENES;
  // Sessions that work in one checkout at once would each be in doubt about who changed a file.
  const [fixed] = await Promise.all([
    ...[rounding, rollback, node].map((each) => stage.play(each)),
    ...[expiry, trim, backoff].map((each) => stage.play(each, hasAnswered, true)),
  ]);
  const hasTasks = ({ fields }: Page): boolean =>
    fields.cards.filter(({ target }) => target?.finished ?? target?.request).length === 3;
  const [explained, measuring] = await Promise.all([
    stage.play(explain),
    // Nothing lands in a checkout in which an agent is at work, so those that stay at work in the shop get a worktree.
    stage.play(coverage, asks, true),
    stage.play(delegate, hasTasks, true),
    ...[tax, history].map((each) => stage.play(each, asks)),
    stage.play(replay, works, true),
    stage.play(restore, works),
  ]);
  // The question comes last, so that the inbox opens on a request that one key answers.
  await stage.play(numbers, asks);
  await markAndReview(stage, fixed!, [measuring!, explained]);
}

/** `runtime` is the Node that runs the hub. */
export async function createDemoHome(runtime?: string): Promise<Sandbox> {
  const { shop, ...others } = PROJECTS;
  const sandbox = await Sandbox.create('shop', shop);
  try {
    for (const folder of [
      sandbox.project,
      ...Object.entries(others).map(([name, files]) => sandbox.repository(name, files)),
    ])
      sandbox.trustInAgents(folder);
    sandbox.script.translate = stepsFor;
    await haveLastWeek(sandbox, runtime);
    await haveMorning(sandbox, runtime);
    return sandbox;
  } catch (error) {
    sandbox.dispose();
    throw error;
  }
}
