/** The user asked for something that can't be done. The message is printed, and the exit code is 2. */
export class UsageError extends Error {}
