import { ParseError } from '../../values/types.js';
import type { DateValue, TimeValue } from '../calendar.js';
import type { Context } from '../context.js';
import type { FormulaFailure } from '../errors.js';
import type { Fraction } from '../fraction.js';
import { orFailure, textOf, toBoolean, toDate, toNumber, toTime, toWhole, type Value } from '../values.js';

export interface Parameter<T> {
  name: string;
  /** Converts an argument. Returning `undefined` makes the whole call blank. */
  read(value: Value | undefined, context: Context): T | FormulaFailure | undefined;
  /** The default for an argument that is left out. */
  fallback?: T;
  /** Takes all further arguments. */
  repeats?: boolean;
  /** Checks a text in quotes when the formula is parsed. */
  parse?(text: string): T | ParseError;
  /** Takes nothing but a text in quotes. */
  literal?: boolean;
}

export function nonBlank<T>(name: string, read: (value: Value, context: Context) => T | FormulaFailure): Parameter<T> {
  return { name, read: (value, context) => (value === undefined ? undefined : read(value, context)) };
}

/** Reads a blank as empty. */
export const text = (name = 'text'): Parameter<string> => ({ name, read: textOf });
export const condition = (name = 'condition'): Parameter<boolean> => ({ name, read: toBoolean });
export const number = (name = 'number') => nonBlank<Fraction>(name, toNumber);
export const date = (name = 'date') => nonBlank<DateValue>(name, toDate);
export const time = (name = 'time') => nonBlank<TimeValue>(name, toTime);

export function whole(name: string, min?: number, max?: number): Parameter<number> {
  return nonBlank<number>(name, (value, context) => toWhole(value, context, min, max));
}

/** Text with a grammar of its own, such as a unit. */
export function parsed<T>(name: string, parse: (text: string) => T | ParseError): Parameter<T> {
  return { ...nonBlank<T>(name, (value) => orFailure(value, parse(textOf(value)))), parse };
}

export function literal<T>(name: string, parse: (text: string) => T | ParseError): Parameter<T> {
  return { ...parsed(name, (text) => (text ? parse(text) : new ParseError(`is an empty ${name}`))), literal: true };
}

export function optional<T>(parameter: Parameter<T>, fallback: T): Parameter<T> {
  return { ...parameter, fallback };
}

/** Gives null for a blank, for a function that handles blanks itself. */
export function orNull<T>(parameter: Parameter<T>): Parameter<T | null> {
  return { ...parameter, read: (value, context) => parameter.read(value, context) ?? null };
}
