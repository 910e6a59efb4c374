export type { Task } from '../methods/task-lists.js';
export type {
  Context,
  Lading,
  Listener,
  MethodContext,
  MethodHandler,
  Plugin,
  SaveEvent,
  Values,
} from '../plugins/types.js';
export { type BatchOptions, batch } from './batch.js';
export { answerTask, listTaskLists, listTasks, type TaskChange, type TaskList, type TaskOptions } from './tasks.js';
