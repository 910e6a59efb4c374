import { useGet } from '../api/queries.js';
import { type Bound, ChoiceSetting } from '../editing/inputs.js';

export function PipelineSetting(props: Bound) {
  const pipelines = useGet<{ pipelines: { name: string }[] }>('/api/pipelines').data?.pipelines ?? [];
  return (
    <ChoiceSetting
      {...props}
      choices={[[undefined, 'None'], ...pipelines.map(({ name }): [string, string] => [name, name])]}
    />
  );
}
