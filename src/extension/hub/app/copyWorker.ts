// Entry point of the thread that makes the database's recent copy.
import { workerData } from 'node:worker_threads';
import { copyDatabase, deleteOldCopies } from '../base/copies.ts';

copyDatabase(workerData as string);
deleteOldCopies(workerData as string);
