/** The names that mean one field, since one is an Avro alias of another. */
export class FieldAliases {
  /** Grows with each change, after which all that was bound to names must be bound again. */
  revision = 0;
  private readonly groups = new Map<string, readonly string[]>();

  /** It includes `name`. */
  namesOf(name: string): readonly string[] {
    return this.groups.get(name) ?? [name];
  }

  link(one: string, other: string): void {
    if (!this.namesOf(one).includes(other)) this.regroup([...this.namesOf(one), ...this.namesOf(other)].sort());
  }

  unlink(name: string): void {
    const others = this.namesOf(name).filter((one) => one !== name);
    if (this.groups.delete(name)) this.regroup(others);
  }

  private regroup(names: readonly string[]): void {
    for (const name of names) this.groups.set(name, names);
    this.revision++;
  }
}
