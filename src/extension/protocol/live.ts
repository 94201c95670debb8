import { LIMITS, megabytes } from './limits.ts';
import type { SentImage } from './message.ts';
import { count } from './text.ts';

export interface Prompt {
  text: string;
  images: SentImage[];
  /** The person wrote it in a composer. An agent may take only such a prompt as their consent. */
  typed?: boolean;
  /** The session that wrote it, and the label of its agent. */
  from?: { id: string; agent: string };
}

export interface Option {
  value: string;
  label: string;
  description?: string;
}

/** A setting of a session, with the options that its agent lists. `model`, `effort` and `mode` are the usual ids. */
export interface Control {
  id: string;
  label: string;
  value: string | null;
  options: Option[];
}

export interface SlashCommand {
  name: string;
  description: string;
  hint?: string;
  needsTerminal?: boolean;
}

/** How full the model's context is, in tokens. */
export interface Context {
  used: number;
  size: number;
}

export interface BackgroundTask {
  id: string;
  title: string;
  /** It is a subagent, and not a command. */
  subagent?: boolean;
}

/** What only a running agent can report. */
export interface LiveStatus {
  controls: Control[];
  commands: SlashCommand[];
  context: Context | null;
  tasks: BackgroundTask[];
  /** A passing state of the turn, such as a retry. */
  note: string | null;
  /** The agent is itself waiting for a limit of the plan to reset at this time, and will then go on. */
  waitsUntil: number | null;
  /** Something that went wrong beside the turn, such as a hook or an MCP server. */
  warning: string | null;
}

export const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];

export function imageRefusal(mediaType: string, bytes: number): string | undefined {
  if (!IMAGE_TYPES.includes(mediaType)) return `Agents take PNG, JPEG, GIF and WebP images, not ${mediaType}.`;
  if (bytes <= LIMITS.imageBytes) return undefined;
  return `This image is ${megabytes(bytes)}; the limit is ${megabytes(LIMITS.imageBytes)}.`;
}

/** Why a prompt cannot be sent, if it cannot. */
export function promptRefusal({ text, images }: Prompt): string | undefined {
  if (!text.trim() && !images.length) return 'The prompt is empty.';
  if (text.length > LIMITS.promptCharacters) {
    return `This prompt has ${count(text.length, 'character')}; the limit is ${LIMITS.promptCharacters.toLocaleString('en')}.`;
  }
  if (images.length > LIMITS.imagesPerPrompt) return `A prompt takes ${LIMITS.imagesPerPrompt} images at most.`;
  return images.map((image) => imageRefusal(image.mediaType, Math.floor(image.data.length * 0.75) - 2)).find(Boolean);
}
