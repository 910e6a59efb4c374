export { type CheckResult, check } from './check.js';
export { copyTemplate } from './copy.js';
export { type DetectResult, detectTemplates } from './detect.js';
export { jsonSchema } from './json-schema.js';
export { listTemplates, type TemplateList, type TemplateSummary } from './list.js';
export { type NewTemplateOptions, type NewTemplateResult, newTemplate } from './new.js';
export { resetTemplate } from './reset.js';
export type { TemplateResult, WorkspaceOptions } from './result.js';
export { type TestTemplateOptions, testTemplate } from './try-sample.js';
