// Hides the secrets in a template or a pipeline from the API, and puts them back when the text is saved.
import { isPair, isScalar, parseDocument, visit } from 'yaml';
import { append } from '../../core/lists.js';
import { isSecretName, redact } from '../../core/secrets.js';
import { httpError } from '../http/errors.js';

const MASK = /\*\*\*@|[=?] ?\*\*\*|'\*\*\*'/;

/** Hides the settings of a method that are named like secrets, at any depth under `with`. */
function withoutMethodSecrets(text: string): string {
  let [result, done] = ['', 0];
  const nameOf = (node: unknown) => (isPair(node) && isScalar(node.key) ? String(node.key.value) : '');
  visit(parseDocument(text), {
    Scalar(role, { range }, path) {
      if (role !== 'value' || !range || !isSecretName(nameOf(path.at(-1)))) return;
      if (!path.some((node) => nameOf(node) === 'with')) return;
      const [first = '', ...rest] = text.slice(range[0], range[1]).split('\n');
      // Every line of a multi-line value is masked separately, so that it can be restored.
      const lines = [/^[|>]|^$/.test(first) ? first : "'***'", ...rest.map((line) => line.replace(/\S.*/, "'***'"))];
      result += text.slice(done, range[0]) + lines.join('\n');
      done = range[1];
    },
  });
  return result + text.slice(done);
}

/** The result has as many lines as the text. */
export const hideSecrets = (text: string) => withoutMethodSecrets(text).split('\n').map(redact).join('\n');

/** Restores the secret in each masked line that the client has not changed. */
export function restoreSecrets(text: string, onDisk: string): string {
  const shown = hideSecrets(onDisk).split('\n');
  const originals = new Map<string, string[]>();
  for (const [i, line] of onDisk.split('\n').entries()) append(originals, shown[i] ?? line, line);
  const hasSecrets = shown.join('\n') !== onDisk;
  const lines = text.split('\n');
  const notRestorable = httpError(
    422,
    'secret_not_restorable',
    'A line with a hidden secret (***) was changed, so the secret cannot be put back. Edit the file on the server',
  );
  const restore = (line: string, i: number) => {
    const found = new Set(originals.get(line));
    if (found.size === 1) return [...found][0];
    const [same, all] = [lines.filter((each) => each === line).length, originals.get(line) ?? []];
    if (found.size > 1 && same === all.length) return all[lines.slice(0, i).filter((each) => each === line).length];
    if (found.size > 1 || (hasSecrets && MASK.test(line))) throw notRestorable;
    return line;
  };
  return lines.map(restore).join('\n');
}
