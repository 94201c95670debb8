// Entry point of the process that makes the database's recent copy.
import { copyDatabase, deleteOldCopies } from '../base/copies.ts';
import { logError } from '../base/log.ts';

const file = process.argv[2] ?? '';
try {
  copyDatabase(file);
  deleteOldCopies(file);
} catch (error) {
  logError(error);
}
