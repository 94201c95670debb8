const MB = 1024 * 1024;

/** The limits on what people and agents give Muster. docs/limits.md states these, and those of single parts. */
export const LIMITS = {
  promptCharacters: 1_000_000,
  imageBytes: 5 * MB,
  imagesPerPrompt: 10,
  queuedPrompts: 100,
  titleCharacters: 200,
  markerNameCharacters: 200,
  markerNoteCharacters: 10_000,
  commentCharacters: 20_000,
  commentedFileBytes: 4 * MB,
  spawnedRunning: 4,
  spawnDepth: 3,
  delegatedTasks: 20,
  reviewRounds: 10,
  recordBytes: 64 * MB,
  compressedTranscriptBytes: 512 * MB,
  outputBytes: 8 * MB,
  findCharacters: 1000,
  findHits: 10_000,
  messagesPerPage: 100_000,
  snapshotFileBytes: 10 * MB,
  /** For the uncommitted files of one snapshot, and for the changed files of one turn. */
  snapshotBytes: 200 * MB,
  snapshotFiles: 10_000,
  /** How much is kept of the end of a setup's or a check's output. */
  commandOutputCharacters: 20_000,
  /** An ignored folder that is larger, such as node_modules, is not saved when its worktree is removed. */
  savedFolderBytes: 10 * MB,
  commandCharacters: 2000,
  attempts: 8,
  startedTogether: 200,
  selectedSessions: 1000,
  /** A larger count of one kind in one request is taken for a fault in its record. */
  requestTokens: 100_000_000,
} as const;

export const megabytes = (bytes: number): string => `${Math.round((bytes / MB) * 10) / 10} MB`;
