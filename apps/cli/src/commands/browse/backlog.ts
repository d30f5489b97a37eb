/** Keeps actions in order until it is released, and runs later ones at once. */
export class Backlog {
  private held: (() => void)[] | undefined = [];

  run(action: () => void): void {
    if (this.held) this.held.push(action);
    else action();
  }

  release(): void {
    const { held = [] } = this;
    this.held = undefined;
    for (const action of held) action();
  }
}
