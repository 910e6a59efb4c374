import type { TemplateList } from '../api/answers.js';
import { useGet } from '../api/queries.js';

export const useTemplates = () => useGet<TemplateList>('/api/templates');
