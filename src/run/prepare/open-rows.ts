import { join } from 'node:path';
import type { Workspace } from '../../config/workspace.js';
import type { History } from '../../history/history.js';
import { BoundTemplate } from '../../mapping/bind/bound-template.js';
import { type CompiledTemplate, expectedColumns } from '../../mapping/compile/compiled-template.js';
import { Input } from '../../sources/input/input.js';
import { openSource, readContent } from '../../sources/open.js';
import { applyCorrections, formatsForRetry } from '../../sources/rejects/corrections.js';
import { failPartlyDoneRows } from '../../sources/rejects/partly-done.js';
import type { Source } from '../../sources/source.js';
import type { RunContext } from '../context.js';
import type { ImportOptions } from '../options.js';
import type { ResultBuilder } from '../result-builder.js';
import { RowStream, type RowStreamOptions } from '../row-stream.js';
import { constantParametersOf, sourceContextOf } from './generated-input.js';
import type { Setup, StoredReading } from './setup.js';

interface Occasion extends Pick<RowStreamOptions, 'recording' | 'watched'> {
  run: string;
  history: History | undefined;
  workspace: Workspace;
  options: ImportOptions;
  circumstances: RunContext;
  tally: ResultBuilder;
  /** Hears of what the run has to close when it ends. */
  onOpened(opened: { close(): Promise<void> }): void;
}

function linesFrom(first: number | undefined, lines: RowStreamOptions['lines']): RowStreamOptions['lines'] {
  return first === undefined ? lines : { has: (line) => line >= first && (lines?.has(line) ?? true) };
}

/** Opens a run's file, fits the recipe to its columns, and does all that comes before its first row. */
export async function openRowStream(
  input: Input,
  setup: Setup,
  recipe: CompiledTemplate,
  occasion: Occasion,
): Promise<RowStream> {
  const { recording, tally, circumstances } = occasion;
  const { retry, restart } = circumstances;
  const { limit, fromLine, signal, force } = occasion.options;
  const { source: settings, geocode } = recipe.template;
  const around = sourceContextOf(setup, expectedColumns(recipe));
  const { mends, settled } = retry?.corrections ?? {};
  const open = async (file: Input) => {
    const stored = await openSource(file, settings, { ...around, signal });
    const whole =
      retry && mends ? applyCorrections(stored, retry.lines, mends, formatsForRetry(settled ?? {}, settings)) : stored;
    return force ? whole : failPartlyDoneRows(whole);
  };
  const source = await open(input);
  const fitting = new BoundTemplate(recipe, source);
  tally.warnings.push(...recipe.issues.warnings, ...fitting.unusedColumnWarnings);
  const lines = linesFrom(fromLine, retry?.lines ?? circumstances.lines);
  const { run, history } = occasion;
  const context = history && { run, history, recording, connection: setup.connection, fitting, force, lines, restart };
  const rejects =
    context && (retry || restart || source.isRejects)
      ? await (await import('../rejects/rejects-import.js')).RejectsImport.open(source, retry, context)
      : undefined;
  const screened = (whole: Source) => rejects?.screen(whole) ?? whole;
  tally.warnings.push(...(rejects?.warnings ?? []));
  recording?.setReadingInfo(
    (): StoredReading => ({
      ...around,
      settled: settled
        ? formatsForRetry(settled, settings, fitting.columnSet.detectedFormats)
        : fitting.columnSet.detectedFormats,
      mends,
      damaged: rejects?.damaged,
    }),
  );
  if (recipe.file.name) recipe.file.name.value = input.name;
  if (recipe.file.content) recipe.file.content.value = await readContent(input, settings);

  const home = join(occasion.workspace.folder, '.lading');
  const geocoder =
    geocode && (await (await import('../../mapping/geocoding/geocoder.js')).Geocoder.open(geocode, home));
  if (geocoder) occasion.onOpened(geocoder);
  if (geocoder?.attribution) tally.warnings.push({ message: geocoder.attribution });

  const feed = new RowStream(screened(source), fitting, {
    counter: tally.counter,
    recording,
    lines,
    rejects,
    geocoder,
    openCopy: async () => {
      if (!recording || retry || recording.resumed) return undefined;
      const copy = await Input.open(recording.folder.storedFile, undefined, input.name);
      const close = () => copy.close();
      const opened = open(copy).then(screened);
      return { close, source: await opened.catch((error: unknown) => close().then(() => Promise.reject(error))) };
    },
    refuseChange: () => input.checkUnchanged(),
    watched: occasion.watched,
    limit,
    signal,
  });
  await feed.geocode();
  if (recipe.methods?.statements.size) {
    const { bindStatements } = await import('./method-statements.js');
    const folder = recording?.folder.path;
    bindStatements(recipe.methods, feed, { run, folder, parameters: constantParametersOf(setup), signal });
  }
  return feed;
}
