// Entry point of the thread that takes snapshots, compares them and undoes turns.
import { parentPort, workerData } from 'node:worker_threads';
import { serve } from '../../protocol/rpc.ts';
import { logError } from '../base/log.ts';
import { connectPort } from '../base/portConnection.ts';
import { snapshotMethods } from '../features/snapshots/methods.ts';

const connection = connectPort(parentPort!);
const methods = snapshotMethods(workerData as string);
serve(connection, () => methods, logError);
connection.listen();
process.on('unhandledRejection', logError);
