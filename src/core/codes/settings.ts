/** Mistakes in options, templates, pipelines and lading.yaml. */
export const SETTINGS_CODES = {
  invalid_option: 'An option of a command or a call is wrong, or contradicts another.',
  invalid_setting: 'A setting in a template, a pipeline or lading.yaml is unknown or has a wrong value.',
  invalid_yaml: 'A template, a pipeline or lading.yaml is not well-formed YAML.',
  unreadable_setting_file: 'A file that a setting names is missing or cannot be read.',
  template_not_found: 'There is no template of that name.',
  pipeline_not_found: 'There is no pipeline of that name.',
  connection_not_found: 'There is no connection of that name.',
  invalid_connection: "A connection's URL or settings are wrong.",
  table_not_found: 'The target has no table of that name.',
  field_not_found: 'A table has no field of that name.',
  ambiguous_name: 'A name fits several tables, fields or columns.',
  key_required: 'No key was named, and none can be chosen.',
  invalid_key: 'The key cannot be used to match records.',
  invalid_formula: 'A formula has a mistake.',
  parameter_missing: 'A parameter that is needed has no value.',
  unsupported: 'The target, the format or the mode cannot do what a setting asks.',
} as const;
