// Detects from a statement's words whether it may change the database. If in doubt, it assumes that it does.

/** `inserts` only adds records. `changes` may also update or delete existing ones. */
export type Writes = 'nothing' | 'inserts' | 'changes';

const MODIFIER = /^(?:LOW_PRIORITY|HIGH_PRIORITY|DELAYED|QUICK|IGNORE|OR|ROLLBACK|ABORT|FAIL|REPLACE|INTO|FROM|ONLY)$/;
const TEMPORARY = /^TEMP(?:ORARY)?$/;
/** After these, INSERT, UPDATE and DELETE belong to a clause, as in FOR UPDATE and ON DELETE. */
const BEFORE_CLAUSE = /^(?:FOR|KEY|DO|ON|THEN|OR|CONFLICT|AS|COMMIT|\.)$/;
/** Statements that write only through an INSERT, UPDATE, DELETE or INTO that is in their text. */
const WRITES_ARE_EXPLICIT =
  /^(?:SELECT|WITH|VALUES|TABLE|SHOW|SET|EXPLAIN|ANALYZE|LOCK|INSERT|REPLACE|UPDATE|DELETE|MERGE|\()$/;

const KNOWN_TO_READ = /^(?:COUNT|SUM|MIN|MAX|AVG|COALESCE|CAST|EXISTS|SET_CONFIG)$/;

/** Whether a query has the form that is used to run a function: `SELECT name(…)` or `SELECT * FROM name(…)`. */
export function callsFunction(words: string[]): boolean {
  const [, name] = /^SELECT (?:\* FROM )?(?:\S+ \. )?(\S+) \(/.exec(words.slice(0, 7).join(' ')) ?? [];
  return name !== undefined && !KNOWN_TO_READ.test(name) && !words.includes('INTO');
}

/** Reads the statements of one script in order, and remembers the temporary tables that they make. */
export class WriteDetector {
  /** Names as they were written. Whether two spellings are one table depends on the database. */
  readonly #temporary = new Set<string>();
  #tokens: string[] = [];

  /** Takes a statement's tokens, without spaces. */
  writesOf(tokens: string[]): Writes {
    this.#tokens = tokens;
    if (!WRITES_ARE_EXPLICIT.test(this.#word(0)) && !this.#definesTemporary()) return 'changes';
    let writes: Writes = 'nothing';
    for (let i = 0; i < tokens.length; i++) {
      const verb = this.#word(i);
      if (verb === 'INTO' && !this.#selectsIntoTemporary(i + 1)) writes = 'inserts';
      if (!this.#startsWrite(i)) continue;
      const target = this.#skip(i + 1, MODIFIER);
      const isInsert = verb === 'INSERT' || verb === 'REPLACE';
      if (!this.#writesTemporary(verb, target)) {
        if (!isInsert) return 'changes';
        writes = 'inserts';
      }
      i = target;
    }
    return writes;
  }

  #word(i: number): string {
    return this.#tokens[i]?.toUpperCase() ?? '';
  }

  #skip(from: number, pattern: RegExp): number {
    let i = from;
    while (pattern.test(this.#word(i))) i++;
    return i;
  }

  #startsWrite(i: number): boolean {
    const [before, word, next] = [this.#word(i - 1), this.#word(i), this.#word(i + 1)];
    // MariaDB has "SET STATEMENT … FOR UPDATE t SET …".
    const isFirst = i === 0 || (before === 'FOR' && this.#word(0) === 'SET');
    if (!isFirst && BEFORE_CLAUSE.test(before)) return false;
    if (word === 'REPLACE' || word === 'MERGE') return isFirst || next === 'INTO';
    // MySQL also has a function called INSERT.
    return word === 'UPDATE' || word === 'DELETE' || (word === 'INSERT' && next !== '(');
  }

  /** If a temporary table is named at this position, returns the position after its name. */
  #afterTemporary(i: number): number | undefined {
    if (this.#word(i + 1) === '.') {
      const schema = this.#word(i);
      return schema === 'PG_TEMP' ? i + 3 : schema === 'TEMP' ? this.#afterTemporary(i + 2) : undefined;
    }
    return this.#word(i) === '{STAGING}' || this.#temporary.has(this.#tokens[i] ?? '') ? i + 1 : undefined;
  }

  /** MySQL's UPDATE and DELETE can join tables, and write to any of them. */
  #writesTemporary(verb: string, target: number): boolean {
    if (verb === 'DELETE' && this.#word(target + 1) === 'FROM') {
      const end = this.#afterTemporary(target + 2);
      const name = end && (end === target + 3 && this.#afterTemporary(target) ? end - 1 : this.#skip(end, /^AS$/));
      return name !== undefined && this.#tokens[name] === this.#tokens[target];
    }
    const end = this.#afterTemporary(target);
    if (end === undefined) return false;
    if (verb !== 'UPDATE') return this.#word(end) !== ',';
    const alias = this.#skip(end, /^AS$/);
    if (this.#word(end) === 'SET' || this.#word(alias + 1) === 'SET') return true;
    return this.#assignsOnlyTo([this.#tokens[end - 1], this.#tokens[alias]], alias);
  }

  /** Whether each assignment of an UPDATE names its table, by one of these names. */
  #assignsOnlyTo(names: (string | undefined)[], from: number): boolean {
    let [depth, isAssigning] = [0, false];
    for (let i = from; i < this.#tokens.length; i++) {
      const word = this.#word(i);
      if (word === '(' || word === ')') depth += word === '(' ? 1 : -1;
      if (depth !== 0 || !(word === 'SET' || (isAssigning && word === ','))) continue;
      if (!names.includes(this.#tokens[i + 1]) || this.#word(i + 2) !== '.') return false;
      isAssigning = true;
    }
    return isAssigning;
  }

  /** For SELECT … INTO. MySQL's `@name` is a variable. */
  #selectsIntoTemporary(i: number): boolean {
    if (!TEMPORARY.test(this.#word(i)) || this.#word(i + 1) === 'FROM') return this.#word(i) === '@';
    this.#temporary.add(this.#tokens[this.#skip(i + 1, /^TABLE$/)] ?? '');
    return true;
  }

  /** Whether the statement makes, alters, empties or drops only something temporary. */
  #definesTemporary(): boolean {
    const verb = this.#word(0);
    const scope = this.#skip(1, /^(?:OR|REPLACE|GLOBAL|LOCAL|UNIQUE)$/);
    const isTemporary = verb !== 'TRUNCATE' && TEMPORARY.test(this.#word(scope));
    const kind = this.#word(isTemporary ? scope + 1 : scope);
    const name = this.#skip(isTemporary ? scope + 1 : scope, /^(?:TABLE|IF|NOT|EXISTS|ONLY)$/);
    if (verb === 'CREATE') {
      if (kind === 'INDEX')
        return this.#afterTemporary(this.#tokens.findIndex((_, i) => this.#word(i) === 'ON') + 1) !== undefined;
      if (isTemporary && kind === 'TABLE') this.#temporary.add(this.#tokens[name] ?? '');
      // A write to a temporary view reaches the table behind it, so a view's name is not remembered.
      return isTemporary && kind !== 'TRIGGER';
    }
    if (verb === 'ALTER') return kind === 'TABLE' && this.#afterTemporary(name) !== undefined;
    if (verb !== 'TRUNCATE' && !(verb === 'DROP' && kind === 'TABLE')) return false;
    const names = this.#tokens.flatMap((token, i) => (i === name ? i : token === ',' ? i + 1 : []));
    const areTemporary = isTemporary || names.every((i) => this.#afterTemporary(i) !== undefined);
    if (verb === 'DROP') for (const i of names) this.#temporary.delete(this.#tokens[i] ?? '');
    return areTemporary;
  }
}
