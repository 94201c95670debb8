import { nanoid } from 'nanoid';
import type { AcpCommand } from '../../../protocol/hub.ts';
import { obj } from '../../../protocol/json.ts';
import type { LiveStatus } from '../../../protocol/live.ts';
import type { AgentInfo } from '../../../protocol/session.ts';
import { findProgram, type Program, type ProgramSpec } from '../../base/program.ts';
import type { Agent, AgentEvent, AgentSession, Environment, Launch } from '../contract.ts';
import { Connection, type Listener } from './connection.ts';
import { controlsOf, shown } from './controls.ts';
import { AcpSession, type Additions } from './session.ts';

const DEAF: Listener = { update() {}, permission: async () => ({ outcome: { outcome: 'cancelled' } }) };

/** How an agent is started, and the setting that says so. */
export interface Command extends AcpCommand, Pick<ProgramSpec, 'setting' | 'installFrom'> {}

/** An ACP agent with an adapter of its own, which is offered where it is installed. */
export interface Installable {
  /** Also the name of its program, and of its `path` setting if it has one. */
  name: string;
  args: string[];
  /** Its npm package. */
  installFrom: string;
  /** Matches a word of any command that runs it. */
  program?: RegExp;
  make(command: Command): Agent;
}

/** Any program that speaks the Agent Client Protocol. */
export class AcpAgent implements Agent {
  readonly info: AgentInfo;
  readonly readOnly: Record<string, string> = {};
  /** The default of MCP's own library. */
  readonly toolSeconds: number = 60;

  constructor(
    name: string,
    protected readonly command: Command,
    label = name,
  ) {
    const lacks = {
      steer: `${label} takes no prompts in mid-turn.`,
      rewind: `${label} cannot take back a prompt.`,
      fork: `${label} cannot fork a session.`,
      forkInWorktree: `${label} cannot fork a session into another folder. Hand it off instead.`,
      terminal: `Muster knows no terminal command for ${label}.`,
      readOnly: `Muster cannot make ${label} read-only. It is only asked to change nothing.`,
      questions: `${label} cannot ask questions through Muster.`,
      facts: `Muster cannot see whether ${label} runs elsewhere.`,
      files: `Muster cannot read ${label}'s files, so only this session's title and markers are searchable.`,
    };
    this.info = { name, label, icon: 'agent', lacks };
  }

  home(_env: Environment['env']): string {
    return '';
  }

  program({ env }: Environment): Promise<Program> {
    return findProgram({ label: this.info.label, setting: 'muster.acp.agents', ...this.command }, env);
  }

  async trusts(_folder: string, _env: Environment['env']): Promise<boolean> {
    return false;
  }

  start(launch: Launch, emit: (event: AgentEvent) => void): Promise<AgentSession> {
    const environment = { ...launch, env: { ...launch.env, ...launch.variables } };
    return this.session(launch, emit).start((additions, listener) =>
      this.connect(environment, launch.workdir, listener, additions),
    );
  }

  async describe(environment: Environment, emptyFolder: string): Promise<Partial<LiveStatus>> {
    const connection = await this.connect(environment, emptyFolder, DEAF);
    return connection
      .call('session/new', { cwd: emptyFolder, mcpServers: [] })
      .then((opened) => ({ controls: shown(controlsOf(opened)) }))
      .finally(() => connection.process.end(true));
  }

  /** The command's own arguments, less those that make it speak ACP. */
  protected argsWithout(acp: RegExp): string[] {
    return (this.command.args ?? []).filter((word) => !acp.test(word));
  }

  protected session(launch: Launch, emit: (event: AgentEvent) => void): AcpSession {
    return new AcpSession(this.info, launch, emit);
  }

  private async connect(
    environment: Environment,
    cwd: string,
    listener: Listener,
    additions?: Additions,
  ): Promise<Connection> {
    const { label, lacks } = this.info;
    const found = await this.program(environment);
    // OpenCode also serves its approvals on a loopback port, to anyone unless it has a password. Any command may wrap
    // it.
    const program = { ...found, env: { ...found.env, OPENCODE_SERVER_PASSWORD: nanoid(32), ...additions?.env } };
    const connection = await Connection.open(
      program,
      [...(this.command.args ?? []), ...(additions?.args ?? [])],
      cwd,
      listener,
    );
    const { promptCapabilities } = connection.capabilities;
    lacks.resume = connection.reopening ? undefined : `${label} cannot load an earlier session.`;
    lacks.images = obj(promptCapabilities).image ? undefined : `${label} does not take images.`;
    return connection;
  }
}
