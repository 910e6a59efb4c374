// Turns a schema's findings into sentences for the person who wrote the settings.
import { z } from 'zod';
import { suggestion } from '../core/names.js';
import { quoted } from '../core/wording.js';

export type Path = readonly PropertyKey[];

const KINDS: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list, such as [a, b]',
  object: 'a set of key: value lines',
  record: 'a set of key: value lines',
};

function keysAt(schema: z.core.$ZodType, path: Path): string[] {
  const [step, ...rest] = path;
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault) return keysAt(schema.unwrap(), path);
  if (schema instanceof z.ZodLazy) return keysAt(schema.unwrap(), path);
  if (schema instanceof z.ZodUnion) return schema.options.flatMap((option) => keysAt(option, path));
  if (schema instanceof z.ZodArray) return keysAt(schema.element, rest);
  if (schema instanceof z.ZodRecord) return keysAt(schema.valueType, rest);
  if (!(schema instanceof z.ZodObject)) return [];
  return step === undefined ? Object.keys(schema.shape) : keysAt(schema.shape[String(step)], rest);
}

/** `nameOf` gives the user's word for a setting, such as its flag. */
export function schemaIssues(
  schema: z.ZodType,
  error: z.ZodError,
  nameOf = (path: Path) => quoted(String(path.findLast((step) => typeof step === 'string') ?? 'The file')),
): { path: Path; message: string }[] {
  const explain = (issue: z.core.$ZodIssue, base: Path): { path: Path; message: string }[] => {
    const path = [...base, ...issue.path];
    const say = (rest: string) => [{ path, message: `${nameOf(path)} ${rest}` }];
    switch (issue.code) {
      case 'unrecognized_keys':
        return issue.keys.map((key) => ({
          path: [...path, key],
          message: `${quoted(key)} is not a setting here.${suggestion(key, keysAt(schema, path))}`,
        }));
      case 'invalid_union': {
        // Of the forms that a setting can take, the one that was meant got further than its type.
        const meant = issue.errors.find((found) =>
          found.some(({ code, path }) => path.length > 0 || code === 'unrecognized_keys'),
        );
        return meant ? meant.flatMap((found) => explain(found, path)) : say(issue.message);
      }
      case 'invalid_type':
        return say(
          `${issue.input === undefined ? 'is missing. It ' : ''}must be ${KINDS[issue.expected] ?? issue.expected}`,
        );
      case 'invalid_value':
        return say(
          `must be ${issue.values.map((value) => (typeof value === 'string' ? quoted(value) : value)).join(' or ')}`,
        );
      default:
        return say(issue.message);
    }
  };
  return error.issues.flatMap((issue) => explain(issue, []));
}
