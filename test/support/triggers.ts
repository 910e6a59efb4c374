import type { Trial } from './trial.js';

/** Puts a trigger on the table `t`. */
export function trigger(
  t: Trial,
  event: string,
  bodies: { sqlite?: string; postgres: string; mysql?: string },
): Promise<void> {
  const name = event.replaceAll(' ', '_').toLowerCase();
  return t.sql({
    sqlite: `CREATE TRIGGER ${name} ${event} ON t BEGIN ${bodies.sqlite}; END`,
    postgres: `CREATE FUNCTION ${name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ${bodies.postgres}; RETURN NEW; END $$;
      CREATE TRIGGER ${name} ${event} ON t FOR EACH ROW EXECUTE FUNCTION ${name}()`,
    mysql: `CREATE TRIGGER ${name} ${event} ON t FOR EACH ROW ${bodies.mysql}`,
  });
}

/** Has the table `t` refuse the rows for which a condition holds. */
export async function veto(t: Trial, condition: string, raise = 'ABORT'): Promise<void> {
  for (const event of ['BEFORE INSERT', 'BEFORE UPDATE']) {
    await trigger(t, event, {
      sqlite: `SELECT RAISE(${raise}, 'unlucky') WHERE ${condition}`,
      postgres: `IF ${condition} THEN RAISE 'unlucky'; END IF`,
      mysql: `IF ${condition} THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'unlucky'; END IF`,
    });
  }
}
