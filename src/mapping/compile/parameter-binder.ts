// Gives `{Param.NAME}` its value, in a template's statements and in its fixed values.

import type { Parameter } from '../../config/template/parameters.js';
import { splitPlaceholders } from '../../config/template/placeholders.js';
import { type IssueCollector, LadingError, type Location } from '../../core/errors.js';
import { nameFinder } from '../../core/names.js';

export class ParameterBinder {
  /** The parameters that were asked for. */
  readonly used = new Set<Parameter>();

  constructor(
    readonly parameters: Parameter[],
    readonly issues: IssueCollector,
    /** No run is at hand, so a parameter that the template lacks may yet be given. */
    readonly isCheck: boolean,
  ) {}

  /** Gives nothing, and notes a finding, if the run has no such parameter. */
  forStatement(name: string, place: Location): string | undefined {
    const value = this.#find(name, place, (column) => `a statement cannot use it. Read {${column}} from {Staging}`);
    if (value === undefined) this.#noteMissing(name, place);
    return value;
  }

  /** A blank counts as missing here, since an unset variable in a script gives one. */
  forFixedValue(name: string, place: Location): string | undefined {
    const value = this.#find(name, place, () => `it is no fixed value. Feed the field from the column ${name}`)?.trim();
    if (!value) this.#noteMissing(name, place);
    return value || undefined;
  }

  #find(name: string, place: Location, remedy: (column: string) => string): string | undefined {
    const [parameter] = nameFinder(this.parameters, (each) => each.name)(name);
    if (!parameter) return undefined;
    const [value = '', column] = splitPlaceholders(parameter.text);
    if (column !== undefined)
      throw new LadingError([{ ...place, message: `{Param.${name}} differs from row to row, so ${remedy(column)}` }]);
    this.used.add(parameter);
    return value;
  }

  #noteMissing(name: string, place: Location): void {
    const message = `{Param.${name}} has no value. Give it with --param ${name}=VALUE, or under "parameters"`;
    (this.isCheck ? this.issues.warnings : this.issues.errors).push({ ...place, message });
  }
}
