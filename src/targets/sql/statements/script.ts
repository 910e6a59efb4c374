import { LadingError } from '../../../core/errors.js';
import { quoted } from '../../../core/wording.js';
import type { ParsedStatement, ScriptStep } from '../../target.js';
import type { Dialect } from '../session.js';
import { tokensOf } from '../syntax/tokens.js';
import { callsFunction, WriteDetector } from './write-detector.js';

function statementOf(tokens: string[], dialect: Dialect, detector: WriteDetector): ParsedStatement {
  const start = quoted(tokens.join('').trim().replace(/\s+/g, ' '));
  const written = tokens.filter((token) => token.trim() !== '');
  const words = written.map((token) => token.toUpperCase());
  if (dialect.endsTransaction(words)) {
    throw new LadingError(
      'invalid_setting',
      `${start} would commit or end the import's transaction, so it cannot be a statement. Run it before or after the import`,
    );
  }
  const parts = tokens.map((token) => {
    if (!/^\{.*\}$/.test(token)) return token;
    if (/^\{staging\}$/i.test(token)) return { staging: true } as const;
    if (/^\{content\}$/i.test(token)) return { file: 'content' } as const;
    if (/^\{filename\}$/i.test(token)) return { file: 'name' } as const;
    const parameter = /^\{param\.(.+)\}$/i.exec(token)?.[1];
    if (parameter) return { parameter };
    throw new LadingError(
      'invalid_setting',
      `${token} is not a known placeholder. A statement can have {Staging}, {Param.NAME}, {Merge.RECORD}, {FileName} and {Content}`,
    );
  });
  const writes = detector.writesOf(written);
  return {
    parts,
    start,
    isQuery: words[0] === 'SELECT',
    writes: writes !== 'nothing',
    changesRecords: writes === 'changes',
    callsFunction: callsFunction(words),
    callsProcedure: words[0] === 'CALL',
  };
}

/** Splits SQL at semicolons and around `{Merge…}`. Nothing in quotes or comments is split or substituted. */
export function parseScript(sql: string, dialect: Dialect): ScriptStep[] {
  const onComment = (comment: string) => {
    if (dialect.syntax.backslashes && /^\/\*M?!/.test(comment)) {
      throw new LadingError(
        'invalid_setting',
        `${quoted(comment)} is a comment that MySQL would run. Write it as plain SQL`,
      );
    }
  };
  const steps: ScriptStep[] = [];
  const detector = new WriteDetector();
  let tokens: string[] = [];
  for (const token of [...tokensOf(sql, { ...dialect.syntax, placeholders: true }, onComment), ';']) {
    const merge = /^\{merge\.(.+)\}$/i.exec(token)?.[1];
    if (token !== ';' && merge === undefined) {
      if (tokens.length > 0 || token.trim() !== '') tokens.push(token);
      continue;
    }
    if (tokens.length > 0) steps.push(statementOf(tokens, dialect, detector));
    tokens = [];
    if (merge !== undefined) steps.push({ merge });
  }
  return steps;
}
