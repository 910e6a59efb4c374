// The editor shows each entry beside the field that the importer takes it for, so it shares the importer's rule.

export { looseName } from '../../src/core/names.js';
export { fieldFinder } from '../../src/mapping/field-names.js';
