// The refusals that an agent can do something about, each with the prompt that asks it to.
import { someOf } from '../../../protocol/changes.ts';
import { fenced, withoutEscapes } from '../../../protocol/text.ts';

const PROMPT_OUTPUT_CHARACTERS = 6000;

export class Fixable extends Error {
  constructor(
    reason: string,
    readonly prompt: string,
    readonly output?: string,
  ) {
    super(reason);
  }
}

const endOf = (output: string): string => fenced(withoutEscapes(output).slice(-PROMPT_OUTPUT_CHARACTERS).trim());

export const conflict = (base: string, files: string[]): Fixable =>
  new Fixable(
    `It conflicts with ${base} in ${someOf(files)}.`,
    `This worktree conflicts with the local branch ${base} in:\n\n${fenced(files.slice(0, 100).join('\n'))}\n\nCommit your work, merge ${base} into it, resolve the conflicts so that the intent of both sides stays, and commit the merge.`,
  );

export const leftMarkers = (files: string[]): Fixable =>
  new Fixable(
    `It has conflict markers in ${someOf(files)}.`,
    `These files have conflict markers:\n\n${fenced(files.slice(0, 100).join('\n'))}\n\nResolve them so that the intent of both sides stays. If a file is meant to have them, give it \`conflict-marker-size=32\` in .gitattributes.`,
  );

/** `mergedWith` is the base, if it has commits that the worktree lacks and the check ran with those. */
export const failedCheck = (command: string, output: string, mergedWith?: string): Fixable =>
  new Fixable(
    `The check "${command}" failed${mergedWith ? ` on the result of merging with ${mergedWith}` : ''}.`,
    `The check failed${mergedWith ? ` on this work merged with the local branch ${mergedWith}. Commit your work and merge ${mergedWith} to see that` : ''}. Find the cause and fix it.\n\n${fenced(command, 'sh')}\n\n${endOf(output)}`,
    output,
  );

export const failedCommit = (output: string): Fixable =>
  new Fixable(
    `Git refused the commit: ${withoutEscapes(output).trim().split('\n').slice(-3).join(' ').slice(-300) || 'a hook failed.'}`,
    `Git refused to commit this work. If a hook found a fault in it, fix that.\n\n${endOf(output)}`,
    output,
  );
