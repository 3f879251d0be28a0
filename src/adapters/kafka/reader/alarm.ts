/** An alarm is a wait that another part can cut short. It serves one waiter at a time. */
export class Alarm {
  private finish: (() => void) | undefined;

  /** Without a delay it lasts until `ring`. */
  wait(delayMs?: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = delayMs === undefined ? undefined : setTimeout(() => this.ring(), delayMs);
      this.finish = (): void => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  ring(): void {
    this.finish?.();
    this.finish = undefined;
  }
}
