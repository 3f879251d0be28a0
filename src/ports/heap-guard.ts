/** Collects garbage if there is too much of it. It is called often, with what the open windows are charged. */
export type HeapGuard = (windowBytes: number, taskCount: number) => void;
