/** One line of "Check Setup". A problem says what to do about it. */
export interface Check {
  subject: string;
  facts: string[];
  problem?: string;
}
