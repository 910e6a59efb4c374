// Task/Create: a task for each row, in a list whose questions are the headings.
import { z } from 'zod';
import { MAX_NAME_LENGTH } from '../targets/sql/lading-tables.js';
import { builtIn, text } from './method.js';
import { TaskLists } from './task-lists.js';

export const method = builtIn({
  schema: z.strictObject({
    list: text.refine(({ length }) => length <= MAX_NAME_LENGTH, `must be at most ${MAX_NAME_LENGTH} characters`),
  }),

  async open({ list }) {
    let lists: TaskLists | undefined;
    return {
      effect: 'database',
      async start({ database }) {
        lists = await TaskLists.open(await database(), true);
      },
      bind(view) {
        const { values } = view.all();
        return (row) => {
          const answers = values(row);
          return async ({ run }) => ({ list, task: await lists?.add(list, answers, run) });
        };
      },
    };
  },
});
