/** The thread that writes the catalog, and so waits for its locks and its disk. */
import { parentPort, workerData } from 'node:worker_threads';
import { messageOf } from '../../../common/errors.ts';
import { Handle, type Result, type Step } from './handle.ts';

export type WriterReply = Result | { failure: string; code: unknown };

let handle: Handle | undefined;

function answer(steps: Step[]): WriterReply {
  try {
    handle ??= new Handle(workerData);
    return handle.run(steps);
  } catch (error) {
    return { failure: messageOf(error), code: (error as { code?: unknown }).code };
  }
}

parentPort?.on('message', (steps: Step[]) => parentPort?.postMessage(answer(steps)));
