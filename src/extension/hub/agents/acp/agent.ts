import { nanoid } from 'nanoid';
import type { AcpCommand } from '../../../protocol/hub.ts';
import { type Json, obj } from '../../../protocol/json.ts';
import type { LiveStatus } from '../../../protocol/live.ts';
import type { AgentInfo } from '../../../protocol/session.ts';
import type { Agent, AgentEvent, AgentSession, Environment, Launch } from '../contract.ts';
import { findProgram, type Program } from '../../base/program.ts';
import { Connection, type Listener } from './connection.ts';
import { controlsOf, shown } from './controls.ts';
import { JournalRecorder, type Live, type Recorder } from './identity.ts';
import { AcpSession } from './session.ts';

const DEAF: Listener = { update() {}, permission: async () => ({ outcome: { outcome: 'cancelled' } }) };

/** Any program that speaks the Agent Client Protocol. */
export class AcpAgent implements Agent {
  readonly info: AgentInfo;
  readonly readOnly: Record<string, string> = {};
  /** The default of MCP's own library. */
  readonly toolSeconds: number = 60;

  constructor(
    name: string,
    private readonly command: AcpCommand,
    label = name,
  ) {
    const lacks = {
      steer: `${label} takes no prompts in mid-turn.`,
      rewind: `${label} cannot take back a prompt.`,
      fork: `${label} cannot fork a conversation.`,
      terminal: `Muster knows no terminal command for ${label}.`,
      readOnly: `Muster cannot make ${label} read-only. It is only asked to change nothing.`,
      files: `Muster cannot read ${label}'s files, so only this session's title and markers are searchable.`,
    };
    this.info = { name, label, icon: 'agent', lacks };
  }

  home(_env: Environment['env']): string {
    return '';
  }

  program({ env }: Environment): Promise<Program> {
    return findProgram({ label: this.info.label, command: this.command.command, setting: 'muster.acp.agents' }, env);
  }

  async trusts(): Promise<boolean> {
    return false;
  }

  async start(launch: Launch, emit: (event: AgentEvent) => void): Promise<AgentSession> {
    const session = new AcpSession(this.info, launch, (usual) => this.modeFor(launch, usual), emit);
    const connection = await this.connect({ ...launch, env: { ...launch.env, ...launch.variables } }, launch.workdir, {
      started: (link) => emit({ type: 'process', link }),
      update: (update) => session.update(this.standardized(update)),
      permission: (params, signal) => session.permission(params, signal),
    });
    return session
      .open(connection, (id, live) => this.recorder(launch, id, live))
      .catch(async (error: unknown) => {
        await connection.process.end(true);
        throw error;
      });
  }

  async describe(environment: Environment, emptyFolder: string): Promise<Partial<LiveStatus>> {
    const connection = await this.connect(environment, emptyFolder, DEAF);
    return connection
      .call('session/new', { cwd: emptyFolder, mcpServers: [] })
      .then((opened) => ({ controls: shown(controlsOf(opened)) }))
      .finally(() => connection.process.end(true));
  }

  /**
   * The mode for a session that came up in `usual`. Nothing says which of an agent's modes is wider, so a resume gets
   * its last.
   */
  protected modeFor({ resume, chosen, ceiling }: Launch, usual: string | undefined): string | undefined {
    return chosen.mode ?? (resume && usual ? ceiling.mode : undefined) ?? usual;
  }

  /** For an agent that says something its own way. */
  protected standardized(update: Json): Json {
    return update;
  }

  protected recorder({ journal, workdir }: Launch, id: string, _live: Live): Recorder {
    return new JournalRecorder(journal, id, workdir);
  }

  private async connect(environment: Environment, cwd: string, listener: Listener): Promise<Connection> {
    const { label, lacks } = this.info;
    const found = await this.program(environment);
    // OpenCode also serves its approvals on a loopback port, to anyone unless it has a password. Any command may wrap
    // it.
    const program = { ...found, env: { ...found.env, OPENCODE_SERVER_PASSWORD: nanoid(32) } };
    const connection = await Connection.open(program, this.command.args ?? [], cwd, listener);
    const { promptCapabilities } = connection.capabilities;
    lacks.resume = connection.reopening ? undefined : `${label} cannot load an earlier conversation.`;
    lacks.images = obj(promptCapabilities).image ? undefined : `${label} does not take images.`;
    return connection;
  }
}
