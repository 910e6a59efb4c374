export { type BatchOptions, batch } from '../../automation/batch.js';
export type {
  Context,
  Lading,
  Listener,
  MethodContext,
  MethodHandler,
  Plugin,
  SaveEvent,
  Values,
} from '../../methods/plugins/types.js';
export type { Task } from '../../methods/task-lists.js';
export {
  answerTask,
  listTaskLists,
  listTasks,
  type TaskChange,
  type TaskList,
  type TaskOptions,
} from '../commands/tasks.js';
