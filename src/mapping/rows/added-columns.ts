// What fills in a row before it is mapped: parameters, then the geocoder, then the matrix.
import type { GeocodeSettings } from '../../config/schemas/geocode.js';
import type { Parameter } from '../../config/template/parameters.js';
import { splitPlaceholders } from '../../config/template/placeholders.js';
import { at } from '../../core/lists.js';
import { quoted } from '../../core/wording.js';
import type { RowFailure } from '../../targets/target.js';
import { POINT_OR_GROUP } from '../../values/numerals.js';
import { readerFor, typedReaderFor } from '../../values/readers.js';
import { type Cell, shownText, TypedValue } from '../../values/typed.js';
import type { Column, ColumnSet } from '../bind/column-set.js';
import { SCALES } from '../matrix/conditions.js';
import type { Matrix } from '../matrix/matrix.js';
import type { BatchLocations } from './batch-locations.js';
import { cellReader, textReader } from './cells.js';

/** Works on the row that starts at `start`, and gives why it fails, if it does. */
export type ColumnSetter = (cells: Cell[], start: number) => Omit<RowFailure, 'line'> | undefined;

/** A template's own numbers have a point whatever the file's have, so they must not speak for their column. */
function ownValue(sheet: ColumnSet, columns: Column[], text: string): Cell {
  if (!POINT_OR_GROUP.test(text)) return /^-?\d+\.\d+$/.test(text) ? new TypedValue('number', text) : text;
  for (const column of columns) sheet.formatOf(column).templateTexts.add(text);
  return text;
}

export function parameterSetter(sheet: ColumnSet, { name, text }: Parameter): ColumnSetter {
  const says = cellReader(sheet.settings, true);
  const parts = splitPlaceholders(text).map((part, i) =>
    i % 2 === 0 ? part : (sheet.pick(part, `the parameter ${name} needs`)?.cell ?? 0),
  );
  const targets = sheet.findOrAdd(name, 'parameter');
  const fixed = parts.length === 1 ? ownValue(sheet, targets, String(parts[0])) : undefined;
  const cellOf = (cells: Cell[], start: number): Cell | undefined => {
    const pieces = parts.map((part) => (typeof part === 'string' ? part : (says(at(cells, start + part)) ?? '')));
    // Made of nothing but blanks, it is blank: `acme-` would be the same key for every such row.
    if (!pieces.some((piece, i) => i % 2 === 1 && piece !== '')) return undefined;
    const [only, another] = pieces.filter((piece) => piece !== '');
    return another === undefined ? only : pieces.map(shownText).join('');
  };
  return (cells, start) => {
    for (const { cell } of targets)
      if (says(at(cells, start + cell)) === undefined) cells[start + cell] = fixed ?? cellOf(cells, start) ?? '';
    return undefined;
  };
}

export function locationSetter(sheet: ColumnSet, settings: GeocodeSettings, places: BatchLocations): ColumnSetter {
  const says = textReader(sheet.settings, false);
  const inputs = (['street', 'city', 'state', 'zip'] as const).map((part) => {
    const name = settings[part];
    return name === undefined ? undefined : sheet.pick(name, 'the geocoder reads')?.cell;
  });
  const outputs = ['Latitude', 'Longitude', 'GeocodeStatus'].map((name) => sheet.findOrAdd(name, 'geocoder'));
  return (cells, start) => {
    const [street = '', city = '', state = '', zip = ''] = inputs.map((cell) =>
      cell === undefined ? '' : (says(at(cells, start + cell)) ?? ''),
    );
    const place = places.find({ street, city, state, zip });
    if (!place) return undefined;
    const values = [
      ...[place.latitude, place.longitude].map((text) => text && new TypedValue('number', text)),
      place.status,
    ];
    for (const [i, columns] of outputs.entries())
      for (const { cell } of columns)
        if (says(at(cells, start + cell)) === undefined) cells[start + cell] = at(values, i);
    return undefined;
  };
}

/** Gives the outputs of the rule that wins for the row at `start`, if any does, or why the row fails. */
export function matrixEvaluator(
  sheet: ColumnSet,
  matrix: Matrix,
): (cells: Cell[], start: number) => string[] | ReturnType<ColumnSetter> {
  const { notation } = sheet;
  const says = cellReader(sheet.settings, false);
  const inputs = matrix.inputs.map((name) => {
    // An input that is also an output may be absent, and is then blank.
    const column = sheet.pick(name, 'the matrix reads', matrix.outputs.includes(name));
    const readerOn = (scale: keyof typeof SCALES) => {
      const read = readerFor(SCALES[scale], notation, column && sheet.formatOf(column));
      const readTyped = typedReaderFor(SCALES[scale], notation);
      return (value: string | TypedValue) => (typeof value === 'string' ? read(value) : readTyped(value));
    };
    return { column, number: readerOn('number'), date: readerOn('date') };
  });
  return (cells, start) => {
    const cellOf = (input: number) => {
      const { column } = at(inputs, input);
      return (column && says(at(cells, start + column.cell))) ?? undefined;
    };
    const found = matrix.apply((input, scale) => {
      const value = cellOf(input);
      return value === undefined ? value : scale ? at(inputs, input)[scale](value) : shownText(value);
    });
    if (found && 'misfit' in found) {
      const value = shownText(cellOf(found.input) ?? '');
      return {
        column: at(inputs, found.input).column?.heading,
        value,
        message: `${quoted(value)} ${found.misfit.reason}`,
      };
    }
    return found;
  };
}

export function matrixSetter(sheet: ColumnSet, matrix: Matrix): ColumnSetter {
  const judge = matrixEvaluator(sheet, matrix);
  const outputs = matrix.outputs.map((name, i) => {
    const columns = sheet.findOrAdd(name, 'matrix');
    return { columns, values: new Map(matrix.valuesOf(i).map((text) => [text, ownValue(sheet, columns, text)])) };
  });
  return (cells, start) => {
    const found = judge(cells, start);
    if (found && 'message' in found) return found;
    for (const [i, output] of found?.entries() ?? []) {
      const { columns, values } = at(outputs, i);
      if (output !== '') for (const { cell } of columns) cells[start + cell] = values.get(output) ?? output;
    }
    return undefined;
  };
}
