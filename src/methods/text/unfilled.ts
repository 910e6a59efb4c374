// In a template that uses `{{ name }}`, `{Name}` is plain text. If it names a column, its author meant it as a placeholder.
import { type Template, TypeGuards, toValueSync } from 'liquidjs';
import { nameFinder } from '../../core/names.js';
import { quoted } from '../../core/wording.js';
import type { RowView } from '../row-view.js';

/** The literal text of a template and of the files that it includes, outside `{% raw %}` and comments. */
export function literalsOf(templates: Template[], seen = new Set<string>()): string[] {
  return templates.flatMap((template) => {
    const { token } = template;
    const place = `${token.file}:${token.begin}`;
    if (seen.has(place)) return [];
    seen.add(place);
    if (TypeGuards.isHTMLToken(token)) return [token.getContent()];
    return template.children ? literalsOf(toValueSync(template.children(true, true)), seen) : [];
  });
}

/** Adds an error for each such placeholder, so that no row is run. */
export function reportUnfilledPlaceholders(literals: string[], name: string, { columnSet }: RowView): void {
  const find = nameFinder(columnSet.columns, ({ heading }) => heading);
  const placeholders = new Set(literals.flatMap((text) => text.match(/\{[^{}"\n]+\}/g) ?? []));
  for (const placeholder of placeholders) {
    const column = find(placeholder.slice(1, -1).trim())[0]?.heading;
    if (column === undefined) continue;
    const written = /\.docx$/i.test(name)
      ? `{${placeholder}}`
      : `{{ ${/^[a-z]\w*$/i.test(column) ? column : `[${JSON.stringify(column)}]`} }}`;
    const message = `In ${name}, ${quoted(placeholder)} would not be filled in. Write it as ${written}`;
    columnSet.errors.push({ code: 'invalid_setting', column, message });
  }
}
