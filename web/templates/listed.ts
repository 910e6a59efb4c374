import { useGet } from '../api/queries.js';
import type { TemplateList } from '../api/types.js';

export const useTemplates = () => useGet<TemplateList>('/api/templates');
