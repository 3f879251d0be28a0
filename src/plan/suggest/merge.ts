import { entryOf, type FieldEntry, fieldLine, groupedBy, type Line, type Proposal } from './lines';
import { canBeListed } from './states';

/** Topics with the same fields get one window size, for joins, unless their rates differ by more. */
const MOST_SIZE_RATIO = 6;
const MAX_DOUBTS = 12;
/** With fewer, whole rules are no longer and easier to read. */
const LEAST_OVERRIDES = 3;

export interface SuggestedRule {
  readonly topics: readonly string[];
  readonly proposal: Proposal;
}

/** Entries of `fields` for some topics of a rule. */
export interface SuggestedOverride {
  readonly topics: readonly string[];
  readonly lines: readonly Line[];
}

interface Cluster {
  readonly topics: string[];
  proposal: Proposal;
  shortestMs: number;
}

function isField(line: Line): boolean {
  return line.key === 'fields';
}

function textOf({ key, value }: Line): string {
  return JSON.stringify([key, value]);
}

/** The settings in force, without their reasons. */
export function signatureOf(lines: readonly Line[]): string {
  return lines
    .filter((line) => !line.isOff)
    .map(textOf)
    .sort()
    .join();
}

function unionOf<Item>(a: readonly Item[] = [], b: readonly Item[] = []): Item[] {
  return [...new Set([...a, ...b])];
}

/** Whether a topic that has no such entry for the field can take it. */
function suits({ match, kind, range }: FieldEntry, other: Proposal): boolean {
  if (kind !== 'angle') return kind === undefined || kind === 'gauge' || !other.falling.has(match);
  const doubts = other.lines.filter((line) => isField(line) && line.isOff).map(entryOf);
  return doubts.some((doubt) => doubt.match === match && doubt.kind === kind && String(doubt.range) === String(range));
}

/** Absent where the two topics need different entries for the field. */
function joinedLine(lines: readonly (Line | undefined)[], proposals: readonly Proposal[]): Line | undefined {
  const weightOf = (line: Line | undefined): number =>
    line
      ? 1 + Number(entryOf(line).missing_values !== undefined) + 2 * Number((entryOf(line).kind ?? 'gauge') !== 'gauge')
      : 0;
  const lead = Number(weightOf(lines[1]) > weightOf(lines[0]));
  const [line, otherLine] = [lines[lead] as Line, lines[1 - lead]];
  const [entry, other] = [entryOf(line), otherLine && entryOf(otherLine)];
  if (other?.kind !== entry.kind && !((other?.kind ?? 'gauge') === 'gauge' && suits(entry, proposals[1 - lead])))
    return undefined;
  if (!other) return line;
  const differs = (key: 'range' | 'operations'): boolean =>
    other.kind === entry.kind && String(other[key]) !== String(entry[key]);
  if (
    differs('range') ||
    differs('operations') ||
    (entry.wraps_at ?? other.wraps_at) !== (other.wraps_at ?? entry.wraps_at)
  )
    return undefined;
  const [missing, states] = [
    unionOf(entry.missing_values, other.missing_values),
    unionOf(entry.states, other.states).sort(),
  ];
  if (!canBeListed(states)) return undefined;
  const lists = { ...(missing.length > 0 && { missing_values: missing }), ...(states.length > 0 && { states }) };
  return fieldLine({ ...other, ...entry, ...lists }, line.why);
}

function joinedFields(a: Proposal, b: Proposal): Line[] | undefined {
  const byName = [a, b].map(
    ({ lines }) =>
      new Map(lines.filter((line) => isField(line) && !line.isOff).map((line) => [entryOf(line).match, line])),
  );
  // An entry for all other fields must stay the last.
  const names = unionOf([...byName[0].keys()], [...byName[1].keys()]).sort(
    (x, y) => Number(x === '*') - Number(y === '*'),
  );
  const lines = names.map((name) =>
    joinedLine(
      byName.map((own) => own.get(name)),
      [a, b],
    ),
  );
  return lines.every((line) => line !== undefined) ? lines : undefined;
}

/** `a` with these entries of `fields`, the longer durations of the two, and the doubts of both that still stand. */
function joined(a: Proposal, b: Proposal, fields: readonly Line[]): Proposal {
  const isSettled = (doubt: Line): boolean =>
    isField(doubt) &&
    fields.map(entryOf).some(({ match, kind = 'gauge' }) => match === entryOf(doubt).match && kind !== 'gauge');
  const doubts = new Map<string, Line>();
  for (const line of [...a.lines, ...b.lines]) {
    if (line.isOff && !isSettled(line) && !doubts.has(textOf(line)) && doubts.size < MAX_DOUBTS)
      doubts.set(textOf(line), line);
  }
  return {
    lines: [...doubts.values(), ...a.lines.filter((line) => !line.isOff && !isField(line)), ...fields],
    windowSize: b.windowSize.ms > a.windowSize.ms ? b.windowSize : a.windowSize,
    windowExpires: b.windowExpires.ms > a.windowExpires.ms ? b.windowExpires : a.windowExpires,
    shape: a.shape,
    falling: new Set([...a.falling, ...b.falling]),
  };
}

/** What topics of one rule must share. A wait that is short beside the window delays nobody, so it may differ. */
function commonPartOf({ lines, windowSize, windowExpires }: Proposal): string {
  const waitMs = windowExpires.ms <= Math.max(5000, windowSize.ms) ? 0 : windowExpires.ms;
  return `${waitMs} ${signatureOf(lines.filter((line) => !isField(line)))}`;
}

/** Topics with the same fields pool their evidence: a sentinel that one has shown is one in all of them. */
function clustersOfOneShape(topics: readonly (readonly [string, Proposal])[]): Cluster[] {
  const clusters: Cluster[] = [];
  for (const [topic, proposal] of topics) {
    const sizeMs = proposal.windowSize.ms;
    const absorbs = (cluster: Cluster): boolean => {
      const shortestMs = Math.min(cluster.shortestMs, sizeMs);
      if (Math.max(cluster.proposal.windowSize.ms, sizeMs) > MOST_SIZE_RATIO * shortestMs) return false;
      const fields = joinedFields(cluster.proposal, proposal);
      if (!fields) return false;
      Object.assign(cluster, { proposal: joined(cluster.proposal, proposal, fields), shortestMs }).topics.push(topic);
      return true;
    };
    if (!clusters.some(absorbs)) clusters.push({ topics: [topic], proposal, shortestMs: sizeMs });
  }
  return clusters;
}

function fieldsOf({ proposal }: SuggestedRule): Line[] {
  return proposal.lines.filter((line) => isField(line) && !line.isOff);
}

function joinedRule(rules: readonly SuggestedRule[], fields: readonly Line[]): SuggestedRule {
  const proposal = rules.map((rule) => rule.proposal).reduce((a, b) => joined(a, b, fields));
  return { topics: rules.flatMap((rule) => rule.topics).sort(), proposal };
}

/** As few rules as give each topic its settings. */
export function mergeProposals(proposals: ReadonlyMap<string, Proposal>): {
  rules: SuggestedRule[];
  overrides: SuggestedOverride[];
} {
  const clusters = groupedBy(proposals, ([, proposal]) => `${proposal.shape} ${commonPartOf(proposal)}`).flatMap(
    clustersOfOneShape,
  );
  const rules: SuggestedRule[] = [];
  const overrides: SuggestedOverride[] = [];
  for (const alike of groupedBy(clusters, ({ proposal }) => `${proposal.windowSize.ms} ${commonPartOf(proposal)}`)) {
    const variants = groupedBy(alike, (cluster) => signatureOf(fieldsOf(cluster))).map((same) =>
      joinedRule(same, fieldsOf(same[0])),
    );
    const special = variants.filter((variant) => fieldsOf(variant).length > 0);
    if (special.length < LEAST_OVERRIDES) {
      rules.push(...variants);
      continue;
    }
    overrides.push(...special.map(({ topics, proposal }) => ({ topics, lines: proposal.lines.filter(isField) })));
    const withoutFields = (variant: SuggestedRule): SuggestedRule =>
      special.includes(variant)
        ? {
            ...variant,
            proposal: { ...variant.proposal, lines: variant.proposal.lines.filter((line) => !isField(line)) },
          }
        : variant;
    rules.push(joinedRule(variants.map(withoutFields), []));
  }
  return { rules, overrides };
}
