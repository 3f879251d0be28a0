import { groupedBy } from './lines';

/** Fewer numbered topics are spelt out. */
const LEAST_NUMBERED = 3;

interface Node {
  readonly children: Map<string, Node>;
  isEnd: boolean;
}

function literalOf(topic: string): string {
  return topic.replaceAll('.', '\\.');
}

function templateOf(topic: string): string {
  return literalOf(topic).replace(/\d+/g, '\\d+');
}

function patternOf({ children, isEnd }: Node): string {
  const branches = [...children].map(([token, child]) => token + patternOf(child));
  if (branches.length === 0 || (branches.length === 1 && !isEnd)) return branches.join('');
  return `(?:${branches.join('|')})${isEnd ? '?' : ''}`;
}

/** The names have one template. Only the numbers in which they differ are left open. */
function numberedPatternOf(topics: readonly string[]): string {
  const parts = topics.map((topic) => literalOf(topic).split(/(\d+)/));
  return parts[0].map((part, index) => (parts.every((own) => own[index] === part) ? part : '\\d+')).join('');
}

/** Writes regexes that fit some topics of a cluster and none of its others. */
export class TopicRegexes {
  private readonly kinCounts: ReadonlyMap<string, number>;

  constructor(allTopics: Iterable<string>) {
    this.kinCounts = new Map(groupedBy(allTopics, templateOf).map((kin) => [templateOf(kin[0]), kin.length]));
  }

  /** Topics that differ only in their numbers share a `\d+`, if the cluster has no other of the kind. */
  of(topics: readonly string[]): string {
    const patterns = groupedBy(topics, templateOf).flatMap((kin) => {
      const isWhole = kin.length >= LEAST_NUMBERED && kin.length === this.kinCounts.get(templateOf(kin[0]));
      return isWhole ? [numberedPatternOf(kin)] : kin.map(literalOf);
    });
    const root: Node = { children: new Map(), isEnd: false };
    for (const pattern of patterns) {
      let node = root;
      for (const token of pattern.split(/(?<=[._-])/)) {
        const child = node.children.get(token) ?? { children: new Map<string, Node>(), isEnd: false };
        node.children.set(token, child);
        node = child;
      }
      node.isEnd = true;
    }
    return `^${patternOf(root)}$`;
  }
}
