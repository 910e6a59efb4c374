// All that a template asks for, checked; and that, fitted to a file.
import { dirname, join, resolve } from 'node:path';
import { Findings, type Problem } from '../problems.js';
import type { RowBatch } from '../sources/source.js';
import type { RawRows, Target } from '../targets/target.js';
import type { LoadedTemplate } from '../template/load.js';
import type { Parameter } from '../template/parameters.js';
import type { Template } from '../template/schema.js';
import { quoted } from '../wording.js';
import { type BoundRecord, bindRecords } from './bind.js';
import { type Catalogue, planRecords, type RecordPlan } from './blueprint.js';
import { cellReader } from './cells.js';
import { Matrix } from './matrix.js';
import { planScript, type ScriptPlan } from './script.js';
import { Sheet } from './sheet.js';

export interface Recipe extends ScriptPlan {
  template: Template;
  records: RecordPlan[];
  parameters: Parameter[];
  matrix: Matrix | undefined;
  /** Its mistakes. It can be used only if there are no errors. */
  findings: Findings;
}

export async function recipeOf(
  { value: template, locate, folder }: LoadedTemplate,
  parameters: Parameter[],
  target: Catalogue & Pick<Target, 'readScript'>,
  isCheck = false,
): Promise<Recipe> {
  const findings = new Findings();
  const place = locate(['matrix']);
  const { matrix: file } = template;
  const matrix = file
    ? await findings.attempt(() => Matrix.load(resolve(folder, file), join(dirname(place.file ?? ''), file), place))
    : undefined;
  const records = await planRecords(template, locate, target, findings);
  const script = await planScript(
    { template, parameters, isCheck, locate, readScript: (sql) => target.readScript(sql) },
    findings,
  );
  return { template, records, parameters, matrix, findings, ...script };
}

/** A recipe with a file's columns. Making one throws a `BadFile` if they do not fit. */
export class Fitting {
  readonly sheet: Sheet;
  readonly records: BoundRecord[];
  /** The positions of the records that are merged. */
  readonly merged: number[];
  /** The file's columns that the staging table has. Its own `_line` takes the place of one in the file. */
  readonly staged: { heading: string; cell: number }[];

  constructor(
    readonly recipe: Recipe,
    headings: (string | null)[],
  ) {
    const { template, parameters, matrix, records, script } = recipe;
    this.sheet = new Sheet(headings, template.source ?? {}, parameters, matrix);
    this.records = bindRecords(records, this.sheet, template.round);
    this.merged = script.import.filter((step) => typeof step === 'number');
    this.staged = this.sheet.columns.filter(({ addedBy, heading }) => !addedBy && heading !== '_line');
  }

  /** A warning for each column that feeds nothing. What a statement does with the staging table, only it knows. */
  get unused(): Problem[] {
    const { usesStaging, bound } = this.recipe;
    return this.sheet.columns.flatMap((column) => {
      const { heading, addedBy } = column;
      if (this.sheet.used.has(column) || (addedBy ? [...bound].some(({ name }) => name === heading) : usesStaging))
        return [];
      if (!addedBy) return { column: heading, message: `Column ${quoted(heading)} is not imported` };
      return {
        message: `The ${addedBy === 'matrix' ? "matrix's output" : 'parameter'} ${quoted(heading)} feeds nothing`,
      };
    });
  }

  /** A batch as the staging table has it: without the spaces around values, and with null for a blank. */
  rawOf({ lines, cells }: RowBatch): RawRows {
    const says = cellReader({ trim: this.recipe.template.source?.trim }, true);
    const width = this.sheet.headings.length;
    return {
      lines,
      columns: this.staged.map(({ cell }) => lines.map((_, row) => says(cells[row * width + cell] ?? '') ?? undefined)),
    };
  }

  batchOf({ lines, columns }: RawRows): Pick<RowBatch, 'lines' | 'cells'> {
    const width = this.sheet.headings.length;
    const cells = Array<string>(lines.length * width).fill('');
    for (const [c, { cell }] of this.staged.entries()) {
      for (let row = 0; row < lines.length; row++) cells[row * width + cell] = columns[c]?.[row] ?? '';
    }
    return { lines, cells };
  }
}
