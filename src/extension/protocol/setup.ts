/** One line of "Check Setup". A problem says what to do about it. */
export interface Check {
  subject: string;
  facts: string[];
  /** It is not installed, and need not be. */
  absent?: boolean;
  problem?: string;
}
