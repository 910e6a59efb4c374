export { copyTemplate } from './copy.js';
export { listTemplates, type TemplateList, type TemplateSummary } from './list.js';
export { type NewTemplateOptions, type NewTemplateResult, newTemplate } from './new.js';
export { resetTemplate } from './reset.js';
export type { TemplateResult, WorkspaceOptions } from './result.js';
export { type TestTemplateOptions, testTemplate } from './try-sample.js';
