// A template's statements, checked against its records and parameters.

import type { Path } from '../../config/schema-issues.js';
import type { Parameter } from '../../config/template/parameters.js';
import type { Template } from '../../config/template/schema.js';
import { type IssueCollector, LadingError, type Location } from '../../core/errors.js';
import { at } from '../../core/lists.js';
import { nameFinder, suggestion } from '../../core/names.js';
import { quoted } from '../../core/wording.js';
import type { FilePart, Located, Script, ScriptStep, Statement } from '../../targets/target.js';
import type { ParameterBinder } from './parameter-binder.js';

export interface CompiledScript {
  script: Script;
  usesStaging: boolean;
  /** A statement may change the staging table before a merge, which then has to read it. */
  mapsFromStaging: boolean;
  usedParameters: Set<Parameter>;
  /** What `{Content}` and `{FileName}` are bound to, if a statement names them. The run fills them in. */
  file: Partial<Record<FilePart, { value: string }>>;
}

interface ScriptContext {
  template: Template;
  binder: ParameterBinder;
  locate(path: Path): Location;
  parseScript(sql: string): ScriptStep[];
}

export const mentionsStaging = ({ parts }: Statement) =>
  parts.some((part) => typeof part !== 'string' && 'staging' in part);

export async function compileScript(
  { template, binder, locate, parseScript }: ScriptContext,
  issues: IssueCollector,
): Promise<CompiledScript> {
  const { records, statements = {} } = template;
  const names = records.map((record) => record.name ?? record.table);
  const positionOf = (name: string) => names.indexOf(nameFinder(names, (each) => each)(name)[0] ?? '');
  const script: Script = {
    validate: [],
    preview: [],
    import: statements.import === undefined ? [...names.keys()] : [],
    results: [],
  };

  const file: CompiledScript['file'] = {};
  function bindFile(part: FilePart): { value: string } {
    if (part === 'content' && template.source?.format !== 'raw')
      throw new LadingError(
        'invalid_setting',
        '{Content} is the text of a raw source. Set source.format to raw, or read the rows from {Staging}',
      );
    file[part] ??= { value: '' };
    return file[part];
  }

  function addMerge(written: string): void {
    const position = [written, written.split('.').at(-1) ?? ''].map(positionOf).find((found) => found >= 0);
    if (position === undefined)
      throw new LadingError(
        'invalid_setting',
        `{Merge.${written}} names no record.${suggestion(written.split('.').at(-1) ?? '', names)}`,
      );
    if (script.import.includes(position))
      throw new LadingError(
        'invalid_setting',
        `${quoted(at(names, position))} is merged twice. Keep one {Merge…} for it`,
      );
    const refs = Object.values(at(records, position).fields ?? {}).flatMap(
      (field) => (typeof field !== 'string' && field.ref) || [],
    );
    const unmergedRef = refs.find((ref) => positionOf(ref) >= 0 && !script.import.includes(positionOf(ref)));
    script.import.push(position);
    if (unmergedRef)
      throw new LadingError(
        'invalid_setting',
        `${quoted(at(names, position))} refers to ${quoted(unmergedRef)}, so {Merge.${unmergedRef}} must come before it`,
      );
  }

  for (const role of ['validate', 'preview', 'import', 'results'] as const) {
    const place = locate(['statements', role]);
    const written = statements[role] ?? '';
    if (typeof written === 'object') {
      script[role].push({
        parts: [],
        start: written.method,
        isQuery: false,
        writes: role === 'import',
        changesRecords: false,
        place,
      });
      // A method receives every parameter.
      for (const parameter of binder.parameters) binder.used.add(parameter);
      continue;
    }
    for (const step of (await issues.attempt(() => parseScript(written), place)) ?? []) {
      await issues.attempt(() => {
        if ('merge' in step) {
          if (role !== 'import')
            throw new LadingError('invalid_setting', `{Merge.${step.merge}} belongs in the import statement`);
          return addMerge(step.merge);
        }
        const parts = step.parts.map((part) =>
          typeof part === 'string' || 'staging' in part
            ? part
            : 'file' in part
              ? bindFile(part.file)
              : { value: binder.forStatement(part.parameter, place) ?? '' },
        );
        (script[role] as Located<Statement>[]).push({ ...step, parts, place });
      }, place);
    }
  }
  for (const name of names.filter((_, i) => !script.import.includes(i))) {
    issues.warnings.push({
      ...locate(['statements', 'import']),
      code: 'setting_unused',
      message: `The record ${quoted(name)} is not imported: the import statement has no {Merge.${name}}`,
    });
  }

  if (template.source?.format === 'raw' && records.length > 0)
    issues.errors.push({
      ...locate(['records']),
      code: 'invalid_setting',
      message:
        'A raw source has no rows to make records of. Remove "records", and use {Content} in the import statement',
    });

  const sqlOf = (steps: Script['import']) => steps.filter((step) => typeof step !== 'number');
  const lastMerge = script.import.findLastIndex((step) => typeof step === 'number');
  const beforeMerges = lastMerge < 0 ? [] : sqlOf([...script.validate, ...script.import.slice(0, lastMerge)]);
  return {
    script,
    usesStaging: sqlOf(Object.values(script).flat()).some(mentionsStaging),
    mapsFromStaging: beforeMerges.some((statement) => !statement.isQuery && mentionsStaging(statement)),
    usedParameters: binder.used,
    file,
  };
}
