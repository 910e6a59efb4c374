// Beside `{{ name }}`, a `{Name}` is plain text. Where it names a column, it was surely meant to be filled in.
import { type Template, TypeGuards, toValueSync } from 'liquidjs';
import { nameFinder } from '../../core/names.js';
import { quoted } from '../../core/wording.js';
import type { RowView } from '../row-view.js';

/** What Liquid writes as it stands, in the files that it includes too, but not in `{% raw %}` or a comment. */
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

/** Notes them as faults of the file, so that no row is run. */
export function refuseStrays(literals: string[], name: string, { sheet }: RowView): void {
  const find = nameFinder(sheet.columns, ({ heading }) => heading);
  const strays = new Set(literals.flatMap((text) => text.match(/\{[^{}"\n]+\}/g) ?? []));
  for (const stray of strays) {
    const column = find(stray.slice(1, -1).trim())[0]?.heading;
    if (column === undefined) continue;
    const written = /\.docx$/i.test(name)
      ? `{${stray}}`
      : `{{ ${/^[a-z]\w*$/i.test(column) ? column : `[${JSON.stringify(column)}]`} }}`;
    const message = `In ${name}, ${quoted(stray)} would not be filled in. Write it as ${written}`;
    sheet.errors.push({ column, message });
  }
}
