import { expect } from 'vitest';
import type { IssueCode } from '../../src/core/codes/index.js';
import type { Override } from '../../src/core/overrides.js';
import { said } from './trial.js';

/** Matches a guard's refusal, with the override that it suggests. */
export const refusedBy = (override: Override, code: IssueCode, pattern: RegExp) => ({
  ...said(pattern),
  code,
  remedy: { setting: 'override', value: override, purpose: expect.any(String) },
});
