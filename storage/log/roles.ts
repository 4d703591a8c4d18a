/**
 * Who was promoted over whom. Each fence and each manifest says so, which lets a node that is restarted with its old
 * flags keep its new role. Nothing here elects anyone.
 */

/** The oldest are forgotten. */
const MAX_DEPOSED = 100;

/** Stored as JSON. */
export interface Roles {
  readonly primary: string;
  /** It was started as a standby. */
  readonly isPromoted: boolean;
  /** These come back as standbys, until they are promoted themselves. */
  readonly deposed: readonly string[];
}

export interface Node {
  readonly name: string;
  readonly isStandby: boolean;
}

/** The roles once a process has taken over, given those before. Nothing, if it must not. */
export type Succession = (before: Roles | undefined) => Roles | undefined;

export function atStart({ name, isStandby }: Node): Succession {
  return (before) => {
    if (before?.primary === name && (before.isPromoted || !isStandby)) return before;
    if (isStandby || before?.deposed.includes(name)) return undefined;
    return { primary: name, isPromoted: false, deposed: before?.deposed ?? [] };
  };
}

export function atPromotion({ name }: Node): Succession {
  return (before) => {
    const deposed = before ? [...before.deposed, before.primary] : [];
    return { primary: name, isPromoted: true, deposed: deposed.filter((each) => each !== name).slice(-MAX_DEPOSED) };
  };
}
